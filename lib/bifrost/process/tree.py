"""Finding and ending every process that a task started."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from bifrost.process import bubblewrap

# In the environment of each of a run's processes, for when nobody is left to be their parent.
MARKER = "BIFROST_RUN_ID"

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
# Only a process of another user, or one stuck in the kernel, outlasts SIGKILL.
_PATIENCE_SECONDS = 5


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def adopt_orphans() -> None:
    """Become the parent of any descendant that loses its own, so that none can slip away."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def reap(exit_codes: dict[int, int]) -> bool:
    """Collect the children that have ended, and say whether any still lives."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            exit_codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def terminate_descendants() -> None:
    # A sandbox that ended would kill what is in it, and so cut the grace period short.
    _send((p for p in _descendants() if not _is_sandbox(p)), signal.SIGTERM)


def kill_descendants(exit_codes: dict[int, int] | None = None) -> None:
    """For a process that called `adopt_orphans` and expects nothing more of its children."""
    codes = {} if exit_codes is None else exit_codes
    _kill_until_gone(lambda: _descendants() if reap(codes) else None)


def kill_marked(run_id: str) -> None:
    _kill_until_gone(lambda: [p for p in psutil.process_iter() if _is_marked(p, run_id)] or None)


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _is_sandbox(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.name() == bubblewrap.PROGRAM
    return False


def _is_marked(process: psutil.Process, run_id: str) -> bool:
    with suppress(psutil.Error, OSError):
        return process.pid != os.getpid() and process.environ().get(MARKER) == run_id
    return False


def _kill_until_gone(survivors: Callable[[], list[psutil.Process] | None]) -> None:
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while (found := survivors()) is not None and time.monotonic() < give_up:
        _send(found, signal.SIGKILL)
        time.sleep(0.002)


def _send(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
