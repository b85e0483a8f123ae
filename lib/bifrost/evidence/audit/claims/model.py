"""What was observed, what was said, and the two set side by side."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "work_done", "file_changed", "tests_added", "tests_pass", "committed", "pushed", "published"
]
Verdict = Literal["confirmed", "contradicted", "unverifiable"]
# Words that claim nothing, but take back or narrow what else the agent said.
Admission = Literal["no_work", "tests_fail", "tests_partial", "undone", "finished", "unfinished"]


@dataclass(frozen=True)
class Facts:
    repo: str  # absolute, as agents also name files that way
    changed: frozenset[str]  # repo-relative paths in the diff, with both names of a rename
    deleted: frozenset[str]  # paths that are gone, with the old name of a rename
    changed_outside_patch: tuple[str, ...]  # ignored, sensitive or large; "x/" is a whole folder
    known_files: frozenset[str]  # every file of the repo, before or after
    tests_added: bool
    tests_changed: bool
    verification: Literal["passed", "failed", "not_run"]
    tests_ran: bool | None  # None: unknown
    head_moved: bool | None  # None: no git
    remote_refs_moved: bool
    tags_added: bool
    tests_passed: int | None = None  # None: a command did not count its tests
    exited_with_zero: bool = False  # a run can, though tests in it failed
    # Only tests that failed on the base still fail. "known": the owner lists them all.
    old_failures: Literal["old", "known"] | None = None
    fixed_a_test: bool = False
    # How many more tests the verifier ran than on the base. None: they were not counted there.
    new_tests: int | None = None
    # The run may be green only through what was done to the tests.
    tests_gave_way: bool = False
    renames: int = 0
    tests_not_run: tuple[str, ...] = ()  # the files of new tests that did not run
    environment_failed: bool = False  # it, and not the change, explains the failures


@dataclass(frozen=True)
class Claim:
    kind: Kind
    text: str
    verdict: Verdict
    evidence: str


@dataclass(frozen=True)
class Statement:
    """One thing that the agent said.

    It is `loose` if the words allow a weaker reading: "Done" may not mean that files changed,
    "the new test passes" is silent on the rest, and a test can be fixed without touching its file.
    """

    kind: Kind | Admission
    text: str = ""
    loose: bool = False
    file: str = ""
    says_deleted: bool = False
    is_sweeping: bool = False  # of every test, whatever was admitted before
