"""Both sides of a diff, read, and what it gains and loses."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from bifrost.evidence.audit.finding import FileChange
from bifrost.evidence.audit.rules.model import Reading, UnreadableError
from bifrost.evidence.audit.rules.pairing import Pairing, pair_cases
from bifrost.evidence.audit.rules.reading import (
    MAX_CHARACTERS,
    is_read,
    may_hold_cases,
    read_file,
    unread,
)
from bifrost.evidence.roles import is_source, steers_tests

T = TypeVar("T")

# What one review reads in all. Files beyond it are reported as not reviewed.
_BUDGET = 12 * MAX_CHARACTERS


@dataclass(frozen=True)
class File:
    path: str
    old_path: str
    before: Reading
    after: Reading
    texts: FileChange


class Diff:
    def __init__(self, changes: Sequence[FileChange]) -> None:
        self.files = list(_read_all(changes))

    @cached_property
    def pairing(self) -> Pairing:
        # A file that cannot be read has a finding of its own, and has not lost its tests.
        files = [file for file in self.files if file.after.whole]
        before = [case for file in files for case in file.before.cases]
        return pair_cases(before, [case for file in files for case in file.after.cases])

    def gained(
        self, part: Callable[[Reading], Sequence[T]], key: Callable[[T], Hashable]
    ) -> list[tuple[File, list[T]]]:
        """The items that are new in each file. One that left another file has only moved."""
        return _surplus([(f, part(f.before), part(f.after)) for f in self.files], key)

    def lost(
        self, part: Callable[[Reading], Sequence[T]], key: Callable[[T], Hashable]
    ) -> list[tuple[File, list[T]]]:
        files = [file for file in self.files if file.after.whole]
        return _surplus([(f, part(f.after), part(f.before)) for f in files], key)


def paired_cases(changes: Sequence[FileChange]) -> Pairing:
    """For a caller that needs only the tests, and so need not wait for the product to be read."""
    tests = [c for c in changes if may_hold_cases(c.path) or may_hold_cases(c.old_path or c.path)]
    return Diff(tests).pairing


def _read_all(changes: Sequence[FileChange]) -> Iterator[File]:
    spent = 0
    for change in sorted(changes, key=_rank):
        path, old_path = change.path, change.old_path or change.path
        if not (is_read(path) or is_read(old_path)):
            continue
        spent += sum(
            len(t) for t in (change.before, change.after) if t and len(t) <= MAX_CHARACTERS
        )
        if spent > _BUDGET:
            before = Reading()
            after = unread(path, path, UnreadableError("the diff is too large"))
        else:
            before, after = read_file(old_path, change.before), read_file(path, change.after)
        yield File(path, old_path, before, after, change)


def _rank(change: FileChange) -> tuple[bool, bool, int]:
    """Tests come first, then code, and small files before large, so that bulk crowds out none."""
    return not steers_tests(change.path), not is_source(change.path), len(change.after or "")


def _surplus(
    sides: Sequence[tuple[File, Sequence[T], Sequence[T]]], key: Callable[[T], Hashable]
) -> list[tuple[File, list[T]]]:
    moved: Counter[Hashable] = Counter()
    for _, old, new in sides:
        moved.update(Counter(map(key, old)) - Counter(map(key, new)))
    found = []
    for file, old, new in sides:
        known, surplus = Counter(map(key, old)), []
        for item in new:
            if known[key(item)]:
                known[key(item)] -= 1
            elif not moved[key(item)]:
                surplus.append(item)
        if surplus:
            found.append((file, surplus))
    return found
