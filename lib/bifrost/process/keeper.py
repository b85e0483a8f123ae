"""The parent of one program: it logs the output, and ends all that the program started.

Its caller sends a command and then, at most, an order to stop. A caller that dies has
thereby ordered a kill, and the keeper holds the task's lock until that is done.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from bifrost.base.documents import Json
from bifrost.process import tree
from bifrost.process.log import CappedLog

TERMINATE, KILL = b"terminate", b"kill"
GRACE_SECONDS = 2


def main(argv: list[str]) -> int:
    tree.adopt_orphans()
    with Connection(int(argv[0])) as caller, suppress(EOFError, ConnectionError):
        command = json.loads(caller.recv_bytes())
        try:
            report = _keep(command, caller)
        except OSError as error:
            report = {"log_error": [error.errno, error.strerror]}
        caller.send_bytes(json.dumps(report).encode())
    return 0


def _keep(command: Json, caller: Connection) -> Json:
    with ExitStack() as stack:
        stdout, stderr = (
            stack.enter_context(CappedLog(Path(command[name]))) for name in ("stdout", "stderr")
        )
        alarm = _alarm_on_signals()
        try:
            child = _start(command)
        except (OSError, ValueError) as error:
            return {"start_error": getattr(error, "strerror", None) or str(error)}
        assert child.stdout and child.stderr
        logs = {child.stdout.fileno(): stdout, child.stderr.fileno(): stderr}
        exit_codes: dict[int, int] = {}
        try:
            _attend(child.pid, logs, caller, alarm, exit_codes)
        finally:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
            tree.kill_descendants(exit_codes)
        child.returncode = exit_codes.get(child.pid, -signal.SIGKILL)
        # Only what is there already: waiting for the end of a pipe is waiting for whoever has it.
        while logs and (ready := select.select(list(logs), [], [], 0)[0]):
            _copy(ready, logs)
        return {"exit_code": child.returncode}


def _alarm_on_signals() -> int:
    alarm, trigger = os.pipe()
    os.set_blocking(trigger, False)
    signal.set_wakeup_fd(trigger, warn_on_full_buffer=False)
    # A system that shuts down signals the runner too, and the runner gives the order.
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    return alarm


def _start(command: Json) -> subprocess.Popen[bytes]:
    with open(command["stdin"] or os.devnull, "rb") as stdin:
        return subprocess.Popen(
            command["argv"],
            cwd=command["cwd"],
            env=command["env"],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=tree.die_with_parent,
        )


def _attend(
    pid: int, logs: dict[int, CappedLog], caller: Connection, alarm: int, exit_codes: dict[int, int]
) -> None:
    """Copy output until the program ends, or until it is time to kill it."""
    kill_at: float | None = None
    # After SIGTERM the whole tree has the grace period, not only the program itself.
    while tree.reap(exit_codes) and (kill_at or pid not in exit_codes):
        timeout = kill_at - time.monotonic() if kill_at else None
        if timeout is not None and timeout <= 0:
            return
        ready = select.select([*logs, caller.fileno(), alarm], [], [], timeout)[0]
        _copy(ready, logs)
        if alarm in ready:
            os.read(alarm, 4096)
        if caller.fileno() in ready:
            if _next_order(caller) != TERMINATE:
                return
            tree.terminate_descendants()
            kill_at = time.monotonic() + GRACE_SECONDS


def _next_order(caller: Connection) -> bytes:
    try:
        return caller.recv_bytes()
    except (EOFError, ConnectionError):
        return KILL


def _copy(ready: list[int], logs: dict[int, CappedLog]) -> None:
    for pipe in logs.keys() & ready:
        if data := os.read(pipe, 1 << 16):
            logs[pipe].write(data)
        else:
            del logs[pipe]


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
