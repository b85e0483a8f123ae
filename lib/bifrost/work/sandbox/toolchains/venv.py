"""Python, with a virtual environment in the project or with none."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.base.system import programs
from bifrost.work.sandbox.toolchains import needs, python_environment, python_tests, uv
from bifrost.work.sandbox.toolchains.needs import Project, entries, part

_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt")
# A system's Python may have no pip of its own.
_ASK = (
    "python3 -m pip -V || { python3 -m venv env && . env/bin/activate; } && "
    "exec python3 -m pip download --no-deps --only-binary :all: --retries 0 six; "
    + python_environment.ASK_UV
)


narrowed = python_tests.narrowed


def _root(folders: Sequence[Path]) -> Path | None:
    if any(map(uv.is_used_in, folders)):
        return None
    return next(filter(python_environment.environment_in, folders), folders[0])


def _own_record(folder: Path) -> Path | None:
    """The environment's record of the project itself."""
    name = part(needs.toml_in(folder / "pyproject.toml"), "project", "name")
    built = (*folder.glob("*.egg-info"), *folder.glob("*/*.egg-info"))
    names = [str(name)] if name else [each.stem for each in built]
    installed = python_environment.installed_in(folder)
    return next(filter(None, (installed.get(python_environment.normal(n)) for n in names)), None)


def _serves(folder: Path) -> bool:
    """Not if it holds a copy of the project, which the tests would import in the task's place."""
    record = _own_record(folder)
    return not record or record.is_file() or b"editable" in read_small(record / "direct_url.json")


def _install(project: Project) -> list[list[str]]:
    existing = python_environment.environment_in(project.original)
    named = python_environment.ENVIRONMENT.named_in(project.verify_commands)
    if not (name := existing.name if existing else named):
        return []
    python = f"{name}/{programs.VENV_PROGRAMS}/python"
    makes = [] if existing else [[programs.PYTHON, "-m", "venv", name]]
    # uv makes environments that have no pip.
    has_pip = not existing or "pip" in python_environment.installed_in(project.original)
    pip = [python, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "-p", python]
    wanted = [*_from_the_project(project, is_new=not existing), *_from_files(project)]
    return makes + ([[*pip, *wanted]] if wanted else [])


def _from_the_project(project: Project, *, is_new: bool) -> Iterator[str]:
    settings = needs.toml_in(project.folder / "pyproject.toml")
    extras = python_environment.lists_in_use(project, "project", "optional-dependencies")
    groups = python_environment.lists_in_use(project, "dependency-groups")
    lists = [part(settings, "dependency-groups", name) for name in groups]
    is_package = part(settings, "build-system") or (project.folder / "setup.py").exists()
    if is_package if is_new else _own_record(project.original):
        yield from ("-e", f".[{','.join(extras)}]" if extras else ".")
    else:
        lists += [part(settings, "project", "optional-dependencies", name) for name in extras]
        lists += [part(settings, "project", "dependencies")]
    lines = (line for each in lists for line in entries(each))
    yield from (line for line in lines if isinstance(line, str) and not line.startswith("-"))


def _from_files(project: Project) -> Iterator[str]:
    installed = python_environment.installed_in(project.original)
    for path in sorted(path for each in _REQUIREMENTS for path in project.folder.glob(each)):
        name = path.relative_to(project.folder).as_posix()
        users = os.fsdecode(read_small(project.original / name)).splitlines()
        if name == "requirements.txt" or python_environment.is_in_use(name, users, installed):
            yield from ("-r", name)


NEEDS = replace(
    python_environment.SHARED,
    manifests=("pyproject.toml", "setup.py", "setup.cfg", *_REQUIREMENTS),
    root=_root,
    serves=_serves,
    install=_install,
    ask=lambda _: _ASK,
)
