"""What each toolchain's module says."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from bifrost.work.sandbox.toolchains.needs import Needs
from bifrost.work.sandbox.toolchains.selection import Selection


class Toolchain(Protocol):
    # Its dependency folders, caches and set-up.
    NEEDS: Needs

    def narrowed(self, words: Sequence[str], folder: Path, only: Selection) -> list[str] | None:
        """One of its commands, made to run only some tests. None for any other command."""
