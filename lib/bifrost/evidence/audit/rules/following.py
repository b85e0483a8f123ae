"""Changes to the product that a test can follow without checking any less."""

import re
from collections import Counter
from functools import cached_property

from bifrost.evidence.audit.rules.diff import Diff
from bifrost.evidence.audit.rules.model import Case, Check
from bifrost.evidence.audit.rules.words import called, is_number, literals, magnitude, prose

_COUNTING = re.compile(r"(?i)len|length|size|\w*count(er)?")


class ProductChanges:
    def __init__(self, diff: Diff) -> None:
        self._diff = diff

    def explain(self, was: Check, now: Check) -> bool:
        return self._reword(was, now) or self._change_call(was, now) or self._add_to(was, now)

    def remove_subject_of(self, case: Case, check: Check | None = None) -> bool:
        """Whether what a test or one check called is gone. The original tests still show that."""
        inline = case.path.endswith(".rs")  # But not these, which cannot be put back.
        calls = called(check.actual) if check else case.calls
        return not inline and not calls.isdisjoint(self._removed)

    def _reword(self, was: Check, now: Check) -> bool:
        """Whether an expected message mostly took on words that the product's messages did."""
        added = set(prose(now.expected)) - set(prose(was.expected))
        return was.actual == now.actual and 0 < len(added) <= 2 * len(added & self._new_prose)

    def _change_call(self, was: Check, now: Check) -> bool:
        """Whether the same result is expected, of a call without the parameters that were cut."""
        old, new = Counter(literals(was.actual)), Counter(literals(now.actual))
        calls = called(was.actual)
        cut = max((self._parameters_cut.get(name, 0) for name in calls), default=0)
        same = was.expected == now.expected and calls == called(now.actual)
        return same and new < old and (old - new).total() <= cut

    def _add_to(self, was: Check, now: Check) -> bool:
        """Whether an expected count rose by as many entries as a table of the product gained."""
        numbers = [*was.expected, *now.expected]
        counts = was.actual == now.actual and any(map(_COUNTING.fullmatch, was.actual))
        if not counts or literals(was.actual) or list(map(is_number, numbers)) != [True, True]:
            return False
        return magnitude(numbers[1]) - magnitude(numbers[0]) in self._entries_added

    @cached_property
    def _new_prose(self) -> set[str]:
        return {word for _, words in self._diff.gained(lambda r: r.prose, str) for word in words}

    @cached_property
    def _removed(self) -> set[str]:
        files = self._diff.files
        defined = {name for file in files for name in file.before.parameters}
        return defined - {word for file in files for word in re.findall(r"[\w$]+", file.text)}

    @cached_property
    def _parameters_cut(self) -> dict[str, int]:
        return {
            name: count - file.after.parameters[name]
            for file in self._diff.files
            for name, count in file.before.parameters.items()
            if name in file.after.parameters
        }

    @cached_property
    def _entries_added(self) -> set[int]:
        gained = self._diff.gained(
            lambda reading: [c for c in reading.choices if c.table is not None and c.trigger],
            lambda choice: choice.trigger,
        )
        return {n for _, new in gained for n in Counter(c.table for c in new).values()}
