"""A Makefile."""

import re
from collections.abc import Sequence
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.work.sandbox.toolchains.needs import Needs
from bifrost.work.sandbox.toolchains.selection import Selection

# Its output lies among the source, where only the ignore rules tell it apart.
NEEDS = Needs()


def is_used_in(folder: Path) -> bool:
    return (folder / "Makefile").is_file()


def test_command(folder: Path) -> str | None:
    has_tests = re.search(rb"^test *:", read_small(folder / "Makefile"), re.M)
    return "make test" if has_tests else None


def other_commands(folder: Path) -> list[str]:
    return []


def narrowed(words: Sequence[str], folder: Path, only: Selection) -> list[str] | None:
    # Any further word would be a target or a variable.
    return None
