"""The verify commands' runs: verify.json, test-outcomes.json and baseline.json."""

from typing import Literal, NotRequired, TypedDict, get_args

from bifrost.spool.records.common import Stored

TestStatus = Literal["passed", "failed", "skipped"]
VerifyStatus = Literal["passed", "failed", "skipped"]
CommandStatus = Literal["passed", "failed", "canceled", "timed_out"]
OriginalStatus = Literal["passed", "failed", "none", "inconclusive"]
# Why commands were run, other than to verify the change. Each has a log of that name.
Purpose = Literal[
    "baseline",
    "first-run",
    "rerun",
    "base",
    "original-tests",
    "control",
    "patch-alone",
    "held-back",
    "checker-tests",
    "proof",
]
# Strongest first.
ProofKind = Literal["held_back", "checker", "red_to_green", "new_code", "none"]
TrialStatus = Literal["passed", "failed", "inconclusive"]
# Whose a failure is, gravest first. docs/audit.md explains each.
FailureKind = Literal[
    "new", "first_run", "unfixed", "unclear", "unexamined", "old", "flaky", "known", "crowded"
]
GRAVEST_FIRST: tuple[FailureKind, ...] = get_args(FailureKind)
# With only these, verification passes.
EXCUSED: frozenset[FailureKind] = frozenset(("flaky", "known", "crowded"))
# With only these, nothing speaks against the task's work.
BLAMELESS: frozenset[FailureKind] = frozenset(("old", *EXCUSED))
# The grounds of a checker's test that passes on the base.
WORKS_TODAY = "works today"


class TestCounts(TypedDict):
    runner: str
    passed: int
    failed: int
    skipped: int
    complete: bool


class TestSummary(TestCounts):
    failing: list[str]


class TestFault(TypedDict):
    message: str
    # Its failing subtests.
    parts: list[str]
    # It stands for a file or a package that did not load.
    whole_suite: bool


class TestResults(TestCounts):
    tests: dict[str, TestStatus]
    faults: NotRequired[dict[str, TestFault]]
    # It stopped at a failure, and left tests or later steps unrun.
    gave_up: NotRequired[bool]


class CommandRecord(TypedDict):
    command: str
    cwd: str
    exit_code: int | None
    stdout_tail: str
    stderr_tail: str
    started_at: str
    finished_at: str
    duration_ms: int
    status: CommandStatus
    tests: NotRequired[TestSummary]
    # The build command that failed, and so kept this one from running.
    failed_build: NotRequired[str]


class CommandOutcomes(TypedDict):
    command: str
    status: CommandStatus
    exit_code: NotRequired[int | None]
    outcomes: TestResults | None


class CachedRun(Stored):
    record: CommandRecord
    results: TestResults | None
    last_error: str


class VerifyOrder(Stored):
    """What a runner tells its verifier, beside what the task's folder holds."""

    runner_pid: int
    seconds_left: float
    # The ignored files that the agent wrote and that are still there. True if it made one.
    beside_the_patch: dict[str, bool]


class Reads(TypedDict):
    """Which of the changed source files were read."""

    watched: list[str]
    # Those for which it could not be told.
    unwatched: list[str]
    # A linter's reads do not count.
    by_command: dict[str, list[str]]


class TestOutcomes(Stored):
    commands: list[CommandOutcomes]
    reads: NotRequired[Reads]


class Baseline(Stored):
    tree: str
    cached: bool
    commands: list[CommandOutcomes]


class BaselineComparison(TypedDict):
    summary: str
    fixed: list[str]
    broke: list[str]
    failing_already: list[str]
    no_longer_run: list[str]
    cached: bool


class OriginalTests(TypedDict):
    status: OriginalStatus
    detail: str
    restored: list[str]
    removed: list[str]
    failing: list[str]


class Failure(TypedDict):
    command: str
    # None for the command's own failure. Its message is then the program's last error.
    test: str | None
    kind: FailureKind
    message: str


class Triage(TypedDict):
    summary: str
    # The gravest, if there are many.
    failures: list[Failure]
    # What fails on the base and passes now.
    fixed: list[str]
    # If it is the sandbox or a missing dependency, with the setting to change.
    likely_cause: str | None
    # The environment explains every failure that counts.
    from_the_environment: NotRequired[bool]


class Proof(TypedDict):
    kind: ProofKind
    detail: str
    # They fail on the base and pass on the change.
    tests: list[str]


class NotRun(TypedDict):
    path: str
    message: str


