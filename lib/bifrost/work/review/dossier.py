"""All that is known of one task, gathered for a person to judge."""

from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import TypedDict, cast

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.evidence import placement
from bifrost.evidence.audit import auditor, reasons
from bifrost.evidence.changes import no_changes
from bifrost.evidence.placement import Placement
from bifrost.spool import stored
from bifrost.spool.layout import Document, Record, Spool, Task
from bifrost.spool.records.audit import Check, JudgedClaim, notes
from bifrost.spool.records.changes import Change, Changes, FileStats, PathChange
from bifrost.spool.records.common import Confinement
from bifrost.spool.records.run import Usage
from bifrost.spool.records.status import Attempt, PhaseStart
from bifrost.spool.records.verification import (
    BaselineComparison,
    OriginalTests,
    Triage,
    UnseenTests,
)
from bifrost.work.consult.opinion.found import ShownOpinion, opinions
from bifrost.work.review import rows, verification
from bifrost.work.review.rows import Row
from bifrost.work.review.verification import ShownRun, TestChange
from bifrost.work.task import spent, status
from bifrost.work.task.ids import short_id
from bifrost.work.task.options import Isolation
from bifrost.work.task.request import Kind

_DOUBTS = ("contradicted", "unverifiable", "confirmed")


class Asked(TypedDict):
    kind: Kind
    isolation: Isolation
    retry_of: str | None
    feedback: str | None


class OtherChange(TypedDict):
    path: str
    change: Change
    where: str


class TimedPhase(PhaseStart):
    seconds: float | None


class Dossier(Row):
    ended: bool
    request: Asked
    plan: str
    reasons: list[Check]
    notes: list[Check]
    checks: list[Check]
    claims: list[JudgedClaim]
    message: str
    files: list[FileStats]
    additions: int
    deletions: int
    diff_available: bool
    other_changes: list[OtherChange]
    runs: list[ShownRun]
    test_changes: list[TestChange]
    baseline: BaselineComparison | None
    original_tests: OriginalTests | None
    triage: Triage | None
    held_back: UnseenTests | None
    checker: UnseenTests | None
    timeline: list[TimedPhase]
    attempts: list[Attempt]
    seconds: float | None
    usage: Usage
    confinement: Confinement | None
    applied: bool
    # Files of a task in place that may be the user's work.
    not_named: list[str]
    # Commands that a person may want now, and what each does.
    next: list[tuple[str, str]]
    opinions: list[ShownOpinion]


def gather(config: Config, task_id: str) -> Dossier:
    found = Spool(config.spool_dir).read(task_id, _gather)
    rows.explain_waits(config, [found])
    return found


def _gather(task: Task) -> Dossier:
    def evidence(document: Document[Record]) -> Record | None:
        # Until the task ends, a report may belong to an attempt that is about to be put aside.
        return task.load_if_sound(document) if task.ended else None

    state, request = status.current(task), status.request_or_stand_in(task)
    audit = auditor.current(task) if task.ended else None
    checks, claims = (audit["checks"], audit["claims"]) if audit else ([], [])
    changed, verify = evidence(stored.CHANGES) or no_changes(), evidence(stored.VERIFY)
    before, after = evidence(stored.BASELINE), evidence(stored.TEST_OUTCOMES)
    plan, runtime = task.load_if_sound(stored.PLAN), task.load_if_sound(stored.RUNTIME)
    report = evidence(stored.AGENT)
    start, end = state.get("started_at"), state.get("finished_at") if task.ended else None
    placed = placement.of(task)
    found: Dossier = {
        **rows.row(task),
        "ended": task.ended,
        "request": {
            "kind": request.kind,
            "isolation": request.isolation,
            "retry_of": request.retry_of,
            "feedback": request.feedback,
        },
        "plan": plan["content"] if plan else "",
        "reasons": reasons.of(task, checks),
        "notes": notes(checks),
        "checks": checks,
        "claims": sorted(claims, key=lambda claim: _DOUBTS.index(claim["verdict"])),
        "message": report["message"] if report else "",
        "files": changed["file_stats"],
        "additions": changed["additions"],
        "deletions": changed["deletions"],
        "diff_available": changed["diff_available"],
        "other_changes": _other_changes(changed),
        "runs": verification.runs(request.verify_commands, verify, before, task.ended),
        "test_changes": verification.changes(before, after),
        "baseline": verify.get("baseline") if verify else None,
        "original_tests": verify.get("original_tests") if verify else None,
        "triage": verify.get("triage") if verify else None,
        "held_back": verify.get("held_back") if verify else None,
        "checker": verify.get("checker") if verify else None,
        "timeline": _timeline(state["phases"]),
        "attempts": state.get("attempts", []),
        "seconds": clock.seconds_between(start, end) if start else None,
        "usage": total_usage(spent.by_each(task)),
        "confinement": runtime["confinement"] if runtime else None,
        "applied": request.isolation == "worktree" and placed.state == "in",
        "not_named": changed.get("not_named", []),
        "next": [],
        "opinions": opinions(task.spool, task.id),
    }
    uncaptured = not changed["snapshots"] and task.has(stored.WORKSPACE_BEFORE.name)
    found["next"] = _next_steps(found, placed, uncaptured)
    return found


