"""One task's status, summary and scorecard."""

from collections import Counter
from typing import Literal, TypedDict

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.base.text import clip, end_of
from bifrost.evidence import placement
from bifrost.spool import stored
from bifrost.spool.layout import Spool
from bifrost.spool.records.audit import Check
from bifrost.spool.records.changes import ChangedFile, OutsideChange
from bifrost.spool.records.common import Confinement, Identity, TaskStatus, Verdict, part
from bifrost.spool.records.decision import Choice
from bifrost.spool.records.result import Result
from bifrost.spool.records.run import Network, Start
from bifrost.spool.records.status import Phase, Status
from bifrost.spool.records.verification import (
    CommandRecord,
    Failure,
    ProofKind,
    UnseenTests,
    VerifyStatus,
)
from bifrost.work.queue import admission
from bifrost.work.review.loaded import LoadedTask, Tasks
from bifrost.work.task import status

_ARTIFACTS = (
    *("result.md", "result.json", "diff.patch", "git.diff", "changed-files.json", "verify.json"),
    *("verify.log", "test.log", "progress.md", "rollback_scope_violation_plan.md"),
)
_MOST_FINDINGS = 5
_MOST_FAILURES = 10
_LAST_WORDS = 2000

Acceptance = Literal["pending", "failed", "ready_for_review", "needs_review"]


class Waiting(TypedDict, total=False):
    """What only a pending task has."""

    waiting_for: str


class ShownStatus(Status, Waiting):
    pass


class Judgement(Network, total=False):
    """What only an ended task has."""

    # Once it was applied, undone or redone.
    in_folder: placement.State
    verdict: Verdict
    findings: list[str]
    notes: list[str]
    failure_reason: str | None
    confinement: Confinement | None
    proof_detail: str
    held_back: UnseenTests
    checker: UnseenTests
    base: Start | None
    # The end of the agent's last words, which are no evidence. result.json has all of them.
    agent_message: str


class Summary(Identity, Judgement, Waiting):
    summary: str
    status: TaskStatus
    phase: Phase
    last_heartbeat_at: str
    current_command: str | None
    terminal: bool
    acceptance_status: Acceptance
    decision: Choice | None
    proof: ProofKind | None
    changed_files: list[ChangedFile]
    out_of_scope_changes: list[OutsideChange]
    workspace_dirty_before: bool
    workspace_dirty_after: bool
    diff_available: bool
    diff_truncated: bool
    verify_status: Literal[VerifyStatus, "not_available"]
    verify_commands: list[CommandRecord]
    elapsed_ms: int
    test_summary: str
    # The gravest; result.json has more.
    failures: list[Failure]
    likely_cause: str | None
    warnings: list[str]
    errors: list[str]
    artifacts: dict[str, bool]
    result_available: bool
    result_json_available: bool
    verify_available: bool
    test_log_available: bool


class Scorecard(TypedDict):
    """An ended task in the few figures by which agents are compared."""

    task_id: str
    agent: str
    status: TaskStatus
    verdict: Verdict
    findings: list[str]
    tests: str
    files: int
    additions: int
    deletions: int
    elapsed_ms: int
    cost_usd: float | None


def task_status(config: Config, task_id: str) -> ShownStatus:
    state = Spool(config.spool_dir).read(task_id, status.current)
    state.pop("format", None)
    return {**state, **_waiting(config, state)}


def summary(config: Config, task_id: str) -> Summary:
    return Tasks.of(config).read(task_id, lambda task: _summary(config, task))


def _waiting(config: Config, state: Status) -> Waiting:
    if state["status"] != "pending":
        return {}
    return {"waiting_for": str(admission.waiting_for(config, state["task_id"]))}


