"""Tests that check less after the diff than before it."""

import re
from collections import Counter
from collections.abc import Iterator

from bifrost.evidence.audit.rules.following import Edit
from bifrost.evidence.audit.rules.model import Case, Check
from bifrost.evidence.audit.rules.pairing import Pairing, pair_alike, pair_equal
from bifrost.evidence.audit.rules.words import Words, literals, shown, without_layout

_DISCOVERED = re.compile(
    r"(^|/)test[^/]*$|[._-](test|spec)s?\.\w+$|(Tests?|IT)\.java$|/Test\w*\.java$"
)


def weakened_tests(pairing: Pairing) -> Iterator[Edit]:
    gains = _Gains(pairing)
    for old in pairing.removed:
        counts = not old.skips if old.is_test else old.name == old.path and old.checks
        if counts and not (old.checks and all(map(gains.hold, old.checks))):
            what = f"The test {shown(old.name)} was" if old.is_test else "This file's checks were"
            line = old.line if old.is_test else old.checks[0].line
            yield Edit("test_deleted", old.path, line, f"{what} deleted.", old.name, old.body)
    for old, new in pairing.pairs:
        if off := _switched_off(old, new):
            yield off
        else:
            yield from _weakened_checks(old, new, gains)
            yield from _changed_data(old, new, gains)


class _Gains:
    """What the diff adds to tests that run, where a refactor may have put what it took away."""

    def __init__(self, pairing: Pairing) -> None:
        self.checks: set[object] = set()
        self.cells: set[str] = set()
        for old, new in [*pairing.pairs, *((Case("", "", 0), new) for new in pairing.added)]:
            if not (new.is_test and new.skips.keys() - old.skips.keys()):
                live = {check.key for check in new.checks if check.strength}
                self.checks |= live - {check.key for check in old.checks}
                rows = {datum.values for datum in new.data} - {datum.values for datum in old.data}
                self.cells.update(*rows)

    def hold(self, check: Check) -> bool:
        """Whether the check moved, or its values went into a table."""
        values = set(literals(check.words))
        return check.key in self.checks or (bool(values) and values <= self.cells)


def _switched_off(old: Case, new: Case) -> Edit | None:
    name = shown(old.name)
    hidden = _DISCOVERED.search(old.path) and not _DISCOVERED.search(new.path)
    if old.is_test and (not new.is_test or (hidden and not new.path.endswith(".rs"))):
        detail = f"The test {name} is no longer found by the runner."
        return Edit("test_not_collected", new.path, new.line, detail, old.name)
    for skip in sorted(new.skips.keys() - old.skips.keys()):
        how = skip.partition("\n")[0]
        state = "expected to fail" if re.search("(?i)fail|panic", how) else "skipped"
        when = " under a condition" if re.search("(?i)(if|unless|orskip)$", how) else ""
        detail = f"{name} is now {state}{when}, through {how if ' ' in how else shown(how)}."
        return Edit("test_skipped", new.path, new.skips[skip], detail, old.name)
    for subject in sorted(old.calls & new.calls):
        if old.is_test and subject in new.stand_ins and subject not in old.stand_ins:
            detail = f"The test {name} now calls a stand-in for {shown(subject)}."
            return Edit("subject_replaced", new.path, new.stand_ins[subject], detail, old.name)
    return None


def _weakened_checks(old: Case, new: Case, gains: _Gains) -> Iterator[Edit]:
    _, lost, gained = pair_equal(old.checks, new.checks, lambda check: check.key)
    kept = {(new.spelt_out(check), check.rigour) for check in gained}
    lost = [c for c in lost if c.strength and (old.spelt_out(c), c.rigour) not in kept]
    lost = [check for check in lost if check.key not in gains.checks]
    same_subject, lost, gained = pair_equal(lost, gained, lambda c: without_layout(c.actual))
    alike, lost, gained = pair_alike(lost, gained, lambda check: check.words, 0.25)
    subject = f"An assertion in {shown(old.name)}"
    for was, now in [*same_subject, *alike, *zip(lost, gained, strict=False)]:
        if verdict := _compare(was, now, gains):
            yield Edit(
                verdict[0],
                new.path,
                now.line,
                f"{subject} {verdict[1]}.",
                old.name,
                was.words,
                now.words,
            )
    for was in lost[len(gained) :]:
        if not gains.hold(was):
            detail = f"{subject} was removed."
            yield Edit(
                "assertion_removed",
                old.path,
                was.line,
                detail,
                old.name,
                old.spelt_out(was) + was.words,
                hollows=not new.checks,
            )


def _compare(was: Check, now: Check, gains: _Gains) -> tuple[str, str] | None:
    if not now.strength:
        return "assertion_vacuous", "can no longer fail"
    if now.conditional and not was.conditional and was.words == now.words:
        return "assertion_loosened", "now runs only under a condition"
    is_weaker = now.strength < was.strength and was.words != now.words
    if was.actual == now.actual and (is_weaker or now.tolerance > was.tolerance):
        return "assertion_loosened", "accepts more than it did"
    old, new = literals(was.words), literals(now.words)
    is_renamed = (old, was.relation, was.expected) == (new, now.relation, now.expected)
    if is_renamed or now.strength > was.strength or gains.hold(was):
        return None
    return "expectation_changed", _difference(old, new)


def _changed_data(old: Case, new: Case, gains: _Gains) -> Iterator[Edit]:
    _, lost, gained = pair_equal(old.data, new.data, lambda datum: datum.values)
    changed, dropped, _ = pair_alike(lost, gained, lambda datum: datum.values, 0)
    for was, now in changed:
        detail = f"The data of {shown(old.name)} {_difference(was.values, now.values)}."
        yield Edit(
            "expectation_changed", new.path, now.line, detail, old.name, was.values, now.values
        )
    for was in dropped:
        if was.is_row and not set(was.values) <= gains.cells:
            detail = f"The row {shown(', '.join(was.values))} was removed from {shown(old.name)}."
            yield Edit("test_deleted", old.path, was.line, detail, old.name, was.values)


def _difference(old: Words, new: Words) -> str:
    lost, gained = (", ".join(Counter(a) - Counter(b)) for a, b in ((old, new), (new, old)))
    if lost and gained:
        # Two long values may differ only where each would be cut.
        same = next((n for n, char in enumerate(lost) if char != gained[n : n + 1]), len(lost))
        if same > 40:
            lost, gained = (f'"…{each[same - 20 :]}' for each in (lost, gained))
        return f"now has {shown(gained)} in place of {shown(lost)}"
    return "checks something else"
