"""A Makefile."""

from collections.abc import Sequence
from pathlib import Path

from bifrost.work.sandbox.toolchains.needs import Needs
from bifrost.work.sandbox.toolchains.selection import Selection

# Its output lies among the source, where only the ignore rules tell it apart.
NEEDS = Needs()


def narrowed(words: Sequence[str], folder: Path, only: Selection) -> list[str] | None:
    # Any further word would be a target or a variable.
    return None
