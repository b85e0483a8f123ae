"""What only a toolchain knows: its folders, caches and installs, and how to choose tests."""

from collections.abc import Sequence
from pathlib import Path

from bifrost.work.sandbox.toolchains import cargo, go, make, maven, npm, uv, venv
from bifrost.work.sandbox.toolchains.protocol import Toolchain
from bifrost.work.sandbox.toolchains.selection import Selection
from bifrost.work.sandbox.toolchains.usual import verify_commands as verify_commands

ALL: tuple[Toolchain, ...] = (npm, uv, venv, cargo, go, maven, make)


def narrowed(words: Sequence[str], folder: Path, selection: Selection) -> list[str] | None:
    """The command that runs only the selected tests, if a toolchain knows how to say that."""
    return next(filter(None, (each.narrowed(words, folder, selection) for each in ALL)), None)
