"""A task in one line: where it stands, and why."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import TypedDict

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.base.text import counted
from bifrost.evidence import decisions
from bifrost.spool import stored
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.common import TaskStatus, Verdict
from bifrost.spool.records.decision import Choice
from bifrost.spool.records.status import Status
from bifrost.spool.records.verification import ProofKind
from bifrost.work.review import readiness, whereabouts, words
from bifrost.work.review.loaded import Tasks
from bifrost.work.review.readiness import Consent
from bifrost.work.review.whereabouts import Where
from bifrost.work.task.ids import short_id

# To explain a wait, every task ahead must be read.
_EXPLAINED_WAITS = 20


class Size(TypedDict):
    files: int
    additions: int
    deletions: int


class Row(TypedDict):
    task_id: str
    title: str
    agent: str
    repo_path: str
    status: TaskStatus
    verdict: Verdict | None
    proof: ProofKind | None
    proof_detail: str | None
    standing: str
    why: str
    # How many more reasons there are.
    more: int
    # What keeps it from landing, besides the audit's reasons.
    caveats: list[str]
    # Why a person can accept it only by force.
    needs_force: list[str]
    # The tests' counts, if `why` has nothing else to say but the size.
    tests: str | None
    size: Size | None
    where: Where | None
    # The folder may hold only a part of the change, and `why` says which.
    partly_written: bool
    # False once its evidence was altered.
    is_sound: bool
    decision: Choice | None
    # The decision as a sentence.
    decided: str | None
    at: str


def row(folder: Task) -> Row:
    """The seal is checked now, so that a list never vouches for altered evidence."""
    task = Tasks(folder.spool).get(folder.id)
    state, found, stands = task.status, task.reasons, readiness.standing(task)
    obstacles = readiness.shown(task)
    why = obstacles[0].why if obstacles and not obstacles[0].is_the_verdict else None
    changed = task.evidence(stored.CHANGES)
    tests = _tests(folder) if changed and not found and not why else None
    if changed and tests:
        why = f"{words.size(changed)}. {tests}"
    is_all_said = stands == "settled" or (task.is_sound and state["status"] == "canceled")
    decision, shown = task.decision, task.proof
    return {
        "title": state["title"],
        "agent": state["agent"],
        "repo_path": state["repo_path"],
        "status": state["status"],
        "task_id": task.id,
        "verdict": task.verdict,
        "proof": shown["kind"] if shown else None,
        "proof_detail": shown["detail"] if shown else None,
        "standing": stands,
        "why": why or (found[0]["detail"] if found else _capitalised(doing(state))),
        "more": 0 if is_all_said else len(found if why else found[1:]),
        "caveats": [each.why for each in obstacles if not each.is_the_verdict],
        "needs_force": readiness.objections(task, Consent.BY_A_PERSON) if task.ended else [],
        "tests": tests,
        "size": _size(changed) if changed and changed["changed_files"] else None,
        "where": whereabouts.of(folder, changed, decision) if task.ended else None,
        "partly_written": task.placement.is_unsettled,
        "is_sound": task.is_sound,
        "decision": task.choice,
        "decided": decisions.sentence(decision) if decision else None,
        "at": state.get("finished_at") or state.get("started_at") or state["created_at"],
    }


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _size(changed: Changes) -> Size:
    files = len(changed["changed_files"])
    return {"files": files, "additions": changed["additions"], "deletions": changed["deletions"]}


def _tests(task: Task) -> str:
    verify = task.load(stored.VERIFY)
    counts = [words.tests(run["tests"]) for run in verify["commands"] if "tests" in run]
    return f"Tests: {'; '.join(counts) or verify['status']}."


def is_left_in_the_folder(row: Row) -> bool:
    """Whether a change that is not to be kept, or not yet, is among the user's files."""
    is_wanted = row["decision"] == "accepted" if row["decision"] else row["standing"] == "accept"
    return bool(row["where"] and row["where"]["place"] == "folder" and not is_wanted)


def doing(state: Status) -> str:
    if state.get("cancel_requested"):
        return "being stopped"
    command = state["phase"] != "executing_agent" and state["current_command"]
    return words.phase(state["phase"]) + (f": {command}" if command else "")


def explain_waits(config: Config, rows: Sequence[Row]) -> None:
    """Have each pending task's row say what it waits for."""
    if waiting := [row for row in rows if row["status"] == "pending"]:
        line = Spool(config.spool_dir).ids("pending")
        for row in waiting:
            row["why"] = why_waiting(config, row["task_id"], line)


def why_waiting(config: Config, task_id: str, line: list[str]) -> str:
    # Imported late: most lists hold no pending task.
    from bifrost.work.queue import admission

    if (ahead := bisect_left(line, task_id)) >= _EXPLAINED_WAITS:
        return f"Waits its turn, behind {counted(ahead, 'task')}."
    wait = admission.waiting_for(config, task_id)
    task = f"task {short_id(wait.task_id)}, " if wait.task_id else ""
    return f"Waits for {task}{wait.words}."


def age(row: Row) -> str:
    return words.age(clock.seconds_between(row["at"]))
