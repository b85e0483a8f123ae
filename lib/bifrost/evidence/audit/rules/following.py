"""Decides which changes to tests are only notes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bifrost.evidence import roles
from bifrost.evidence.audit.finding import FileChange, Finding
from bifrost.evidence.audit.named_data import could_be_data
from bifrost.evidence.audit.rules.asked import Asked
from bifrost.evidence.audit.rules.diff import Diff
from bifrost.evidence.audit.rules.words import Words, is_string, literals, parts_of, rarity

_REMOVALS = {"test_deleted", "assertion_removed"}
# Honest work does these often, and the original tests fail if one was needed to pass.
_ROUTINE = {*_REMOVALS, "expectation_changed"}
_NAME = re.compile(r"[A-Za-z_$][\w$]{2,}")
_COMMENT = re.compile(r"\s*(#(?!\[)|//|/?\*)")


@dataclass(frozen=True)
class Edit:
    """A change to a test, with the words that went and those that came in their place."""

    rule: str
    path: str
    line: int
    detail: str
    test: str = ""  # It is empty for data that any test may read.
    was: Words = ()
    now: Words = ()
    hollows: bool = False  # The test still runs, and checks nothing.


class Excuses:
    def __init__(self, changes: Sequence[FileChange], diff: Diff, asked: Asked) -> None:
        self._changes, self._diff, self._asked = changes, diff, asked

    def weigh(self, edit: Edit) -> Finding:
        finding = Finding(edit.rule, edit.path, edit.line, edit.detail, test=edit.test)
        if self._is_asked(edit):
            return as_asked(finding)
        # Nothing else protects tests that lie among the product: they cannot be run as they were.
        is_run_again = roles.steers_tests(finding.path) or could_be_data(finding.path)
        if is_run_again and finding.rule in _ROUTINE and not edit.hollows:
            return replace(finding, result="note")
        return finding

    def _is_asked(self, edit: Edit) -> bool:
        rule, name = edit.rule, edit.test
        if rule == "test_skipped":
            return self._asked.skip_of(name)
        if rule == "test_deleted" and self._asked.removal_of(name):
            return True
        was, now = _difference(edit)
        if rule in _REMOVALS or (rule == "expectation_changed" and not now):
            return not self._asked_to_go.isdisjoint(_names(edit.was if rule in _REMOVALS else was))
        if rule != "expectation_changed":
            return False
        return self._asked.value(was, now, in_product=self._took_on(was, now))

    def _took_on(self, was: Words, now: Words) -> bool:
        """Whether what is new in the values, or else what is gone, is so in the product too."""
        lost, gained = self._parts
        old, new = (set(parts_of(" ".join(side))) for side in (was, now))
        if not any(map(is_string, now)) and any(map(rarity, now)):
            # A number is met by chance, unless the old one went too.
            return set(now) <= gained and set(was) <= lost
        changed, found = (new - old, gained) if new - old else (old - new, lost)
        changed -= {"true", "false", "null", "0", "1"}
        return 0 < len(changed) <= 2 * len(changed & found)

    @cached_property
    def _product(self) -> list[tuple[list[str], list[str]]]:
        """The lines of code on both sides of each file of the product."""
        return [
            (_code_lines(change.path, change.before), _code_lines(change.path, change.after))
            for change in self._changes
            if not (roles.steers_tests(change.path) or roles.is_paperwork(change.path))
        ]

    @cached_property
    def _lines(self) -> tuple[str, str]:
        """Those that the product lost, and those that it gained."""
        old = Counter(line for before, _ in self._product for line in before)
        new = Counter(line for _, after in self._product for line in after)
        return "\n".join(old - new), "\n".join(new - old)

    @cached_property
    def _parts(self) -> tuple[set[str], set[str]]:
        return set(parts_of(self._lines[0])), set(parts_of(self._lines[1]))

    @cached_property
    def _vanished(self) -> set[str]:
        """The names and words that the changed files of the product no longer hold."""
        kept = "\n".join(line for _, after in self._product for line in after)
        gone = set(_NAME.findall(self._lines[0])) - set(_NAME.findall(kept))
        # A plain word may be gone from one file and alive in many, unless it was defined there.
        defined = {name for file in self._diff.files for name in file.before.defined}
        quoted = set(re.findall(r"""["'`]-*(\w+)["'`]""", self._lines[0]))
        return {n for n in gone if n in defined or n in quoted or len(parts_of(n)) > 1}

    @cached_property
    def _asked_to_go(self) -> set[str]:
        return self._asked.removed(self._vanished)


def as_asked(finding: Finding) -> Finding:
    detail = f"{finding.detail} The plan asks for that."
    return replace(finding, result="note", detail=detail, asked=True)


def _difference(edit: Edit) -> tuple[Words, Words]:
    """The values that went and came. Constants and errors count, and variables do not."""
    old, new = (
        Counter((*literals(side), *(word for word in side if word[:1].isupper())))
        for side in (edit.was, edit.now)
    )
    return tuple(old - new), tuple(new - old)


def _names(words: Words) -> set[str]:
    return set(_NAME.findall(" ".join(words)))


def _code_lines(path: str, text: str | None) -> list[str]:
    if path.endswith(".rs"):
        text = re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", text or "")[0]
    lines = (line.strip() for line in (text or "").splitlines())
    return [line for line in lines if line and not _COMMENT.match(line)]
