"""What a toolchain's projects need beside their source, and how they get it."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bifrost.base.files import open_regular, read_small, sha256_of
from bifrost.work.sandbox import home
from bifrost.work.sandbox.toolchains.selection import Selection

_LARGEST_LOCK_FILE = 16 << 20

Variables = Mapping[str, str]
# Installed packages always come along, a build only if that is cheap, and other output never.
Role = Literal["installed", "built", "output"]


@dataclass(frozen=True)
class Folder:
    """One that the toolchain fills, beside a manifest."""

    name: str
    role: Role
    # A folder that holds this file is one too, whatever its name.
    marker: str | None = None
    # Other names that it goes by. One is made for a task if a verify command names it.
    aliases: tuple[str, ...] = ()
    # Patterns for the files and links in it that spell out where the project lies.
    placed: tuple[str, ...] = ()
    # Patterns for what an install adds.
    packages: tuple[str, ...] = ()
    # For a project, patterns for the files that would let a build of other source pass as fresh.
    stamps: Callable[[Path], Sequence[str]] = lambda _: ()

    def named_in(self, commands: Sequence[str]) -> str | None:
        words = re.findall(r"([\w.-]+)[/\\](?:\.?bin|Scripts)\b", " ".join(commands))
        return next((word for word in words if word in (self.name, *self.aliases)), None)


@dataclass(frozen=True)
class Cache:
    """A folder that all the user's projects share."""

    name: str
    path: Path
    # What makes the tools use the given folder for it.
    variables: Callable[[Path], Variables]
    # Whether the tools can build from it without writing it.
    serves_read_only: bool = False


@dataclass(frozen=True)
class Project:
    """One to set up. `folder` is in a task's checkout, and `original` is the user's."""

    folder: Path
    original: Path
    verify_commands: Sequence[str]


@dataclass(frozen=True)
class Toolchain:
    # Patterns for the names of the files that declare dependencies.
    manifests: tuple[str, ...]
    # One of its commands, made to run only some tests in a folder. None for any other command.
    narrowed: Callable[[Sequence[str], Path, Selection], list[str] | None]
    # The part of a manifest that an install depends on.
    declared: Callable[[Path], object] = sha256_of
    # Given a manifest's folder and all those above it, the one to set up. None if not its project.
    root: Callable[[Sequence[Path]], Path | None] = lambda folders: folders[0]
    folders: tuple[Folder, ...] = ()
    # Patterns for ignored files that an install left among the source, and that tests need.
    companions: tuple[str, ...] = ()
    # Whether the user's installed folder would serve a checkout as it is.
    serves: Callable[[Path], bool] = lambda _: True
    # What installs the declared dependencies.
    install: Callable[[Project], list[list[str]]] = lambda _: []
    # What downloads them, for a tool that otherwise does so as it runs the tests.
    fetch: Callable[[Project], list[list[str]]] = lambda _: []
    # What fits installed dependencies to a new checkout, which the tool would go online to do.
    settle: Callable[[Project], list[list[str]]] = lambda _: []
    # What compiles installed dependencies, which each run would otherwise do anew.
    precompile: Callable[[Project], list[list[str]]] = lambda _: []
    caches: Callable[[Variables, Path], list[Cache]] = lambda _env, _folder: []
    # What keeps a task's installs and builds apart from the user's.
    apart: Callable[[Variables, Path], Variables] = lambda _env, _folder: {}
    # The variables that say where packages come from.
    sources: tuple[str, ...] = ()
    # A shell command that fetches a small package in an empty folder, and runs none of its code.
    # The hosts that it visits are the registries.
    ask: Callable[[Path], str | None] = lambda _: None
    offline: Variables = field(default_factory=dict)


def named_by(variable: str, env: Variables, usual: str, *, read_only: bool = False) -> Cache:
    """A cache such as "{cache}/pip", which one variable moves."""
    path = home.place(usual, variable, env)
    return Cache(variable.lower(), path, lambda at: {variable: str(at)}, read_only)


def settings_in(path: Path) -> dict[str, str]:
    """Those of a file of NAME=VALUE lines."""
    lines = (line.partition("=") for line in os.fsdecode(read_small(path)).splitlines())
    return {name.strip(): value.strip() for name, _, value in lines if value.strip()}


def toml_in(path: Path) -> object:
    """None for a file that is missing or broken: the tool itself will say what is wrong."""
    try:
        with open_regular(path) as file:
            return tomllib.loads(file.read(_LARGEST_LOCK_FILE).decode("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return None


def part(document: object, *keys: str) -> object:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def entries(value: object) -> list[object]:
    """A list's items or a table's keys."""
    return list(value) if isinstance(value, list | dict) else []