def total_usage(reports: Iterable[Mapping[str, object]]) -> Usage:
    """Tokens and cost as the agents reported them. A report need not have been checked."""
    totals: dict[str, float | None] = dict.fromkeys(Usage.__annotations__)
    for report in reports:
        for key, total in totals.items():
            if isinstance(amount := report.get(key), int | float):
                totals[key] = (total or 0) + amount
    return cast(Usage, totals)


def _other_changes(changed: Changes) -> list[OtherChange]:
    def marked(changes: Iterable[PathChange], where: str) -> list[OtherChange]:
        return [{"path": c["path"], "change": c["change"], "where": where} for c in changes]

    git = (PathChange(path=c["name"], change=c["change"]) for c in changed["git_changes"])
    return [
        *marked(changed["out_of_scope_changes"], "outside the repo"),
        *marked(changed["changes_not_in_patch"], "not in the patch"),
        *marked(git, "in git"),
        *marked(changed["unattributed_changes"], "elsewhere in the workspace, by anyone"),
    ]


def _timeline(phases: list[PhaseStart]) -> list[TimedPhase]:
    return [
        {**step, "seconds": clock.seconds_between(step["at"], later["at"]) if later else None}
        for step, later in zip_longest(phases, phases[1:])
    ]


def _next_steps(found: Dossier, placed: Placement, uncaptured: bool) -> list[tuple[str, str]]:
    name = short_id(found["task_id"])
    if not found["ended"]:
        return [(f"bifrost tail -f {name}", "follow it"), (f"bifrost cancel {name}", "stop it")]
    steps = []
    if found["files"]:
        steps.append((f"bifrost diff {name}", "read the change"))
    is_undecided = not found["decision"] and found["standing"] != "settled"
    reject = (f"bifrost reject {name}", "take it off the list")
    if found["request"]["kind"] == "check":
        return [*steps, reject] if is_undecided else steps
    in_place = found["request"]["isolation"] == "none"
    if placed.state == "interrupted":
        steps.append((f"bifrost {placed.operation} {name}", "finish what was begun"))
    elif found["files"] or (uncaptured and in_place):
        if placed.state != "out" and (in_place or placed.operation):
            steps.append((f"bifrost undo {name}", "take the change out of your folder"))
        if placed.operation == "undo" and in_place:
            steps.append((f"bifrost redo {name}", "bring back what was undone"))
        if not in_place and not found["applied"] and found["standing"] != "reject":
            steps.append((f"bifrost apply {name}", "bring the change from its worktree"))
    if is_undecided:
        if found["files"] and not found["needs_force"]:
            effect = "keep the change" if in_place else "commit the change on a new branch"
            steps.append((f"bifrost accept {name}", effect))
        steps.append(reject)
    if found["standing"] != "accept" and found["request"]["kind"] == "task":
        steps.append((f"bifrost retry {name}", "try again; the agent is told what failed"))
    return steps
