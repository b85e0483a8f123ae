"""The parent of one program: it logs the output, and ends all that the program started.

Its caller sends a command and then, at most, an order to stop. A caller that dies has
thereby ordered a kill, and the keeper holds the task's lock until that is done.
"""

import json
import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypedDict

from bifrost.base.documents import Json
from bifrost.base.system.processes import Family, Line
from bifrost.process import sandbox
from bifrost.process.log import CappedLog
from bifrost.process.sandbox.gateway import Gateway
from bifrost.process.sandbox.policy import Network

TERMINATE, KILL = b"terminate", b"kill"
# Short enough for a canceled task to have ended within two seconds.
GRACE_SECONDS = 1.5
_BUSY_SECONDS = 1


class Order(TypedDict):
    """A `Command`, as the caller sends it."""

    argv: list[str]
    cwd: str
    env: dict[str, str]
    stdout: str
    stderr: str
    stdin: str | None
    busy_mark: str | None
    network: Json | None


class Report(TypedDict, total=False):
    exit_code: int | None
    start_error: str
    traffic: dict[str, str]
    log_error: tuple[int | None, str | None]


def main(argv: list[str]) -> int:
    with Line(int(argv[0])) as caller, suppress(EOFError, ConnectionError):
        command = json.loads(caller.recv_bytes())
        try:
            report = _keep(command, caller)
        except OSError as error:
            report = {"log_error": (error.errno, error.strerror)}
        caller.send_bytes(json.dumps(report).encode())
    return 0


def _keep(command: Order, caller: Line) -> Report:
    with ExitStack() as stack:
        logs = (CappedLog(Path(path)) for path in (command["stdout"], command["stderr"]))
        sinks = [stack.enter_context(log).write for log in logs]
        gateway = Gateway(Network(**command["network"])) if command["network"] else None
        env, fds = command["env"] | (gateway.variables if gateway else {}), gateway and gateway.fds
        try:
            with open(command["stdin"] or os.devnull, "rb") as stdin:
                family = Family(command["argv"], command["cwd"], env, stdin, sinks, fds or ())
        except (OSError, ValueError) as error:
            return {"start_error": getattr(error, "strerror", None) or str(error)}
        try:
            if gateway:
                gateway.open()
            _attend(family, caller, command["busy_mark"])
        finally:
            exit_code = family.kill()
        family.drain()
        return {"exit_code": exit_code, "traffic": gateway.traffic if gateway else {}}


def _attend(family: Family, caller: Line, busy_mark: str | None) -> None:
    """Copy output until the program ends, or until it is time to kill it."""
    kill_at: float | None = None
    # Once asked to end, the whole tree has the grace period, not only the program itself.
    while family.lives(any_member=kill_at is not None):
        timeout = kill_at - time.monotonic() if kill_at else None
        if timeout is not None and timeout <= 0:
            return
        if family.wait(caller, timeout):
            asked_at = time.monotonic()
            while busy_mark and os.path.exists(busy_mark) and not kill_at:
                if time.monotonic() > asked_at + _BUSY_SECONDS:
                    break
                time.sleep(0.01)
            if _next_order(caller) != TERMINATE:
                return
            # A sandbox that ended would kill what is in it, and so cut the grace period short.
            family.ask_to_end(spared_name=sandbox.PROGRAM)
            kill_at = asked_at + GRACE_SECONDS


def _next_order(caller: Line) -> bytes:
    try:
        return caller.recv_bytes()
    except (EOFError, ConnectionError):
        return KILL


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
