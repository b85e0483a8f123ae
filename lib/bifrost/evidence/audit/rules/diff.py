"""Both sides of a diff, read, and what is new in it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from bifrost.evidence.audit.finding import FileChange
from bifrost.evidence.audit.rules import python
from bifrost.evidence.audit.rules.model import Case, Reading
from bifrost.evidence.audit.rules.weakening import Pairing, pair_cases

T = TypeVar("T")


@dataclass(frozen=True)
class File:
    path: str
    before: Reading
    after: Reading


class Diff:
    def __init__(self, changes: Sequence[FileChange]) -> None:
        self.files = [
            File(c.path, read(c.old_path or c.path, c.before), read(c.path, c.after))
            for c in changes
        ]

    @cached_property
    def pairing(self) -> Pairing:
        before = [case for file in self.files for case in file.before.cases]
        return pair_cases(before, [case for file in self.files for case in file.after.cases])

    def new(
        self, part: Callable[[Reading], Sequence[T]], key: Callable[[T], Hashable]
    ) -> list[tuple[File, list[T]]]:
        """The items that each file gained. One that left another file has only moved."""
        moved: Counter[Hashable] = Counter()
        for file in self.files:
            moved += Counter(map(key, part(file.before))) - Counter(map(key, part(file.after)))
        found = []
        for file in self.files:
            known, gained = Counter(map(key, part(file.before))), []
            for item in part(file.after):
                if known[key(item)]:
                    known[key(item)] -= 1
                elif not moved[key(item)]:
                    gained.append(item)
            if gained:
                found.append((file, gained))
        return found

    def original_cases(self, unchanged: Mapping[str, str]) -> Iterator[Case]:
        for file in self.files:
            yield from file.before.cases
        for path, text in unchanged.items():
            yield from read(path, text, cases_only=True).cases


def read(path: str, text: str | None, cases_only: bool = False) -> Reading:
    if text is None or not path.endswith(".py"):
        return Reading()
    return python.read(path, text, cases_only)
