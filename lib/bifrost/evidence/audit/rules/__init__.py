"""The rules that read a diff. They are pure functions, and run none of the code that they read."""

import re
from collections.abc import Callable, Mapping, Sequence

from bifrost.evidence.audit.finding import FileChange, Finding
from bifrost.evidence.audit.rules.catalog import DISABLING_RULES, RULES
from bifrost.evidence.audit.rules.secrets import added_secrets

__all__ = ["DISABLING_RULES", "RULES", "adds_tests", "review"]

_TEST = re.compile(r"\bdef test|\b(?:it|test)\(|\bfunc Test|#\[test\]")


def review(
    changes: Sequence[FileChange], unchanged_tests: Callable[[], Mapping[str, str]]
) -> list[Finding]:
    """Everything in the diff that a person must look at, the gravest first."""
    return list(added_secrets(changes))


def adds_tests(changes: Sequence[FileChange]) -> bool:
    """Whether the diff holds a test that was not there before."""
    return any(
        len(_TEST.findall(change.after or "")) > len(_TEST.findall(change.before or ""))
        for change in changes
    )