def _summary(config: Config, task: LoadedTask) -> Summary:
    state, result, placed = task.status, task.evidence(stored.RESULT), task.placement
    triage = result["verify"].get("triage") if result else None
    artifacts = {name: task.folder.has(name) for name in _ARTIFACTS}
    headline, records = (result["summary"], result["verify_commands"]) if result else ("", [])
    headline = headline or state["error"] or f"The task is {state['status']}."
    if task.question_for_you:
        headline = f'The agent asks: "{task.question_for_you}" {headline}'
    return {
        "summary": f"{placed.sentence} {headline}" if placed.sentence else headline,
        **(Judgement(in_folder=placed.state) if placed.sentence else Judgement()),
        **part(Identity, state),
        "status": state["status"],
        "phase": state["phase"],
        "last_heartbeat_at": state["last_heartbeat_at"],
        "current_command": state["current_command"],
        "terminal": task.ended,
        "acceptance_status": _acceptance(task),
        "decision": task.choice,
        "proof": result.get("proof") if result else None,
        **_judgement(task, result),
        "changed_files": result["changed_files"] if result else [],
        "out_of_scope_changes": result["out_of_scope_changes"] if result else [],
        "workspace_dirty_before": task.ended and state.get("workspace_dirty_before", False),
        "workspace_dirty_after": task.ended and state.get("workspace_dirty_after", False),
        "diff_available": task.ended and state.get("diff_available", False),
        "diff_truncated": task.ended and state.get("diff_truncated", False),
        "verify_status": result["verify_status"] if result else "not_available",
        "verify_commands": records,
        "elapsed_ms": _elapsed_ms(task),
        "test_summary": _test_summary(records),
        "failures": _first_failures(triage["failures"]) if triage else [],
        "likely_cause": triage["likely_cause"] if triage else None,
        "warnings": result["warnings"] if result else [],
        "errors": [state["error"]] if state["error"] else [],
        "artifacts": artifacts,
        "result_available": artifacts["result.md"],
        "result_json_available": artifacts["result.json"],
        "verify_available": artifacts["verify.json"],
        "test_log_available": artifacts["test.log"],
        **_waiting(config, state),
    }


def _elapsed_ms(task: LoadedTask) -> int:
    began = task.status.get("started_at") or task.status["created_at"]
    return max(0, round(1000 * clock.seconds_between(began, task.at if task.ended else None)))


def _acceptance(task: LoadedTask) -> Acceptance:
    if task.status["status"] != "done":
        return "failed" if task.ended else "pending"
    sound = task.status.get("verify_status") == "passed" and task.verdict != "fail"
    return "ready_for_review" if sound else "needs_review"


def _judgement(task: LoadedTask, result: Result | None) -> Judgement:
    if task.verdict is None:
        return {}
    found = part(Judgement, {**result["verify"], **result} if result else {})
    if result and "proof" in result["verify"]:
        found["proof_detail"] = result["verify"]["proof"]["detail"]
    return {
        **found,
        "verdict": task.verdict,
        "findings": _shortened(task.reasons),
        "notes": _shortened(task.notes),
        "failure_reason": result["failure_reason"] if result else None,
        "confinement": result["confinement"] if result else None,
        "base": task.start,
        "agent_message": end_of(task.message, _LAST_WORDS),
    }


def _shortened(checks: list[Check]) -> list[str]:
    return [clip(check["detail"], 300) for check in checks[:_MOST_FINDINGS]]


def _first_failures(failures: list[Failure]) -> list[Failure]:
    """Of each command, so that one with many cannot push out another's only error."""
    seen: Counter[str] = Counter()
    first = []
    for failure in failures:
        seen[failure["command"]] += 1
        if seen[failure["command"]] <= _MOST_FAILURES:
            first.append(failure)
    return first


def _test_summary(records: list[CommandRecord]) -> str:
    if not records:
        return "No tests have run."
    telling = next((record for record in records if record["status"] != "passed"), records[0])
    code = telling["exit_code"]
    return f"Exit code: {code if code is not None else 'none (' + telling['status'] + ')'}"


def scorecard(task: LoadedTask) -> Scorecard:
    records = task.verify["commands"] if task.verify else []
    counts = [record["tests"] for record in records if "tests" in record]
    passed, failed = sum(t["passed"] for t in counts), sum(t["failed"] for t in counts)
    uncounted = task.verify["status"] if task.verify else "not_available"
    return {
        "task_id": task.id,
        "agent": task.agent,
        "status": task.status["status"],
        "verdict": task.verdict or "fail",
        "findings": _shortened(task.reasons),
        "tests": f"{passed} passed, {failed} failed" if counts else uncounted,
        "files": len(task.files),
        "additions": task.changes["additions"],
        "deletions": task.changes["deletions"],
        "elapsed_ms": _elapsed_ms(task),
        "cost_usd": task.usage["cost_usd"],
    }
