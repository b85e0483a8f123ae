"""The opinions that a task has had. Each is a task of its own, with its own seal."""

from contextlib import suppress
from typing import Final, TypedDict

from bifrost.base.errors import BifrostError
from bifrost.evidence import seal
from bifrost.spool import stored
from bifrost.spool.layout import STATES, Spool, Task
from bifrost.spool.records.common import TaskStatus
from bifrost.work.consult.jobs import start
from bifrost.work.task import status
from bifrost.work.task.ids import short_id
from bifrost.work.task.request import Request

KIND: Final = "opinion"
_ABOUT = "opinion_on_"


class ShownOpinion(TypedDict):
    task_id: str
    reviewer: str
    adversarial: bool
    status: TaskStatus
    findings: str | None
    error: str | None


def name_for(task_id: str) -> str:
    """How an opinion's id ends, so that finding one reads no other task."""
    return f"{_ABOUT}{short_id(task_id)[:40]}"


def opinions(spool: Spool, task_id: str) -> list[ShownOpinion]:
    """Newest first."""
    ending = name_for(task_id)
    names = {name for state in STATES for name in spool.ids(state) if name.endswith(ending)}
    found = []
    for name in sorted(names, reverse=True):
        with suppress(BifrostError):  # Pruned meanwhile, or damaged.
            request = spool.read(name, Request.of)
            if request.kind == KIND and request.job["of"] == task_id:
                found.append(spool.read(name, shown))
    return found


def shown(task: Task) -> ShownOpinion:
    request, state = Request.of(task), status.current(task)
    broken = seal.problems(task) if task.ended else []
    error = f"Its seal is broken. {broken[0]}" if broken else start.error_of(state)
    sound = task.state == "done" and not broken
    return {
        "task_id": task.id,
        "reviewer": request.agent,
        "adversarial": request.job["adversarial"],
        "status": state["status"],
        "findings": task.load(stored.AGENT)["message"] if sound else None,
        "error": error if task.ended else None,
    }
