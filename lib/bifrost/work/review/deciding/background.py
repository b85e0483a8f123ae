"""Decisions for the tools and the page, in a process of their own, since tests can take long."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypedDict

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import write_text
from bifrost.evidence import decisions
from bifrost.process.spawn import disown
from bifrost.spool import locks
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.decision import Choice, Decider, Decision, Refusal
from bifrost.work.review.deciding import accept, outcome, reject, turn

_STOPPED: Refusal = {
    "reason": "interrupted",
    "error": "It was stopped before it had finished.",
    "suggestion": "Ask again.",
}


class Order(TypedDict, total=False):
    """The options of an accept, or the reason for a rejection."""

    branch: str | None
    into: str | None
    force: bool
    pr: bool
    agreed: bool
    reason: str | None


class Progress(TypedDict):
    # What it is doing. None when nothing is under way.
    step: str | None
    decision: Decision | None
    # Of the latest try, if that changed nothing.
    refusal: Refusal | None


def start(config: Config, task_id: str, choice: Choice, by: Decider, order: Order) -> None:
    """Does nothing if the task is being decided already."""
    task = turn.decidable(config, task_id)
    if (held := locks.try_lock(task.spool, locks.deciding_name(task.id))) is None:
        return
    with held:
        write_text(_step_file(task), "Waiting for its turn")
        words = [task.id, str(config.path), json.dumps([choice, by, order])]
        disown("decide", words, keep_fds=[held.fd], errors=task.spool.error_log)


def progress(config: Config, task_id: str) -> Progress:
    task = Spool(config.spool_dir).get(task_id)
    is_running = locks.is_held(task.spool, locks.deciding_name(task.id))
    step = None
    with suppress(FileNotFoundError):
        step = _step_file(task).read_text(errors="replace")
    if is_running:
        return {"step": step or "Finishing", "decision": decisions.of(task), "refusal": None}
    decision, refusal = decisions.of(task), decisions.refusal(task)
    was_stopped = step is not None and decision is None
    return {"step": None, "decision": decision, "refusal": _STOPPED if was_stopped else refusal}


def carry_out(config: Config, task_id: str, words: str) -> None:
    """In the process that `start` began."""
    task, (choice, by, order) = Spool(config.spool_dir).get(task_id), json.loads(words)
    try:
        if choice == "accepted":
            say = partial(write_text, _step_file(task))
            accept.accept(config, task_id, accept.Options(by, **order), say)
        else:
            reject.reject(config, task_id, by, **order)
    except (BifrostError, OSError) as error:
        outcome.refused(task, error)
    _step_file(task).unlink(missing_ok=True)


def _step_file(task: Task) -> Path:
    return task.spool.root / "tmp" / f"deciding-{task.id}"
