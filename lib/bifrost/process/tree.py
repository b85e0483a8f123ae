"""Finding and ending every process that a task started."""

import os
from contextlib import suppress

import psutil

from bifrost.base.system import processes
from bifrost.base.system.killing import kill_until_gone

# In the environment of each of a run's processes, for when nobody is left to be their parent.
MARKER = "BIFROST_RUN_ID"

adopt_orphans = processes.adopt_orphans
kill_descendants = processes.kill_descendants


def marked(run_id: str) -> list[psutil.Process]:
    return [process for process in psutil.process_iter() if _is_marked(process, run_id)]


def kill_marked(run_id: str) -> None:
    kill_until_gone(lambda: marked(run_id) or None)


def _is_marked(process: psutil.Process, run_id: str) -> bool:
    with suppress(psutil.Error, OSError):
        return process.pid != os.getpid() and process.environ().get(MARKER) == run_id
    return False
