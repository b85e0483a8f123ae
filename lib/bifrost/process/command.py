"""The one way to run a program that is not ours: under a keeper, with no shell."""

import secrets
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from multiprocessing.connection import Pipe
from pathlib import Path

from bifrost.base.clock import Countdown
from bifrost.base.system.processes import Line
from bifrost.base.text import tail_of
from bifrost.process import tree
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.process.sandbox.policy import Network
from bifrost.process.spawn import spawn

_POLL_SECONDS = 0.025


class Stop(Enum):
    """Why a program is ended before its time. Only a cancel gives it time to clean up."""

    CANCEL = "cancel"
    KILL = "kill"
    TIMEOUT = "timeout"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    stdout: Path
    stderr: Path
    stdin: Path | None = None
    # While this file exists, a stop waits a moment: the program is doing what cannot be redone.
    busy_mark: Path | None = None
    # For a sandbox that has one. The keeper is its way out.
    network: Network | None = None
    # Once this says so, the program has done its work. It is ended, as if it had exited with 0.
    is_finished: Callable[[], bool] = bool


@dataclass(frozen=True)
class Exit:
    """`code` is negative for a signal, and None if the program never ran or was lost."""

    code: int | None = None
    stop: Stop | None = None
    start_error: str | None = None
    # Whether each host that it asked for was "reached", "refused" or "unreachable".
    traffic: Mapping[str, str] = field(default_factory=dict)

    def hosts(self, fate: str) -> list[str]:
        return [host for host, its in self.traffic.items() if its == fate]


def run(
    command: Command, should_stop: Callable[[], Stop | None], *, hold_fds: Collection[int] = ()
) -> Exit:
    """Run a program to its end. When this returns, nothing that it started is left.

    The keeper holds `hold_fds` open for as long as any of those processes lives.
    """
    if stop := should_stop():
        return Exit(stop=stop)
    env = {tree.MARKER: secrets.token_hex(16), **command.env, "PWD": str(command.cwd)}
    ours, theirs = Pipe()
    with theirs:
        child = spawn("keeper", [str(theirs.fileno())], keep_fds=[theirs.fileno(), *hold_fds])
    try:
        with ours:
            ours.send(replace(command, env=env, is_finished=bool))
            return _attend(ours, should_stop, command.is_finished)
    except (EOFError, ConnectionError):
        tree.kill_marked(env[tree.MARKER])
        if not command.stdout.exists():  # Its first step is to make that.
            return Exit(start_error=f"Bifrost's keeper process {child.fate()}")
        return Exit(stop=Stop.INTERRUPTED)
    finally:
        child.wait()


def run_within(command: Command, seconds: float, check: Callable[[], None] = lambda: None) -> Exit:
    """Run a program with a time limit. `check` is called meanwhile, and may raise to end it."""
    limit = Countdown(seconds)

    def should_stop() -> Stop | None:
        check()
        return Stop.TIMEOUT if limit.is_over else None

    return run(command, should_stop)


def capture(
    argv: Sequence[str],
    env: Mapping[str, str],
    seconds: float,
    *,
    cwd: Path | None = None,
    check: Callable[[], None] = lambda: None,
) -> tuple[Exit, str, str]:
    """As `run_within`, with its stdout and stderr. By default it runs in an empty folder."""
    with tempfile.TemporaryDirectory(prefix="bifrost-") as folder:
        out, err = Path(folder, "stdout"), Path(folder, "stderr")
        ended = run_within(Command(argv, cwd or Path(folder), env, out, err), seconds, check)
        return ended, tail_of(out, MAX_LOG_BYTES), tail_of(err, MAX_LOG_BYTES)


def _attend(
    line: Line, should_stop: Callable[[], Stop | None], is_finished: Callable[[], bool]
) -> Exit:
    stop, has_finished = None, False
    while not line.poll(_POLL_SECONDS):
        if not (wanted := should_stop()) and not stop and (has_finished := is_finished()):
            wanted = Stop.CANCEL
        if wanted and (stop is None or (stop, wanted) == (Stop.CANCEL, Stop.KILL)):
            stop = wanted
            with suppress(ConnectionError):  # It may have just finished.
                line.send(stop)
    report: Exit | OSError = line.recv()
    if isinstance(report, OSError):  # A log could not be written.
        raise report
    return replace(report, code=0, stop=None) if has_finished else replace(report, stop=stop)
