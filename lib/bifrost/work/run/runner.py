"""bifrost-run: claim one task, and see it to its end."""

import time
from contextlib import suppress
from dataclasses import replace

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.process import tree
from bifrost.process.command import Stop
from bifrost.spool import locks, reserve, signals, stalls, stored
from bifrost.spool.intake import intake
from bifrost.spool.layout import STATES, Spool, Task
from bifrost.spool.locks import Lock
from bifrost.work.queue import admission, bases, submit
from bifrost.work.run import ending, lifecycle, recovery
from bifrost.work.run.kind import KindOf
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request

_WAIT_SECONDS = 0.1
_NO_SERVER = Outcome(
    "failed",
    "not_started_by_server",
    "Only the server can start a job of this kind, and no runner of the server's has this one. "
    "Call its tool again.",
)


def run_task(config: Config, task_id: str, kind_of: KindOf) -> Task | None:
    """Run a pending task when its turn comes, or close one whose runner died.

    Returns the ended task, or None if another process has it or its repo's recipe holds it.
    """
    spool = Spool(config.spool_dir).prepare()
    tree.adopt_orphans()
    while not spool.get(task_id).ended:
        held = locks.try_lock(spool, task_id)
        if held is None:
            return None
        with held:
            # Look again: it may have moved before we had the lock.
            if ended := _take(config, spool.get(task_id), held, kind_of):
                return ended
        if admission.held_by_its_recipe(config, task_id):
            return None
        _wait_a_turn(config, spool)
    return spool.get(task_id)


def run_job(config: Config, task_id: str, lock_fd: int, kind_of: KindOf) -> Task:
    """Run a job whose lock the server handed down. The lock is kept while the job waits."""
    spool = Spool(config.spool_dir)
    tree.adopt_orphans()
    with locks.require_inherited(spool, task_id, lock_fd) as held:
        while not (ended := _take(config, spool.get(task_id), held, kind_of, from_server=True)):
            _wait_a_turn(config, spool)
    return ended


def _wait_a_turn(config: Config, spool: Spool) -> None:
    for orphan in spool.ids("running"):
        recovery.recover_elsewhere(config, orphan)
    time.sleep(_WAIT_SECONDS)


def _take(
    config: Config, task: Task, held: Lock, kind_of: KindOf, *, from_server: bool = False
) -> Task | None:
    """End the task in one way or another, or return None if it must wait."""
    if task.ended:
        locks.discard(task.spool, task.id)
        return task
    if _is_a_copy(task):
        return _set_aside(task)
    # With runtime.json it has run before, even if someone has moved it back to pending/.
    if task.state == "running" or task.has("runtime.json"):
        return recovery.recover(config, task, held)
    if objection := _objection(config, task, kind_of, from_server):
        return ending.end(config, task, objection, held)
    request, plan = Request.of(task), task.load(stored.PLAN)
    reserve.keep(task.spool)
    stalls.clear(task.spool, task.id)
    with locks.lock(task.spool, "queue"):
        if admission.Admission(config, admission.running_tasks(config)).consider(
            admission.queued_task(config, task.id)
        ):
            return None
        task = task.move("running")
    return lifecycle.see_through(kind_of(request), config, task, request, plan, held)


def _objection(config: Config, task: Task, kind_of: KindOf, from_server: bool) -> Outcome | None:
    """Why a pending task must end without running."""
    if asked := signals.strongest(task.spool, task.id):
        return outcome.stopped(Stop(asked), 0)
    try:
        request, plan = Request.of(task), task.load(stored.PLAN)
    except InvalidFile as damage:
        return Outcome("failed", "damaged", f"{damage.message} Create the task again.")
    if name := admission.failed_dependency(task.spool, request.depends_on):
        return Outcome(
            "canceled", "dependency_failed", f"It depends on {name}, which did not end as done."
        )
    if unfit := bases.refusal(task.spool, request):
        return unfit
    if request.is_job and not from_server:
        return _NO_SERVER
    try:
        request = submit.with_todays_commands(config, task, request)
        # The config may have changed since, and anyone with the spool can write a task.
        repo = kind_of(request).admit(config, request, plan)
    except BifrostError as refusal:
        return outcome.refused(refusal, "refused")
    if repo != request.repo:
        return Outcome(
            "failed",
            "repo_path_changed",
            f"{request.repo_path!r} led to {request.repo} when the task was made, and now leads "
            f"to {repo}. Create the task again.",
        )
    return None


def _is_a_copy(task: Task) -> bool:
    later = STATES[STATES.index(task.state) + 1 :]
    return any(replace(task, state=state).path.exists() for state in later)


def _set_aside(task: Task) -> Task:
    reason = f"{task.id} has already run, and this copy of it was put in {task.state}/."
    with intake(task.spool) as writer, suppress(FileNotFoundError):
        # The dot keeps the copy from passing for a task.
        writer.set_aside(task.path, f"{reason} To run it again, use retry_task.", f"{task.id}.copy")
    return task.spool.get(task.id)
