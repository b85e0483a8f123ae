"""Recording a decision or its refusal, with what follows from it for other tasks."""

from collections.abc import Iterator, Sequence

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import listed
from bifrost.evidence import decisions, history
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.decision import Decision, Landing, Refusal, Tested
from bifrost.work.queue import users_work
from bifrost.work.review.deciding import commits
from bifrost.work.review.deciding.commits import Made
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.loaded import Tasks
from bifrost.work.task.ids import short_id


def accepted(task: Task, decision: Decision) -> None:
    # The rivals first, or after a kill `accept --ready` would go on to land one of them too.
    for rival in _replaced_by(task):
        decisions.settle(rival, task.id, f"{short_id(task.id)} was accepted for the same plan.")
    decisions.record(task, decision)


def landed(
    repo: UsersRepo,
    asked: Decision,
    name: str,
    old: str | None,
    made: Sequence[Made],
    tested: Tested,
    notes: list[str],
) -> Decision:
    """The accepted task comes last, so that after a kill it is still there to be accepted."""
    for each in made:
        task, is_last = each.step.recorded.task, each is made[-1]
        earlier, is_new = decisions.of(task), each.commit != each.parent
        landed = earlier.get("landing") if earlier and not is_new else None
        if earlier and landed and (not is_last or landed["branch"] == name):
            decision = earlier
            continue
        assert each.commit
        own = each.commit if is_new else commits.commit_of(repo, each.step, each.commit)
        place = Landing(branch=name, commit=own or each.commit, previous=old, tested=tested)
        if not own:
            place["was_there"] = True
        decision = {**asked, "landing": place, "notes": [*each.step.notes, *notes]}
        if not is_last:
            decision["accepted_with"] = made[-1].step.recorded.task.id
        else:
            below = [short_id(m.step.recorded.task.id) for m in made[:-1] if m.commit != m.parent]
            if below:
                brought = f"It brought the tasks beneath it, as a commit each: {listed(below)}."
                decision["notes"].append(brought)
            decision["notes"] += _left_in_worktrees(made)
        accepted(task, decision)
    return decision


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


def _left_in_worktrees(made: Sequence[Made]) -> Iterator[str]:
    for each in made:
        for folder, names in users_work.of(each.step.recorded.task).items():
            yield f"Your own work is not in the commit, and stays in {folder}: {listed(names)}."
