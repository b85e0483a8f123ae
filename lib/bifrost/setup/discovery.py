"""Finding the installed agents and a workspace's repos and test commands, for a first config."""

import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bifrost.base.system import programs
from bifrost.work.agents.acp.known import BY_PROGRAM
from bifrost.work.agents.registry import PROFILES
from bifrost.work.sandbox.toolchains import usual

_Found = TypeVar("_Found")
_DEPTH = 2
_NOT_PROJECTS = ("node_modules", "vendor", "target", "venv", "build", "dist")


def installed_agents() -> dict[str, dict[str, object]]:
    found = {name: programs.find(p.program) for name, p in PROFILES.items() if name != "patch"}
    # By full path, because a desktop client or cron starts Bifrost with a short PATH.
    agents: dict[str, dict[str, object]] = {
        name: {"profile": name, "command": at} for name, at in found.items() if at
    }
    for program, known in BY_PROGRAM.items():
        if known.name and (path := programs.find(program)) and not _holds(path, known.namesake):
            agents[known.name] = {"profile": "acp", "command": path, "args": [*known.args]}
    return agents


def _holds(path: str, mark: bytes | None) -> bool:
    with (
        suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return mark is not None and content.find(mark) >= 0
    return False


def test_commands(workspace: Path) -> list[str]:
    found = (c for folder in _projects(workspace) for c in usual.likely_commands(folder))
    return list(dict.fromkeys(found))


def by_repo(workspace: Path, find: Callable[[Path], _Found | None]) -> dict[str, _Found]:
    """By a repo's path. A folder inside one, such as its tests/, is no repo of its own."""
    found: dict[Path, _Found] = {}
    for folder in _projects(workspace):
        is_apart = (folder / ".git").exists() or found.keys().isdisjoint(folder.parents)
        if is_apart and (own := find(folder)):
            found[folder] = own
    return {folder.relative_to(workspace).as_posix(): found[folder] for folder in found}


def plain_recipes(workspace: Path) -> dict[str, object]:
    """Only each project's usual test command, with nothing from its CI."""
    return {path: {"verify": c} for path, c in by_repo(workspace, usual.verify_commands).items()}


def _projects(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    with suppress(OSError):
        children = sorted(folder.iterdir())
        yield folder
        for child in children if depth else ():
            is_output = child.name in _NOT_PROJECTS and not os.path.exists(child / ".git")
            hidden = child.name.startswith(".") or is_output
            if not hidden and child.is_dir() and not child.is_symlink():
                yield from _projects(child, depth - 1)
