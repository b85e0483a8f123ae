"""Notes that a watcher or a runner died and left its work undone, with the cause.

They are written by whoever waited for the process, since it may have run none of its own code.
"""

import os
from contextlib import suppress
from pathlib import Path

from bifrost.base.files import read_small, write_text
from bifrost.spool import locks
from bifrost.spool.layout import Spool, Task

# The name of the watcher's lock, and of its note.
WATCHER = "watcher"


def path(spool: Spool, name: str) -> Path:
    return spool.root / "signals" / f"{name}.died"


def note(spool: Spool, task_id: str, fate: str) -> None:
    with suppress(OSError):  # On a full disk, the watcher's own complaint must do.
        write_text(path(spool, task_id), fate)


def fate(spool: Spool, name: str) -> str:
    return read_small(path(spool, name)).decode(errors="replace")


def clear(spool: Spool, name: str) -> None:
    path(spool, name).unlink(missing_ok=True)


def of(task: Task) -> str | None:
    """Why nothing is working on a task that has not ended, if a death is the cause."""
    for name, who in ((task.id, "Its runner"), (WATCHER, "The watcher")):
        if name == WATCHER and task.state != "pending":
            break
        with suppress(OSError):
            # A watcher that died before the task came says nothing of the next one.
            if os.path.getmtime(path(task.spool, name)) < os.path.getmtime(task.path / "task.json"):
                continue
            if (how := fate(task.spool, name)) and not locks.is_held(task.spool, name):
                return f"{who} {how}. For more, see {task.spool.error_log}."
    return None


def current(spool: Spool) -> dict[str, str]:
    """Each cause that holds up tasks now, with the first task that it holds up."""
    if not any(spool.root.glob("signals/*.died")):
        return {}
    tasks = reversed(spool.tasks("pending", "running"))
    return {why: task.id for task in tasks if (why := of(task))}
