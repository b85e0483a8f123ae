"""Recording a decision or its refusal, with what follows from it for other tasks."""

from collections.abc import Iterator

from bifrost.base.errors import BifrostError, Blocked
from bifrost.evidence import decisions, history
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.decision import Decision, Refusal
from bifrost.work.review.loaded import Tasks
from bifrost.work.task.ids import short_id


def accepted(task: Task, decision: Decision) -> None:
    # The rivals first, or after a kill `accept --ready` would go on to land one of them too.
    for rival in _replaced_by(task):
        decisions.settle(rival, task.id, f"{short_id(task.id)} was accepted for the same plan.")
    decisions.record(task, decision)


def reopen(task: Task) -> None:
    decisions.record(task, {"decision": None, "by": "bifrost"})
    tasks = Tasks(task.spool)
    for rival in tasks.rivals(tasks.get(task.id)):
        if (last := decisions.last(rival.folder)) and last.get("settled_by") == task.id:
            decisions.record(rival.folder, {"decision": None, "by": "bifrost"})


def refused(task: Task, error: BifrostError | OSError) -> None:
    refusal: Refusal = {"reason": "failed", "error": str(error), "suggestion": ""}
    if isinstance(error, BifrostError):
        reason = error.reason or "failed"
        refusal = {"reason": reason, "error": error.message, "suggestion": error.remedy}
    if isinstance(error, Blocked) and "onto" in error.details:
        refusal["onto"] = error.details["onto"]
    history.append(task, stored.REFUSAL, refusal)


def _replaced_by(task: Task) -> Iterator[Task]:
    """Its rivals, but for a correction of it, and for one that must be undone first."""
    tasks, retries, corrections = Tasks(task.spool), {task.id}, set()
    for rival in tasks.rivals(tasks.get(task.id)):
        if (asked := rival.request).retry_of in retries:
            retries.add(rival.id)
            if asked.feedback or asked.retry_of in corrections:
                corrections.add(rival.id)
                continue
        changed = rival.evidence(stored.CHANGES)
        if asked.isolation == "worktree" or (changed and not changed["changed_files"]):
            yield rival.folder
