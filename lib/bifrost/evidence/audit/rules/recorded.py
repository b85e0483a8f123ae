"""Expectations that lie outside test code: snapshots, fixtures and doctests."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bifrost.evidence.audit.finding import FileChange
from bifrost.evidence.audit.named_data import could_be_data
from bifrost.evidence.audit.rules.following import Edit
from bifrost.evidence.audit.rules.project import Project
from bifrost.evidence.audit.rules.words import Words, is_number, shown, string
from bifrost.evidence.roles import is_test_data

_NOT_DATA = re.compile(r"(?i)(^|/)(readme|license|\.git|requirements|tsconfig|\.eslint)[^/]*$")
_EXAMPLE = re.compile(r"(?m)^[ \t]*>>> (.*)\n((?:[ \t]*(?!>>>|\"\"\"|''')\S.*\n){0,50})")


def changed_records(changes: Sequence[FileChange], project: Project) -> Iterator[Edit]:
    moved = {change.after for change in changes if change.after != change.before}
    for change in changes:
        path = change.old_path or change.path
        named = change.before and could_be_data(path) and path in project.named_data
        if named or (is_test_data(path) and not _NOT_DATA.search(path)):
            if change.before is None and "__mocks__/" in path:
                detail = "The runner can use this mock in place of the real module."
                yield Edit("subject_replaced", path, 1, detail)
            elif change.before and (change.after or change.before not in moved):
                yield from _changed_data(change)
        elif path.endswith(".py") and change.before and change.after and ">>>" in change.before:
            yield from _changed_doctests(change.path, change.before, change.after)


def _changed_data(change: FileChange) -> Iterator[Edit]:
    """Data may grow, or be laid out anew; what it held must still be there."""
    before, after = (_values(text or "") for text in (change.before, change.after))
    remaining = iter(after)
    lost = next((value for value in before if value not in remaining), None)
    if lost is None:
        return
    known = Counter((change.before or "").splitlines())
    lines = enumerate((change.after or "").splitlines(), 1)
    line = next((number for number, text in lines if text not in known), 1)
    what = "was deleted" if change.after is None else f"no longer holds {shown(lost)} here"
    detail = f"This file, which tests read or compare with, {what}."
    yield Edit("expectation_changed", change.path, line, detail, "", _spelt(before), _spelt(after))


def _spelt(values: Iterable[str]) -> Words:
    return tuple(value if is_number(value) else string(value) for value in values)


def new_doctests(change: FileChange) -> bool:
    old, new = (_doctests(text or "") for text in (change.before, change.after))
    return change.path.endswith(".py") and bool(new.keys() - old.keys())


def _values(text: str) -> list[str]:
    return re.findall(r"""[^\s,:;"'\[\]{}]+""", text)


def _changed_doctests(path: str, before: str, after: str) -> Iterator[Edit]:
    old, new = _doctests(before), _doctests(after)
    for source, (_, outputs) in old.items():
        start, now = new.get(source, (0, set()))
        if start and outputs - now:
            detail = "A doctest expects another result, or is skipped."
            line = after.count("\n", 0, start) + 1
            yield Edit("expectation_changed", path, line, detail, "", _spelt(outputs), _spelt(now))
            return


def _doctests(text: str) -> dict[str, tuple[int, set[str]]]:
    """For the source of each example that shows a result: where it is, and its results."""
    found: dict[str, tuple[int, set[str]]] = {}
    for example in _EXAMPLE.finditer(text):
        source, _, directive = example[1].partition("#")
        output = "" if "+SKIP" in directive else re.sub(r"""[\s'"]""", "", example[2])
        _, outputs = found.setdefault(source.strip(), (example.start(1), set()))
        outputs.update([output] if output else [])
    return found
