"""One decision at a time in each repo, so that two cannot build on the same tip."""

from bifrost.base.config import Config
from bifrost.base.errors import Blocked
from bifrost.base.files import name_for
from bifrost.spool import locks
from bifrost.spool.layout import Spool, Task
from bifrost.work.agents.nesting import enclosing_task
from bifrost.work.task import status
from bifrost.work.task.ids import short_id


def decidable(config: Config, task_id: str) -> Task:
    task = Spool(config.spool_dir).get(task_id)
    if not task.ended:
        raise Blocked(
            "task_not_ended",
            f"{short_id(task.id)} is still {task.state}.",
            "Wait for it, or cancel it.",
        )
    if enclosing_task():
        raise Blocked("nested_task", "A task may not accept or reject another.", "Leave it.")
    return task


def take(task: Task) -> locks.Lock:
    return locks.lock(task.spool, f"deciding-{name_for(status.request_or_stand_in(task).repo)}")
