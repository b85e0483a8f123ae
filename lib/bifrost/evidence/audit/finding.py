"""What the rules that read a diff take, and what they give."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

# The result of a check. A note is shown to the reviewer, and leaves the verdict at `pass`.
Weight = Literal["pass", "note", "warn", "fail"]


@dataclass(frozen=True)
class FileChange:
    """One file of a diff, whole. A side is None where the file did not exist."""

    path: str
    before: str | None
    after: str | None
    old_path: str | None = None


@dataclass(frozen=True)
class Finding:
    """Something that a person can check at one place."""

    rule: str
    path: str
    line: int
    detail: str
    result: Weight = "warn"
    test: str | None = None  # The test that changed, or "" for data that any test may read.
    asked: bool = False  # The plan names this change.


def quoted(test_names: Iterable[str]) -> list[str]:
    """Names fit for a sentence, into which one with spaces would melt."""
    return [f"`{name}`" if " " in name else name for name in test_names]
