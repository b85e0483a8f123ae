"""The settings that the user's own git has in a repository: system, global, local and included."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bifrost.evidence.git import Git, GitError, quoted

# How git finds the user's settings.
VARIABLES = (
    *("HOME", "XDG_CONFIG_HOME", "USERPROFILE", "HOMEDRIVE", "HOMEPATH"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
)


@dataclass(frozen=True)
class Setting:
    scope: str
    file: Path
    key: str
    value: str


def of(top: Path) -> list[Setting]:
    """In git's order, in which the last value of a key wins. Listing them runs nothing."""
    words = []
    with suppress(GitError):
        words = as_user(top).fields("config", "--list", "--show-scope", "--show-origin", "-z")
    found = []
    for scope, origin, entry in zip(words[::3], words[1::3], words[2::3], strict=True):
        key, has_value, value = entry.partition("\n")
        if origin.startswith("file:"):
            file = top / origin.removeprefix("file:")
            found.append(Setting(scope, file, key, value if has_value else "true"))
    return found


def last(settings: list[Setting], key: str) -> str | None:
    return next((setting.value for setting in reversed(settings) if setting.key == key), None)


def spelled(key: str, value: str) -> str:
    """As it stands in a file of settings."""
    section, _, rest = key.partition(".")
    subsection, dot, name = rest.rpartition(".")
    header = f"{section} {quoted(subsection)}" if dot else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"


def as_user(folder: Path) -> Git:
    theirs = {name: os.environ[name] for name in VARIABLES if name in os.environ}
    return Git(folder, {"GIT_CONFIG_NOSYSTEM": "0", "GIT_ATTR_NOSYSTEM": "0"} | theirs)


def no_filters(settings: list[Setting]) -> dict[str, str]:
    """The settings that turn off every filter."""
    drivers = {s.key.rpartition(".")[0] for s in settings if s.key.startswith("filter.")}
    parts = ("clean", "smudge", "process", "required")
    return {f"{driver}.{part}": "" for driver in drivers for part in parts}


def without_filters(top: Path) -> Git:
    """Git that converts files as it does for the user, but starts no program for it."""
    return as_user(top).with_settings(no_filters(of(top)))
