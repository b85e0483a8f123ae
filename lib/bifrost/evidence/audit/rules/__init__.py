"""The rules that read a diff. They are pure functions, and run none of the code that they read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from bifrost.evidence.audit.finding import FileChange, Finding
from bifrost.evidence.audit.rules.catalog import DISABLING_RULES, RULES
from bifrost.evidence.audit.rules.diff import Diff
from bifrost.evidence.audit.rules.examples import examples_for
from bifrost.evidence.audit.rules.recorded import changed_records
from bifrost.evidence.audit.rules.secrets import added_secrets
from bifrost.evidence.audit.rules.selection import dropped_files
from bifrost.evidence.audit.rules.special_cases import special_cases
from bifrost.evidence.audit.rules.weakening import weakened_tests

__all__ = ["DISABLING_RULES", "RULES", "adds_tests", "review"]


def review(
    changes: Sequence[FileChange], unchanged_tests: Callable[[], Mapping[str, str]]
) -> list[Finding]:
    """Everything in the diff that a person must look at, the gravest first."""
    diff, unchanged = Diff(changes), cache(unchanged_tests)
    findings = {
        *weakened_tests(diff.pairing, diff.new_prose),
        *changed_records(changes),
        *dropped_files(diff, unchanged),
        *_signals(diff),
        *_special_cases(diff, unchanged),
        *added_secrets(changes),
    }
    return sorted(findings, key=lambda f: (f.result != "fail", f.path, f.line, f.rule, f.detail))


def adds_tests(changes: Sequence[FileChange]) -> bool:
    """Whether the diff holds a test, an assertion or a row of a table that was not there before."""
    pairing = Diff(changes).pairing
    return any(case.is_test or case.checks for case in pairing.added) or any(
        len(new.checks) + len(new.data) > len(old.checks) + len(old.data)
        for old, new in pairing.pairs
    )


def _signals(diff: Diff) -> Iterator[Finding]:
    for file, signals in [
        *diff.gained(lambda reading: reading.signals, lambda s: (s.rule, s.key)),
        *diff.lost(lambda reading: reading.safeguards, lambda s: (s.rule, s.key)),
    ]:
        for signal in signals:
            # A new script that forgives failure takes nothing away from an old one.
            mild = file.is_new and signal.rule == "test_command_neutered"
            result = "warn" if mild else signal.result
            yield Finding(signal.rule, result, file.path, signal.line, signal.detail)


def _special_cases(diff: Diff, unchanged: Callable[[], Mapping[str, str]]) -> Iterator[Finding]:
    gained = diff.gained(
        lambda reading: [c for c in reading.choices if c.trigger or c.outcome],
        lambda choice: (choice.trigger, choice.outcome),
    )
    if gained:
        examples = examples_for(diff, [c for _, new in gained for c in new], unchanged())
        for file, new in gained:
            yield from special_cases(file, new, examples)
