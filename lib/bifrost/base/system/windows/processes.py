"""Processes on Windows: job objects, inherited handles, and Ctrl-Break in place of SIGTERM."""

import _winapi
import msvcrt
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from multiprocessing import connection
from typing import IO, TypeAlias

from bifrost.base.system.windows import api, job, programs

assert sys.platform == "win32"

Line: TypeAlias = connection.PipeConnection

# An anonymous pipe cannot be waited for, so it is polled, and has room for a pause's output.
_POLL_SECONDS = 0.01
_PIPE_BYTES = 1 << 20


def adopt_orphans() -> None:
    """A job holds them already."""


def kill_descendants() -> None:
    """Each is in the job of a keeper, which ends it when its caller or the keeper itself dies."""


def has_died(parent: int) -> bool:
    try:
        return _winapi.WaitForSingleObject(_watched(parent), 0) != _winapi.WAIT_TIMEOUT
    except OSError:
        return True


@cache
def _watched(pid: int) -> int:
    """While this handle is open, no other process can be given that id."""
    return _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)


def start_detached(
    argv: Sequence[str], keep_fds: Collection[int], stderr: int | None
) -> subprocess.Popen[bytes]:
    program, line = programs.command_line(argv, None, os.environ)
    for handle in keep_fds:
        os.set_handle_inheritable(handle, True)

    def start(flags: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            line,
            executable=program,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": list(keep_fds)}),
            # A hidden console of its own: with none, each program that it ran would open a window.
            creationflags=flags | subprocess.CREATE_NO_WINDOW,
        )

    try:
        # An MCP client may keep its server in a job, which it kills on leaving.
        return start(subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:
        return start(0)


class Tethered:
    """A program that does not outlive us, with its output in one pipe. What it detaches may."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self._job = job.JobObject(may_leave=True)
        streams = (subprocess.DEVNULL, subprocess.PIPE, subprocess.STDOUT)
        self.process = self._job.start(argv, None, env, *streams)

    def end(self, *, gently: bool) -> None:
        if not (gently and self.process.poll() is None and api.send_ctrl_break(self.process.pid)):
            self._job.kill()


class Family:
    """A program and all that it starts."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        stdin: IO[bytes],
        sinks: Sequence[Callable[[bytes], None]],
        keep_fds: Collection[int],
    ) -> None:
        assert not keep_fds, "Only a sandbox needs any."
        # We share the program's console, and so whatever it sends to all who are there.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        self._job = job.JobObject(may_leave=False)
        pipes = [_winapi.CreatePipe(None, _PIPE_BYTES) for _ in sinks]
        self._sinks = {ours: sink for (ours, _), sink in zip(pipes, sinks, strict=True)}
        with ExitStack() as stack:
            ends = [msvcrt.open_osfhandle(theirs, 0) for _, theirs in pipes]
            for end in ends:
                stack.callback(os.close, end)
            self._program = self._job.start(argv, cwd, env, stdin, *ends)

    def lives(self, *, any_member: bool) -> bool:
        return not self._job.is_empty() if any_member else self._program.poll() is None

    def wait(self, caller: Line, timeout: float | None) -> bool:
        try:
            return caller.poll(0 if self._copy() else _POLL_SECONDS)
        except BrokenPipeError:
            return True

    def ask_to_end(self, spared_name: str) -> None:
        # To a group whose leader has gone, Windows would send it to the whole console.
        if self._program.poll() is None:
            api.send_ctrl_break(self._program.pid)

    def kill(self) -> int:
        self._job.kill()
        code = self._program.poll()
        return job.KILLED if code is None else code

    def drain(self) -> None:
        while self._copy():
            pass

    def _copy(self) -> bool:
        copied = False
        for pipe, sink in list(self._sinks.items()):
            try:
                waiting = _winapi.PeekNamedPipe(pipe)[0]
            except BrokenPipeError:
                del self._sinks[pipe]
                continue
            if isinstance(waiting, int) and waiting:
                sink(_winapi.ReadFile(pipe, waiting)[0])
                copied = True
        return copied