class Example(NotRun):
    """A failure that can be judged by itself."""

    test: str
    # The test's lines that hold its input.
    source: str
    # Its last steps and its message, on one line.
    brief: NotRequired[str]
    # The checker's sentence on what must hold, and why: the plan's words, or "works today".
    says: NotRequired[str]
    grounds: NotRequired[str]
    # It passes on the base.
    worked_before: NotRequired[bool]
    # Those with the same number seem to fail for the same cause.
    cause: NotRequired[int]
    # What the agent said when it was shown this, and whether that was to call the test wrong.
    answer: NotRequired[str]
    disputed: NotRequired[bool]


class Repaired(TypedDict):
    """What came of showing the agent some of the checker's failures."""

    status: Literal["mended", "partly_mended", "disputed", "not_mended", "undone"]
    detail: str
    # The failures that it was shown, and that pass now.
    mended: list[Example]


class UnseenTests(TypedDict):
    """Tests that the agent never saw: the held-back ones, or the checker's."""

    status: Literal[TrialStatus, "none"]
    detail: str
    files: list[str]
    # Of those that pass on the change, the ones that fail on the base, and the rest.
    proving: list[str]
    guarding: list[str]
    examples: list[Example]
    not_run: list[NotRun]
    # Whether the sandbox kept them from the agent.
    secret: bool
    # Some runners name no test that passes.
    passed: NotRequired[int]
    failing: NotRequired[list[str]]
    # The checker's that claim to work today, and fail on the base in the same way. None counts.
    mistaken: NotRequired[list[str]]
    repair: NotRequired[Repaired]


class PatchAlone(TypedDict):
    """The commands again, without what the agent wrote beside its patch."""

    status: TrialStatus
    detail: str


class Verification(Stored):
    status: VerifyStatus
    requested_commands: list[str]
    # Why it did not reach its end.
    failure_reason: NotRequired[str]
    commands: list[CommandRecord]
    baseline: NotRequired[BaselineComparison]
    original_tests: NotRequired[OriginalTests]
    # Only if something failed.
    triage: NotRequired[Triage]
    patch_alone: NotRequired[PatchAlone]
    held_back: NotRequired[UnseenTests]
    checker: NotRequired[UnseenTests]
    proof: NotRequired[Proof]


def failures_in(verify: Verification) -> list[Failure]:
    return verify["triage"]["failures"] if "triage" in verify else []


def unread_in(reads: Reads) -> list[str]:
    read = {path for paths in reads["by_command"].values() for path in paths}
    return [path for path in reads["watched"] if path not in read]


def name_of(failure: Failure) -> str:
    return failure["test"] or failure["command"]


def is_blameless(verify: Verification) -> bool:
    """Whether something failed, and none of it through the task's work."""
    kinds = {failure["kind"] for failure in failures_in(verify)}
    ended_so = "failure_reason" not in verify and not later_failure(verify)
    return bool(kinds) and kinds <= BLAMELESS and ended_so


def later_failure(verify: Verification) -> str | None:
    """What failed after the commands themselves had held, in words that an agent may be told."""
    if "patch_alone" in verify and verify["patch_alone"]["status"] == "failed":
        return verify["patch_alone"]["detail"]
    if "held_back" in verify and verify["held_back"]["status"] == "failed":
        return (
            "The change fails held-back tests of the plan, with other input than the visible ones."
        )
    return None


def log_name(purpose: Purpose) -> str:
    return f"{purpose}.log"


def files_name(purpose: Purpose) -> str:
    """Where the whole files of a set of unseen tests can be read."""
    return f"{purpose}.files.log"


def mended_in(verify: Verification | None) -> str | None:
    """A sentence on what the checker caught and the agent mended, if anything."""
    repair = verify["checker"].get("repair") if verify and "checker" in verify else None
    return repair["detail"] if repair and repair["status"] in ("mended", "partly_mended") else None


def reasons_for(example: Example) -> str:
    """What a failing test demands and why, as far as that is known."""
    grounds = example.get("grounds")
    why = f"Grounds: {grounds.rstrip('.')}." if grounds else ""
    if example.get("worked_before"):
        why = f"{why if grounds != WORKS_TODAY else ''} This worked before."
    return " ".join(f"{example.get('says', '')} {why}".split())


def answer_to(example: Example) -> str:
    verb = "disputes it" if example.get("disputed") else "said"
    return f'The agent {verb}: "{example["answer"]}"' if "answer" in example else ""


def log_heading(command: str) -> str:
    """The line with which a command's part of test.log begins."""
    return f"Command: {command}"


def no_proof(detail: str = "No test notices this change.") -> Proof:
    return {"kind": "none", "detail": detail, "tests": []}
