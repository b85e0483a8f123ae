"""Processes on POSIX: sessions, signals and, on Linux, a child subreaper."""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import IO, TypeAlias

import psutil

from bifrost.base.system.killing import STOPS_ITS_OWN, kill_until_gone
from bifrost.base.system.posix import trails
from bifrost.base.system.wakeups import HANG_UP, STOP_SIGNALS, Alarm

assert sys.platform != "win32"

Line: TypeAlias = Connection

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_FOLLOW_SECONDS = 0.1

if sys.platform == "linux":

    def _prctl(option: int, value: int) -> bool:
        return bool(ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0) == 0)

    def adopt_orphans() -> bool:
        """Become the parent of any descendant that loses its own, so that none can slip away."""
        return _prctl(_PR_SET_CHILD_SUBREAPER, 1)

    def _die_with_parent() -> None:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

else:
    # Nor is it safe there to run Python between a fork and its exec.
    _die_with_parent = None

    def adopt_orphans() -> bool:
        return False


def has_died(parent: int) -> bool:
    return os.getppid() != parent


def kill_descendants(exit_codes: dict[int, int] | None = None) -> None:
    """For a process that called `adopt_orphans` and expects nothing more of its children."""
    codes = {} if exit_codes is None else exit_codes
    kill_until_gone(lambda: _descendants() if _reap(codes) else None)


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _reap(exit_codes: dict[int, int]) -> bool:
    """Collect the children that have ended, and say whether any still lives."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            exit_codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def start_detached(
    argv: Sequence[str], keep_fds: Collection[int], stderr: int | None
) -> subprocess.Popen[bytes]:
    null = subprocess.DEVNULL
    return subprocess.Popen(
        argv,
        stdin=null,
        stdout=null,
        stderr=stderr,
        pass_fds=tuple(keep_fds),
        start_new_session=True,
    )


class Tethered:
    """A program that does not outlive us, with its output in one pipe. What it detaches may."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            argv,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Out of the reach of Ctrl-C, so that such programs end in the order that we choose.
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )

    def end(self, *, gently: bool) -> None:
        with suppress(OSError):
            os.killpg(self.process.pid, signal.SIGTERM if gently else signal.SIGKILL)


class Family:
    """A program and all that it starts. It must be the only child of this process."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        stdin: IO[bytes],
        sinks: Sequence[Callable[[bytes], None]],
        keep_fds: Collection[int],
    ) -> None:
        self._trail = trail = None if adopt_orphans() else trails.Trail()
        self._next_look = 0.0
        self._alarm = Alarm()
        # A system that shuts down signals the runner too, and the runner gives the order.
        for number in (*STOP_SIGNALS, *HANG_UP):
            signal.signal(number, lambda *_: None)
        try:
            self._program = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**env, **trail.variables} if trail else env,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(*keep_fds, trail.fd) if trail else tuple(keep_fds),
                start_new_session=True,
                preexec_fn=_die_with_parent,
            )
        except (OSError, ValueError):
            if trail:
                trail.close()
            raise
        if trail:
            trail.follow(self._program.pid)
        assert self._program.stdout and self._program.stderr
        pipes = (self._program.stdout.fileno(), self._program.stderr.fileno())
        self._sinks = dict(zip(pipes, sinks, strict=True))
        self._exit_codes: dict[int, int] = {}

    def lives(self, *, any_member: bool) -> bool:
        has_children = _reap(self._exit_codes)
        if any_member:
            return has_children or bool(self._trail and self._trail.members())
        return has_children and self._program.pid not in self._exit_codes

    def wait(self, caller: Line, timeout: float | None) -> bool:
        """Copy output until something happens. True if it is that the caller has spoken or died."""
        if self._trail:
            timeout = min(timeout or _FOLLOW_SECONDS, _FOLLOW_SECONDS)
            if time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + _FOLLOW_SECONDS
                self._trail.members()
        sources = [*self._sinks, caller.fileno(), self._alarm.fd]
        ready = select.select(sources, [], [], timeout)[0]
        self._copy(ready)
        if self._alarm.fd in ready:
            os.read(self._alarm.fd, 4096)
        return caller.fileno() in ready

    def ask_to_end(self, spared_name: str) -> None:
        members, told = self._trail.members() if self._trail else _descendants(), set()
        for process in members:
            with suppress(psutil.Error):
                if tuple(process.cmdline()[1:3]) == STOPS_ITS_OWN:
                    told.update(process.children(recursive=True))
        for process in members:
            with suppress(psutil.Error):
                if process.name() != spared_name and process not in told:
                    process.terminate()

    def kill(self) -> int:
        """Returns the program's exit code."""
        if trail := self._trail:
            # First, while they still have their parents.
            kill_until_gone(lambda: trail.members() or None)
            trail.close()
        with suppress(OSError):
            os.killpg(self._program.pid, signal.SIGKILL)
        kill_descendants(self._exit_codes)
        self._program.returncode = self._exit_codes.get(self._program.pid, -signal.SIGKILL)
        return self._program.returncode

    def drain(self) -> None:
        # Only what is there already: waiting for the end of a pipe is waiting for whoever has it.
        while self._sinks and (ready := select.select(list(self._sinks), [], [], 0)[0]):
            self._copy(ready)

    def _copy(self, ready: list[int]) -> None:
        for pipe in self._sinks.keys() & ready:
            if data := os.read(pipe, 1 << 16):
                self._sinks[pipe](data)
            else:
                del self._sinks[pipe]
