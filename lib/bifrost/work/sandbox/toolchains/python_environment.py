"""What the Python toolchains share: the virtual environment, and what it is meant to hold."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from bifrost.base.files import sha256_of
from bifrost.work.sandbox.toolchains import needs
from bifrost.work.sandbox.toolchains.needs import Cache, Folder, Needs, Variables, entries, part

_SITES = ("lib/*/site-packages", "Lib/site-packages")
_EDITABLE = ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
ENVIRONMENT = Folder(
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
ASK_UV = "uv pip install --target . --no-deps --no-build six"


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


SHARED = Needs(
    declared=_declared,
    folders=(ENVIRONMENT,),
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


def environment_in(folder: Path) -> Path | None:
    found = (marker.parent for marker in sorted(folder.glob("*/pyvenv.cfg")))
    return next(found, None)


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def installed_in(folder: Path) -> dict[str, Path]:
    """The record of each package in a project's environment, by the package's name."""
    environment = environment_in(folder)
    patterns = [f"{site}/*.{kind}" for site in _SITES for kind in ("dist-info", "egg-link")]
    found = (path for each in patterns for path in environment.glob(each)) if environment else ()
    return {normal(path.stem.partition("-")[0]): path for path in found}


def is_in_use(name: str, as_the_user_has_it: Iterable[object], installed: Iterable[str]) -> bool:
    """Whether an extra, a group or a requirements file belongs in the environment."""
    wanted = set(_package_names(as_the_user_has_it))
    present = set(installed)
    return wanted <= present if wanted and present else bool(_FOR_TESTS.search(name))


def _package_names(requirements: Iterable[object]) -> Iterator[str]:
    for line in requirements:
        # One with a marker may be for another system.
        if isinstance(line, str) and ";" not in line and (name := re.match(r"\w[\w.-]*", line)):
            yield normal(name[0])


def lists_in_use(project: needs.Project, *table: str) -> list[str]:
    """The names of those of pyproject.toml's extras or groups."""
    now, users = (needs.toml_in(at / "pyproject.toml") for at in (project.folder, project.original))
    installed = installed_in(project.original)
    names = map(str, entries(part(now, *table)))
    return [n for n in names if is_in_use(n, entries(part(users, *table, n)), installed)]
