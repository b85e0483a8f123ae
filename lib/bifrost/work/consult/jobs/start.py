"""Starting a job with no watcher.

A job passes gates that only the server can check. So the server takes the job's lock before the
job appears in pending/, and hands it to the runner. Any other runner finds the lock held, or else
has found a job that no server vouches for, and fails it.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.process.spawn import disown
from bifrost.spool import locks
from bifrost.spool.intake import intake
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.status import Status
from bifrost.work.queue import submit
from bifrost.work.queue.runners import Runner
from bifrost.work.task import frozen, plans
from bifrost.work.task.request import Request

POLL_SECONDS = 0.02


def start(
    config: Config,
    request: Request,
    name: str,
    text: str,
    earlier: Callable[[], str | None],
    *,
    differs_from_its_file: bool = False,
) -> str:
    """Queue a job whose id ends in `name`, start its runner, and return the id.

    `earlier` is asked while no other job can start. It may refuse, or name a job that will do.
    """
    spool = Spool(config.spool_dir)
    with ExitStack() as stack:
        held: list[int] = []

        def reserve(task_id: str) -> None:
            # The launch lock tells a watcher to leave the job alone.
            for lock in (task_id, locks.launch_name(task_id)):
                held.append(stack.enter_context(locks.lock(spool, lock)).fd)

        with intake(spool) as writer:
            if found := earlier():
                return found
            plan = plans.new_plan(config, writer, name, text)
            plan["title"] = request.title
            request = replace(request, plan_id=plan["plan_id"])
            task_id = submit.enqueue(writer, request, plan, reserve=reserve).task_id
        if differs_from_its_file:
            frozen.freeze(config, spool.get(task_id))
        args = [task_id, *frozen.arguments(config, task_id), "--lock-fd", str(held[0])]
        disown("run", args, keep_fds=held, errors=spool.error_log)
    return task_id


def is_abandoned(task: Task) -> bool:
    return not task.ended and not locks.is_held(task.spool, task.id) and task.path.is_dir()


def close_if_abandoned(config: Config, task_id: str) -> None:
    """Have a new runner end a job whose own runner is gone."""
    spool = Spool(config.spool_dir)
    if is_abandoned(spool.get(task_id)):
        (runner := Runner(config, task_id)).wait()
        if is_abandoned(spool.get(task_id)):
            raise BifrostError(
                f"The runner of {task_id} is gone, and a new one could not close the job.",
                f"It {runner.failure}. For more, see {spool.error_log}.",
            )


def waiting(config: Config, task_id: str, seconds: float) -> Iterator[float]:
    """Yields the time waited so far, until the job has ended or `seconds` have passed."""
    spool, began = Spool(config.spool_dir), time.monotonic()
    while not spool.get(task_id).ended and (waited := time.monotonic() - began) < seconds:
        yield waited
        close_if_abandoned(config, task_id)
        time.sleep(POLL_SECONDS)


def error_of(status: Status) -> str | None:
    """An interrupted task's own error sends the reader to retry_task, which refuses jobs."""
    if status.get("failure_reason") == "interrupted":
        return "The job was interrupted: its runner was stopped. Ask again if you want it run."
    return status["error"]
