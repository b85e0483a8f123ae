"""Figures and states in a person's words."""

from collections.abc import Sequence

from bifrost.base import clock
from bifrost.base.text import clip, counted
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.history import Left, WhyLeft
from bifrost.spool.records.verification import BLAMELESS, ProofKind, TestCounts
from bifrost.spool.records.verification import answer_to as answer_to
from bifrost.spool.records.verification import reasons_for as reasons_for

# In the order in which a person should attend to them.
STANDINGS = {
    "reject": "Do not accept",
    "look": "Needs a look",
    "accept": "Ready to accept",
    "running": "Running",
    "waiting": "Waiting",
    "canceled": "Canceled",
    "settled": "Nothing to accept",
}
PROOFS: dict[ProofKind | None, str] = {
    "held_back": "Proof: held-back tests.",
    "checker": "Proof: the checker's tests.",
    "red_to_green": "Proof: a test went from red to green.",
    "new_code": "Proof: only tests of new code, which cannot run on the base.",
    "none": "No test notices this change.",
}
UNCONFINED = "No sandbox: the agent had all your rights, and could have forged this evidence."
# The standing whose colour each state of a Herdr pane takes.
PANE_STANDINGS = {"blocked": "look", "done": "accept", "working": "running"}
_PHASES = {
    "executing_agent": "agent at work",
    "running_tests": "running the tests",
    "collecting_artifacts": "collecting the evidence",
    "failed_verification": "failed its tests",
    "failed_scope_violation": "wrote outside its repo",
}
_CLAIMS = {
    "work_done": "did the work",
    "file_changed": "changed a file",
    "tests_added": "added tests",
    "tests_pass": "the tests pass",
}
_FAILURES = {
    "first_run": "fails on a first run",
    "unfixed": "not fixed",
    "unclear": "old or new",
    "unexamined": "failed",
    "crowded": "port was taken",
}
_LEFT: dict[WhyLeft, str] = {
    "changed": "changed again since the task",
    "unwritable": "it cannot be written: {detail}",
    "not_named": "the agent did not name it, so it may be yours",
    "only_copy": "it may be all that is left of {detail}",
    "absent": "the undo did not take it out",
    "not_stored": "Bifrost keeps no copy of it",
    "in_git": "Bifrost never writes in .git",
    "not_recorded": "{detail} stays, since its changes were not recorded",
    "committed": "it is committed on {detail}",
    "staged": "its change is still staged in git",
    "landed": "{detail}",
}


def left(each: Left) -> str:
    """Why an apply, an undo or a redo did not write a file."""
    return _LEFT[each["reason"]].format(detail=each.get("detail"))


def blame(kind: str) -> str:
    """The verdict whose colour a kind of failure takes."""
    return "warn" if kind in BLAMELESS else "fail"


def failure(kind: str) -> str:
    return _FAILURES.get(kind, kind)


def claim(kind: str) -> str:
    return _CLAIMS.get(kind, kind)


def labels(tasks: Sequence[tuple[str, str]]) -> list[str]:
    """What tells tasks apart, given each one's agent and title."""
    if len({title for _, title in tasks}) == 1:
        return [agent for agent, _ in tasks]
    return [f"{clip(' '.join(title.split()), 30)} ({agent})" for agent, title in tasks]


def phase(name: str) -> str:
    return _PHASES.get(name, name)


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{max(seconds, 0):.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def age(at: str) -> str:
    seconds = clock.seconds_between(at)
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def cost(dollars: float | None) -> str:
    if dollars is None:
        return "-"
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def number(count: int | None) -> str:
    return "-" if count is None else f"{count:,}"


def tests(counts: TestCounts) -> str:
    kinds = {"passed": counts["passed"], "failed": counts["failed"], "skipped": counts["skipped"]}
    return ", ".join(f"{count} {kind}" for kind, count in kinds.items() if count) or "no test ran"


def size(changed: Changes) -> str:
    files = counted(len(changed["changed_files"]), "file")
    return f"{files}, +{changed['additions']} -{changed['deletions']}"
