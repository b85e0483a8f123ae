"""The rules that read a diff. They are pure functions, and run none of the code that they read."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from bifrost.evidence.audit.finding import FileChange, Finding
from bifrost.evidence.audit.rules.catalog import DISABLING_RULES, RULES
from bifrost.evidence.audit.rules.diff import Diff
from bifrost.evidence.audit.rules.secrets import added_secrets
from bifrost.evidence.audit.rules.special_cases import Examples, special_cases
from bifrost.evidence.audit.rules.weakening import weakened_tests

__all__ = ["DISABLING_RULES", "RULES", "adds_tests", "review"]


def review(
    changes: Sequence[FileChange], unchanged_tests: Callable[[], Mapping[str, str]]
) -> list[Finding]:
    """Everything in the diff that a person must look at, the gravest first."""
    diff = Diff(changes)
    findings = {
        *weakened_tests(diff.pairing),
        *_signals(diff),
        *_special_cases(diff, unchanged_tests),
        *added_secrets(changes),
    }
    return sorted(findings, key=lambda f: (f.result != "fail", f.path, f.line, f.rule, f.detail))


def adds_tests(changes: Sequence[FileChange]) -> bool:
    """Whether the diff holds a test that was not there before."""
    pairing = Diff(changes).pairing
    return any(case.is_test for case in pairing.added) or any(
        len(new.checks) + len(new.data) > len(old.checks) + len(old.data)
        for old, new in pairing.pairs
    )


def _signals(diff: Diff) -> Iterator[Finding]:
    for file, signals in diff.new(lambda reading: reading.signals, lambda s: (s.rule, s.key)):
        for signal in signals:
            yield Finding(signal.rule, signal.result, file.path, signal.line, signal.detail)


def _special_cases(
    diff: Diff, unchanged_tests: Callable[[], Mapping[str, str]]
) -> Iterator[Finding]:
    new = diff.new(lambda reading: reading.choices, lambda c: (c.trigger, c.outcome))
    if new:
        examples = Examples(diff.original_cases(unchanged_tests()))
        for file, choices in new:
            yield from special_cases(file.path, file.after.choices, choices, examples)
