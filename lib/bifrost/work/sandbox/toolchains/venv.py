"""Python, with a virtual environment in the project or with none."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.base.system import programs
from bifrost.work.sandbox.toolchains import needs, python_environment, python_tests, uv
from bifrost.work.sandbox.toolchains.needs import Project, entries, part

FOLDERS = (".venv", "venv")
_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt")
# A system's Python may have no pip of its own.
_ASK = (
    "python3 -m pip -V || { python3 -m venv env && . env/bin/activate; } && "
    "exec python3 -m pip download --no-deps --only-binary :all: --retries 0 six; "
    + python_environment.ASK_UV
)


def is_used_in(folder: Path) -> bool:
    return not uv.is_used_in(folder) and bool(_environment(folder) or python_tests.files_in(folder))


def _environment(folder: Path) -> str | None:
    """The folder of its programs."""
    places = (f"{name}/{programs.VENV_PROGRAMS}" for name in FOLDERS)
    return next((place for place in places if programs.find(f"{folder}/{place}/python")), None)


def test_command(folder: Path) -> str | None:
    if not python_tests.files_in(folder):
        return None
    place = _environment(folder)
    python = f"{place}/python" if place else programs.PYTHON
    has_pytest = programs.find(f"{folder}/{place}/pytest" if place else "pytest")
    if not has_pytest and python_tests.use_unittest(folder):
        return f"{python} {python_tests.unittest_arguments(folder)}"
    # As a module, pytest finds an uninstalled project. But it may have a Python of its own.
    apart = has_pytest and not place and not _lies_beside(has_pytest, programs.find(python))
    return "pytest" if apart else f"{python} -m pytest"


def _lies_beside(one: str, other: str | None) -> bool:
    return other is not None and Path(one).parent == Path(other).parent


def other_commands(folder: Path) -> list[str]:
    if not python_tests.files_in(folder):
        return []
    by_unittest = [f"{programs.PYTHON} -m unittest"] * python_tests.use_unittest(folder)
    by_pytest = [] if _environment(folder) else ["pytest", f"{programs.PYTHON} -m pytest"]
    return by_pytest + by_unittest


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
