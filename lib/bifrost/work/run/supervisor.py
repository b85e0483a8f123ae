"""Deciding, moment by moment, whether a program or a step of our own must stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from bifrost.base import clock, interruption
from bifrost.base.system.processes import has_died
from bifrost.base.system.wakeups import HANG_UP, STOP_SIGNALS
from bifrost.process.command import Command, Exit, Stop, run
from bifrost.process.spawn import Child
from bifrost.spool import locks, signals
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.status import Attempt, Phase
from bifrost.work.run.patience import NOTHING_TO_RECORD, RECORDING, VERIFIER, Patience
from bifrost.work.task import traffic
from bifrost.work.task.status import StatusWriter

T = TypeVar("T")


class Supervisor:
    """Runs programs within a time limit, and for no longer than the `parent` process lives."""

    def __init__(
        self,
        time_limit: float,
        say: Callable[[Phase, str], None] = lambda *_: None,
        parent: int | None = None,
        task: Task | None = None,
    ) -> None:
        """The hosts that the programs ask for go on the `task`'s record."""
        self.time = clock.Countdown(time_limit)
        self._say, self._parent, self._serves = say, parent, task

    def enter(self, phase: Phase, command: str | None = None) -> None:
        self._say(phase, command or "")

    @contextmanager
    def not_counting(self) -> Iterator[None]:
        """For a wait on another task, which is not to count against this one's timeout."""
        try:
            yield
        finally:
            self.time.skip()

    @contextmanager
    def one_at_first(self, spool: Spool, key: str) -> Iterator[None]:
        """Wait while another task does the same work, to find it in the cache afterwards.

        Those who waited go on together, so that they take no turns at work that cannot be kept.
        """
        name = f"run-{key}"
        if held := locks.try_lock(spool, name):
            with held:
                try:
                    yield
                finally:
                    locks.discard(spool, name)
            return
        with self.not_counting():
            locks.lock(spool, name).release()
        locks.discard(spool, name)
        yield

    @contextmanager
    def with_its_own_time(self, seconds: float) -> Iterator[None]:
        """For work that is the repo's, and not this task's."""
        own, self.time = self.time, clock.Countdown(seconds)
        try:
            yield
        finally:
            own.skip()
            self.time = own

    def reason_to_stop(self) -> Stop | None:
        if self._parent is not None and has_died(self._parent):
            return Stop.INTERRUPTED
        return Stop.TIMEOUT if self.time.is_over else None

    def run(self, command: Command) -> Exit:
        return self._noted(run(command, self.reason_to_stop))

    def _noted(self, ended: Exit) -> Exit:
        if self._serves:
            traffic.note(self._serves, ended.traffic)
        return ended


class TaskSupervisor(Supervisor):
    """For the holder of a running task's lock. It also keeps the status, and obeys a cancel."""

    def __init__(
        self, task: Task, lock_fd: int, time_limit: float, parent: int | None = None
    ) -> None:
        super().__init__(time_limit, parent=parent, task=task)
        self.patience = Patience(task, self.reason_to_stop, NOTHING_TO_RECORD)
        self._task, self._lock_fd, self._writer = task, lock_fd, StatusWriter(task)
        # During our own steps, the heartbeat comes from another thread.
        self._writing = threading.RLock()
        # While this file exists, time stands still for every process of the task.
        self._waiting = task.scratch / "waiting"
        self._interrupted = False
        for number in (*STOP_SIGNALS, *HANG_UP):
            signal.signal(number, self._interrupt)

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True

    def begin(self, time_limit: float) -> None:
        self.time = clock.Countdown(time_limit)
        self._writer.status["status"], self._writer.status["started_at"] = "running", clock.now()
        self.enter("preparing")

    def begin_again(self, ended: Attempt) -> None:
        self._writer.status.setdefault("attempts", []).append(ended)
        self.enter("preparing")

    def enter(self, phase: Phase, command: str | None = None) -> None:
        if phase == "executing_agent":
            self.patience.allowance = RECORDING
        with self._writing:
            self._writer.enter(phase, command)

    @contextmanager
    def not_counting(self) -> Iterator[None]:
        self._waiting.touch()
        try:
            yield
        finally:
            self.time.skip()
            self._waiting.unlink(missing_ok=True)

    def reason_to_stop(self) -> Stop | None:
        if self._waiting.exists():
            self.time.skip()
        if asked := signals.strongest(self._task.spool, self._task.id):
            return Stop(asked)
        return Stop.INTERRUPTED if self._interrupted else super().reason_to_stop()

    def run(self, command: Command) -> Exit:
        with interruption.shielded():
            ended = run(command, self.tick, hold_fds=[self._lock_fd])
            if ended.code is not None:
                self.patience.renew()
        return self._noted(ended)

    def watch(self, step: Callable[[], T]) -> T:
        """Run steps of our own. Soon after there is a reason to stop, they raise CutShort."""
        return interruption.run(step, self.patience, self._beat)

    def hand_over(self, start: Callable[[], Child]) -> Child:
        """Let another of our scripts supervise the task, until that script ends."""
        with interruption.shielded():
            child = start()
            try:
                interruption.run(child.wait, Patience(self._task, self.reason_to_stop, VERIFIER))
            except interruption.CutShort:
                child.kill()
            self._waiting.unlink(missing_ok=True)
            self._writer = StatusWriter(self._task)
            self.patience.renew()
            child.wait()
            return child

    def _beat(self) -> None:
        with self._writing:
            self._writer.beat()

    def tick(self) -> Stop | None:
        stop = self.reason_to_stop()
        phase: Phase = "canceling" if stop is Stop.CANCEL else "terminating"
        if stop and phase != self._writer.status["phase"]:
            self.enter(phase, self._writer.status["current_command"])
        self._beat()
        return stop
