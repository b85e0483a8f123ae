"""The parent of one program: it logs the output, and ends all that the program started.

Its caller sends a command and then, at most, an order to stop. A caller that dies has
thereby ordered a kill, and the keeper holds the task's lock until that is done.
"""

import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from bifrost.base.system.processes import Family, Line
from bifrost.process import sandbox
from bifrost.process.command import Command, Exit, Stop
from bifrost.process.log import CappedLog
from bifrost.process.sandbox.gateway import Gateway

# Short enough for a canceled task to have ended within two seconds.
GRACE_SECONDS = 1.5
_BUSY_SECONDS = 1


def main(argv: list[str]) -> int:
    with Line(int(argv[0])) as caller, suppress(EOFError, ConnectionError):
        command = caller.recv()
        try:
            report: Exit | OSError = _keep(command, caller)
        except OSError as error:
            report = OSError(error.errno, error.strerror, str(command.stdout))
        caller.send(report)
    return 0


def _keep(command: Command, caller: Line) -> Exit:
    with ExitStack() as stack:
        logs = map(CappedLog, (command.stdout, command.stderr))
        sinks = [stack.enter_context(log).write for log in logs]
        gateway = Gateway(command.network) if command.network else None
        env, fds = (
            {**command.env, **(gateway.variables if gateway else {})},
            gateway and gateway.fds,
        )
        try:
            with open(command.stdin or os.devnull, "rb") as stdin:
                family = Family(command.argv, str(command.cwd), env, stdin, sinks, fds or ())
        except (OSError, ValueError) as error:
            return Exit(start_error=getattr(error, "strerror", None) or str(error))
        try:
            if gateway:
                gateway.open()
            _attend(family, caller, command.busy_mark)
        finally:
            exit_code = family.kill()
        family.drain()
        return Exit(exit_code, traffic=gateway.traffic if gateway else {})


def _attend(family: Family, caller: Line, busy_mark: Path | None) -> None:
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
            if _next_order(caller) is not Stop.CANCEL:
                return
            # A sandbox that ended would kill what is in it, and so cut the grace period short.
            family.ask_to_end(spared_name=sandbox.PROGRAM)
            kill_at = asked_at + GRACE_SECONDS


def _next_order(caller: Line) -> object:
    try:
        return caller.recv()
    except (EOFError, ConnectionError):
        return Stop.KILL


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
