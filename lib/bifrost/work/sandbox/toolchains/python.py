"""Python: with uv, with a virtual environment in the project, or with none."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bifrost.base.files import read_small, sha256_of
from bifrost.base.system import programs
from bifrost.work.sandbox.toolchains import needs, python_tests
from bifrost.work.sandbox.toolchains.needs import (
    Cache,
    Folder,
    Project,
    Toolchain,
    Variables,
    entries,
    part,
)

_SITES = ("lib/*/site-packages", "Lib/site-packages")
_EDITABLE = ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
_ENVIRONMENT = Folder(
    ".venv",
    "installed",
    marker="pyvenv.cfg",
    aliases=("venv", "env"),
    placed=("pyvenv.cfg", "bin/*", "Scripts/*", *(f"{s}/{n}" for s in _SITES for n in _EDITABLE)),
    packages=tuple(f"{site}/*" for site in _SITES),
)
_DECLARING = (
    *("project.dependencies", "project.optional-dependencies", "project.scripts"),
    *("project.entry-points", "project.name", "dependency-groups", "build-system", "tool.uv"),
)
_FOR_TESTS = re.compile(r"dev|test", re.I)
_ASK_UV = "uv pip install --target . --no-deps --no-build six"
_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt")
# A system's Python may have no pip of its own.
_ASK = (
    "python3 -m pip -V || { python3 -m venv env && . env/bin/activate; } && "
    "exec python3 -m pip download --no-deps --only-binary :all: --retries 0 six; " + _ASK_UV
)


def _declared(path: Path) -> object:
    if path.name != "pyproject.toml":
        return sha256_of(path)
    return [part(needs.toml_in(path), *key.split(".")) for key in _DECLARING]


def _caches(env: Variables, folder: Path) -> list[Cache]:
    tools = ("pip", "uv", *["pypoetry"] * (folder / "poetry.lock").is_file())
    names = {tool: f"{tool.removeprefix('py').upper()}_CACHE_DIR" for tool in tools}
    return [needs.named_by(name, env, f"{{cache}}/{tool}") for tool, name in names.items()]


def _apart(env: Variables, folder: Path) -> Variables:
    # By default uv installs hard links, through which an edit would reach its cache.
    elsewhere = os.path.isabs(env.get("UV_PROJECT_ENVIRONMENT", ""))
    return {"UV_LINK_MODE": "copy", **({"UV_PROJECT_ENVIRONMENT": ".venv"} if elsewhere else {})}


def _environment_in(folder: Path) -> Path | None:
    found = (marker.parent for marker in sorted(folder.glob("*/pyvenv.cfg")))
    return next(found, None)


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _installed_in(folder: Path) -> dict[str, Path]:
    """The record of each package in a project's environment, by the package's name."""
    environment = _environment_in(folder)
    patterns = [f"{site}/*.{kind}" for site in _SITES for kind in ("dist-info", "egg-link")]
    found = (path for each in patterns for path in environment.glob(each)) if environment else ()
    return {_normal(path.stem.partition("-")[0]): path for path in found}


def _is_in_use(name: str, as_the_user_has_it: Iterable[object], installed: Iterable[str]) -> bool:
    """Whether an extra, a group or a requirements file belongs in the environment."""
    lines = (re.match(r"(\w[\w.-]*)[^;]*(;?)", x) for x in as_the_user_has_it if isinstance(x, str))
    has_a_marker = {_normal(line[1]): bool(line[2]) for line in lines if line}
    if not (present := set(installed)) or not has_a_marker:
        return bool(_FOR_TESTS.search(name))
    # One with a marker may be for another system.
    needed = {package for package, is_marked in has_a_marker.items() if not is_marked}
    return needed <= present and not present.isdisjoint(has_a_marker)


def _lists_in_use(project: Project, *table: str) -> list[str]:
    """The names of those of pyproject.toml's extras or groups."""
    now, users = (needs.toml_in(at / "pyproject.toml") for at in (project.folder, project.original))
    installed = _installed_in(project.original)
    names = map(str, entries(part(now, *table)))
    return [n for n in names if _is_in_use(n, entries(part(users, *table, n)), installed)]


def uses_uv(folder: Path) -> bool:
    return (folder / "uv.lock").is_file() and (folder / "pyproject.toml").is_file()


