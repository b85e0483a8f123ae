"""The places in the user's home that tools know by name."""

import os
from collections.abc import Mapping
from pathlib import Path

from bifrost.base.errors import Blocked
from bifrost.base.system.account import home_on_record

_STANDARD = {
    "config": ("XDG_CONFIG_HOME", ".config"),
    "data": ("XDG_DATA_HOME", ".local/share"),
    "state": ("XDG_STATE_HOME", ".local/state"),
    "cache": ("XDG_CACHE_HOME", ".cache"),
}


def homes() -> set[Path]:
    return {Path.home().resolve(), home_on_record().resolve()}


def standard(env: Mapping[str, str] = os.environ) -> dict[str, Path]:
    """The home, and its standard folders."""
    base = Path(env.get("HOME") or Path.home())
    moved = {kind: base / (env.get(name) or usual) for kind, (name, usual) in _STANDARD.items()}
    return {"home": base, **moved}


def place(name: str, variable: str = "", env: Mapping[str, str] = os.environ) -> Path:
    """For a name such as "{cache}/pip", unless the variable moves it."""
    return Path(os.path.expanduser(env.get(variable) or name.format_map(standard(env))))


def too_wide() -> set[Path]:
    """The folders that no PATH or setting brings into sight."""
    usual = (base / name for base in homes() for _, name in _STANDARD.values())
    paths = [path for each in (*usual, *standard().values()) for path in (each, each.resolve())]
    return {folder for path in paths for folder in (path, *path.parents)}


def refuse_whole(path: Path, what: str) -> None:
    """Not even the owner can name these."""
    kept = (base / name for base in homes() for name in (".config", ".local"))
    if any(place.resolve().is_relative_to(path) or place.is_relative_to(path) for place in kept):
        raise Blocked(
            "sandbox_unavailable",
            f"{what} is {path}, which holds private files of every kind.",
            "The sandbox never shows that whole. Name a folder inside it.",
        )
