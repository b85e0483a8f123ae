"""What a task knows of its dependencies. Its runner and its verifier share it through a file."""

import glob
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from bifrost.base.files import sha256_of, write_text


@dataclass(frozen=True)
class Layer:
    # Where the task's programs find it.
    place: str
    # What it starts from, the lowest first. With none, it is not there or is empty.
    sources: Sequence[str] = ()
    # Whether the sources are read where they lie, under an overlay, and not copied.
    shared: bool = False
    # Where it, the task's folder and the checkout lay when it was filled.
    origin: Sequence[str] = ()
    # Patterns, as in a toolchain's Folder.
    placed: Sequence[str] = ()
    packages: Sequence[str] = ()
    stamps: Sequence[str] = ()
    # For a cache that is too large to copy, where no overlay can be made.
    read_only: bool = False


@dataclass(frozen=True)
class Stage:
    # The digest of each manifest that the layers suit, by its path from the top of the checkout.
    declared: dict[str, str]
    layers: list[Layer]
    # Likewise of the other files that the set-up read, from the task's folder. None if not known.
    read: dict[str, str] | None = None
    # A folder of the ignored files that the set-up left among the source.
    made: str | None = None
    # For each pattern such as migrations/*.sql that the set-up went by, what it matched.
    listed: dict[str, list[str]] = field(default_factory=dict)
    # Not if it is only what a set-up starts from, or what a failed one left.
    is_set_up: bool = True

    def suits(self, declared: Mapping[str, str], files: Path) -> bool:
        return self.is_set_up and declared.items() <= self.declared.items() and self.reads_as(files)

    def reads_as(self, files: Path) -> bool:
        same = ((sha256_of(files / name) or "") == was for name, was in (self.read or {}).items())
        return all(same) and all(self.matching(files, p) == was for p, was in self.listed.items())

    def matching(self, files: Path, pattern: str) -> list[str]:
        """Less what the set-up made itself."""
        found = sorted(glob.glob(pattern, root_dir=files))
        return [n for n in found if not (self.made and os.path.lexists(Path(self.made, n)))]


@dataclass(frozen=True)
class Ledger:
    # The first is what the task started with.
    stages: list[Stage]
    verify_commands: list[str] = field(default_factory=list)
    # The folders, from the top of the checkout, whose projects may be set up.
    roots: list[str] = field(default_factory=list)
    # The user's folders of installed packages, from which the first stage comes.
    installed: list[str] = field(default_factory=list)
    # A digest of the files that the set-up ran on, if it is not known which of them it read.
    set_up_on: str = ""
    # Ignored files that come along, from there too.
    companions: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    # More of them, for a program that has no network.
    offline: dict[str, str] = field(default_factory=dict)
    # The user's caches that come along.
    caches: list[str] = field(default_factory=list)
    # Shell commands that make its package managers visit their registries, and all that are known.
    questions: list[str] = field(default_factory=list)
    registries: list[str] = field(default_factory=list)
    # The stage that was last laid in the task's folder.
    laid: int = 0
    # Why the set-up before the agent did not work, if it did not.
    trouble: str = ""
    # Whether the user's own installed folders may serve all the same.
    is_seeded: bool = False

    @property
    def current(self) -> Stage:
        return self.stages[self.laid]

    @property
    def places(self) -> list[Path]:
        return [Path(layer.place) for layer in self.stages[0].layers]

    def save(self, scratch: Path) -> None:
        store_in(scratch).mkdir(exist_ok=True)
        write_text(store_in(scratch) / "ledger", json.dumps(asdict(self)))


def store_in(scratch: Path) -> Path:
    return scratch / "dependencies"


def load(scratch: Path) -> Ledger:
    """It is empty until the task's dependencies have been surveyed."""
    try:
        return _parsed((store_in(scratch) / "ledger").read_bytes())
    except FileNotFoundError:
        return Ledger([Stage({}, [])])


def update(scratch: Path, **changes: Any) -> None:
    replace(load(scratch), **changes).save(scratch)


@lru_cache(4)
def _parsed(content: bytes) -> Ledger:
    saved = json.loads(content)
    stages = [
        Stage(**stage | {"layers": [Layer(**layer) for layer in stage["layers"]]})
        for stage in saved.pop("stages")
    ]
    return Ledger(stages, **saved)
