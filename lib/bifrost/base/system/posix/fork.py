"""A child that starts as a copy of us, but with none of our handlers and descriptors."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from setproctitle import setproctitle

from bifrost.base.errors import report_bug
from bifrost.base.system.files import open_for_appending

assert sys.platform == "linux"

CRASHED = 70


def fork(
    main: Callable[[], int], title: str, keep_fds: Collection[int], errors: Path | None
) -> "Forked | None":
    """None if there are threads, whose locks a copy would inherit held."""
    if threading.active_count() > 1:
        return None
    sys.stdout.flush()
    sys.stderr.flush()
    # Held back until the child has dropped our handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if (pid := os.fork()) == 0:
            _become(main, title, keep_fds, errors)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return Forked(pid)


def _become(
    main: Callable[[], int], title: str, keep_fds: Collection[int], errors: Path | None
) -> NoReturn:
    status = CRASHED
    try:
        gc.freeze()  # The parent's garbage must not close descriptors that we reuse.
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        _reset_descriptors(keep_fds, errors)
        # Otherwise `pkill -f bifrost-watch` would end the tasks with the watcher.
        setproctitle(title)
        status = main()
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else 1
    except BaseException as error:
        report_bug(error)
    finally:
        os._exit(status)


def _reset_descriptors(keep_fds: Collection[int], errors: Path | None) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    if errors:
        os.dup2(open_for_appending(errors), 2)
    # Listed, since the limit on descriptors may be as large as 2**63 - 1.
    for descriptor in {*map(int, os.listdir("/dev/fd"))} - {0, 1, 2, *keep_fds}:
        with suppress(OSError):
            os.close(descriptor)


class Forked:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None

    def poll(self) -> int | None:
        return self._collect(os.WNOHANG)

    def wait(self) -> int:
        status = self._collect(0)
        assert status is not None
        return status

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self._pid, signal.SIGKILL)

    def _collect(self, flags: int) -> int | None:
        if self._status is None:
            try:
                pid, status = os.waitpid(self._pid, flags)
            except ChildProcessError:  # Collected by a wait that was cut short as it returned.
                pid, status = self._pid, signal.SIGKILL
            if pid:
                self._status = os.waitstatus_to_exitcode(status)
        return self._status