def _sync(project: Project) -> list[list[str]]:
    extras = _lists_in_use(project, "project", "optional-dependencies")
    groups = _lists_in_use(project, "dependency-groups")
    chosen = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
    # Inexact, since the user may have installed more by hand.
    return [["uv", "sync", "--inexact", *chosen]]


def _settle(project: Project) -> list[list[str]]:
    """uv goes by the time of pyproject.toml, so in a new checkout it builds the project again."""
    syncs = any(re.match(r"(\S*/)?uv run\b", command) for command in project.verify_commands)
    return [["uv", "sync", "--inexact", "--frozen", "--offline"]] if syncs else []


def _precompile(project: Project) -> list[list[str]]:
    """pip does so as it installs, and uv does not."""
    existing = _environment_in(project.folder)
    named = _ENVIRONMENT.named_in(project.verify_commands)
    name = existing.name if existing else named or (uses_uv(project.folder) and ".venv")
    return [[f"{name}/bin/python", "-ISm", "compileall", "-qq", "-j0", f"{name}/lib"]] * bool(name)


def _root(folders: Sequence[Path]) -> Path | None:
    if any(map(uses_uv, folders)):
        return None
    return next(filter(_environment_in, folders), folders[0])


def _own_record(folder: Path) -> Path | None:
    """The environment's record of the project itself."""
    name = part(needs.toml_in(folder / "pyproject.toml"), "project", "name")
    built = (*folder.glob("*.egg-info"), *folder.glob("*/*.egg-info"))
    names = [str(name)] if name else [each.stem for each in built]
    installed = _installed_in(folder)
    return next(filter(None, (installed.get(_normal(n)) for n in names)), None)


def _serves(folder: Path) -> bool:
    """Not if it holds a copy of the project, which the tests would import in the task's place."""
    record = _own_record(folder)
    return not record or record.is_file() or b"editable" in read_small(record / "direct_url.json")


def _install(project: Project) -> list[list[str]]:
    existing = _environment_in(project.original)
    named = _ENVIRONMENT.named_in(project.verify_commands)
    if not (name := existing.name if existing else named):
        return []
    python = f"{name}/{programs.VENV_PROGRAMS}/python"
    makes = [] if existing else [[programs.PYTHON, "-m", "venv", name]]
    # uv makes environments that have no pip.
    has_pip = not existing or "pip" in _installed_in(project.original)
    pip = [python, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "-p", python]
    wanted = [*_from_the_project(project, is_new=not existing), *_from_files(project)]
    return makes + ([[*pip, *wanted]] if wanted else [])


def _from_the_project(project: Project, *, is_new: bool) -> Iterator[str]:
    settings = needs.toml_in(project.folder / "pyproject.toml")
    extras = _lists_in_use(project, "project", "optional-dependencies")
    groups = _lists_in_use(project, "dependency-groups")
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
    installed = _installed_in(project.original)
    for path in sorted(path for each in _REQUIREMENTS for path in project.folder.glob(each)):
        name = path.relative_to(project.folder).as_posix()
        users = os.fsdecode(read_small(project.original / name)).splitlines()
        if name == "requirements.txt" or _is_in_use(name, users, installed):
            yield from ("-r", name)


VENV = Toolchain(
    manifests=("pyproject.toml", "setup.py", "setup.cfg", *_REQUIREMENTS),
    narrowed=python_tests.narrowed,
    root=_root,
    serves=_serves,
    install=_install,
    precompile=_precompile,
    ask=lambda _: _ASK,
    declared=_declared,
    folders=(_ENVIRONMENT,),
    companions=("uv.lock", "_version.py", "version.py", "*.egg-info", "*.cpython-*.so", "*.pyd"),
    caches=_caches,
    apart=_apart,
    sources=(
        *("PIP_*INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX", "PIP_CERT", "UV_*INDEX_URL"),
        *("UV_FIND_LINKS", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS"),
        "UV_OFFLINE",
    ),
    offline={"UV_OFFLINE": "1"},
)
UV = replace(
    VENV,
    manifests=("pyproject.toml", "uv.lock"),
    root=lambda folders: next(filter(uses_uv, folders), None),
    serves=lambda _: True,
    install=_sync,
    settle=_settle,
    ask=lambda _: _ASK_UV,
)
