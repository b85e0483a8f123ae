"""Starting another of Bifrost's own scripts. Nothing passes but the arguments."""

import gc
import importlib
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NoReturn, Protocol

from setproctitle import setproctitle

_MODULES = {
    "mcp": "bifrost.cli.mcp",
    "watch": "bifrost.cli.watch",
    "run": "bifrost.cli.run",
    "verify": "bifrost.cli.verify",
    "audit": "bifrost.cli.audit",
    "notify": "bifrost.work.notify",
    "keeper": "bifrost.process.keeper",
}
CRASHED = 70


class Child(Protocol):
    def poll(self) -> int | None: ...
    def wait(self) -> int: ...


def command_line(script: str) -> list[str]:
    """The script as another program would start it, whatever its folder and PATH."""
    # -P keeps a module in the current folder, which may be the agent's, from shadowing ours.
    return [sys.executable, "-P", "-m", _MODULES[script]]


def installed_command(script: str) -> list[str]:
    """The script as a person would start it."""
    console_script = Path(sys.executable).with_name(f"bifrost-{script}")
    return [str(console_script)] if console_script.exists() else command_line(script)


def preload(*scripts: str) -> None:
    """Import scripts once, so that each fork starts warm."""
    for script in scripts:
        importlib.import_module(_MODULES[script])


def spawn(
    script: str, args: Sequence[str], *, keep_fds: Collection[int] = (), errors: Path | None = None
) -> Child:
    """Start a script in a session of its own, so that it outlives us and our terminal.

    A fork takes a thirtieth of the time of a new interpreter, but is safe only without threads.
    """
    if threading.active_count() > 1:
        return start([*command_line(script), *args], keep_fds=keep_fds, errors=errors)
    sys.stdout.flush()
    sys.stderr.flush()
    # Held back until the child has dropped our handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if (pid := os.fork()) == 0:
            _become(script, args, keep_fds, errors)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return _Forked(pid)


def start(
    argv: Sequence[str], *, keep_fds: Collection[int] = (), errors: Path | None
) -> subprocess.Popen[bytes]:
    """Start a program that is trusted to end by itself, detached like a script."""
    log = _open_log(errors) if errors else None
    try:
        return subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            pass_fds=tuple(keep_fds),
            start_new_session=True,
        )
    finally:
        if log is not None:
            os.close(log)


def _open_log(path: Path) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def _become(
    script: str, args: Sequence[str], keep_fds: Collection[int], errors: Path | None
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
        setproctitle(" ".join([f"bifrost-{script}", *args]))
        status = importlib.import_module(_MODULES[script]).main(list(args))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _reset_descriptors(keep_fds: Collection[int], errors: Path | None) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    if errors:
        os.dup2(_open_log(errors), 2)
    first = 3
    for kept in (*sorted(keep_fds), os.sysconf("SC_OPEN_MAX")):
        os.closerange(first, kept)
        first = kept + 1


class _Forked:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None

    def poll(self) -> int | None:
        return self._collect(os.WNOHANG)

    def wait(self) -> int:
        status = self._collect(0)
        assert status is not None
        return status

    def _collect(self, flags: int) -> int | None:
        if self._status is None:
            pid, status = os.waitpid(self._pid, flags)
            if pid:
                self._status = os.waitstatus_to_exitcode(status)
        return self._status
