"""Confining a program: a policy says what it may read, write and reach; a backend enforces it."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

from bifrost.process.sandbox import bubblewrap, srt
from bifrost.process.sandbox.bubblewrap import PROGRAM, can_layer, is_forbidden, obstacle
from bifrost.process.sandbox.policy import Policy

__all__ = ["PROGRAM", "Backend", "backend", "can_layer", "is_forbidden", "obstacle"]


class Backend(Protocol):
    @property
    def NAME(self) -> Literal["bubblewrap", "srt"]: ...

    @property
    def MOUNTS(self) -> bool:
        """Whether it can show a folder at another path, and gives each run its own loopback."""

    def programs(self) -> list[str]:
        """Those that it runs, by their full paths where they are found."""

    def obstacle(self) -> str | None:
        """Why it cannot start here, with the fix."""

    def confined(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], given: Policy
    ) -> tuple[list[str], Mapping[str, str]]:
        """What to start, and with which variables. A keeper must be told of its network."""


def backend(name: str = "auto") -> Backend:
    if name == srt.NAME or (name == "auto" and sys.platform == "darwin"):
        return srt
    return bubblewrap
