"""bifrost-watch: start what may start, and have what died closed."""

import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from bifrost.base import clock
from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError
from bifrost.base.system.awake import Awake
from bifrost.base.system.files import lstat
from bifrost.base.system.wakeups import STOP_SIGNALS, Alarm
from bifrost.process.spawn import preload
from bifrost.spool import locks, signals, stalls
from bifrost.spool.layout import Spool
from bifrost.work.queue import admission, dropped, pauses, presence
from bifrost.work.queue.admission import QueuedTask
from bifrost.work.queue.runners import Runner
from bifrost.work.task import status

_IDLE_SECONDS = 1.0
_BUSY_SECONDS = 0.25
# A runner that exits without ending its task, as on a full disk, would do so again at once.
_BACK_OFF_SECONDS = 2
_TRIES_WHEN_DRAINING = 3
# The machine stays awake through a pause that ends within this time.
_SOON_SECONDS = 6 * 3600


class Watcher:
    def __init__(self, config: Config, say: Callable[[str], None]) -> None:
        self._config = config
        self._spool = Spool(config.spool_dir).prepare()
        self._say = say
        self._config_seen = self._config_stamp()
        self._config_is_sound = True
        self._stopping = False
        self._beaten = -float("inf")
        self.complaint = ""
        self._children: dict[str, Runner] = {}
        self._followed: set[str] = set()
        # Pending tasks that nothing but the end of a pause can start.
        self._held: set[str] = set()
        self._is_paused = self._resumes_soon = False
        self._awake = Awake()
        self._outlasts_pauses = False
        self._entries: dict[str, QueuedTask] = {}
        self._failures: Counter[str] = Counter()
        self._not_before: dict[str, float] = {}
        self._sleep = Alarm().sleep
        for number in STOP_SIGNALS:
            signal.signal(number, self._stop)

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def loop(self) -> None:
        """Serve until stopped. While another watcher serves, stand by to take over."""
        while not self._stopping:
            if not self._serve(once=False):
                self._complain(f"another watcher serves {self._spool.root}; standing by")
                self._sleep(_IDLE_SECONDS, None)
        left = f"; {len(self._followed)} running tasks carry on" if self._followed else ""
        self._say(f"stopped{left}")

    def drain(self, *, outlast_pauses: bool) -> bool:
        """Serve until nothing is left to do. False if some task could not be seen to its end."""
        self._outlasts_pauses = outlast_pauses
        # Work that came as we were leaving saw us alive, and counts on us.
        while self._serve(once=True) and not self._stopping and self._has_work():
            pass
        return self._config_is_sound and not self._given_up()

    def _serve(self, *, once: bool) -> bool:
        held = locks.try_lock(self._spool, stalls.WATCHER)
        if held is None:
            return False
        with held:
            stalls.clear(self._spool, stalls.WATCHER)
            fifo = signals.listen(self._spool)
            if not once:
                self._say(f"watching {self._spool.root}")
            while not self._stopping:
                self._pass()
                busy = self._has_work() or self._children
                if (
                    once
                    and not busy
                    and not (self._outlasts_pauses and self._held and self._is_paused)
                ):
                    break
                self._awake.keep(self._config.keep_awake and bool(busy or self._resumes_soon))
                self._sleep(_BUSY_SECONDS if busy else _IDLE_SECONDS, fifo)
            self._awake.keep(False)
            with suppress(OSError):
                self._report_ends()
                presence.beat(self._spool, stopped=self._stopping)
            if fifo is not None:
                signals.stop_listening(self._spool, fifo)
        return True

    def _has_work(self) -> bool:
        pending = self._spool.ids("pending") if self._config_is_sound else []
        waiting = {*pending, *self._spool.ids("running")} - self._held
        # Whatever waits behind a task that cannot be closed must wait for the next run too.
        return bool(waiting) and not self._given_up()

    def _given_up(self) -> bool:
        return any(count >= _TRIES_WHEN_DRAINING for count in self._failures.values())

    def _pass(self) -> None:
        steps = (self._beat, self._reload, self._reap, self._report_ends, self._adopt, self._launch)
        for step in steps:
            try:
                step()
            except (OSError, BifrostError) as error:
                self._complain(str(error))

    def _complain(self, complaint: str) -> None:
        if complaint != self.complaint:
            self.complaint = complaint
            self._say(complaint)

    def _beat(self) -> None:
        if time.monotonic() - self._beaten >= presence.BEAT_SECONDS:
            self._beaten = time.monotonic()
            presence.beat(self._spool.prepare())

    def _config_stamp(self) -> int | None:
        with suppress(OSError):
            return lstat(self._config.path.resolve()).st_ctime_ns
        return None

    def _reload(self) -> None:
        if (stamp := self._config_stamp()) == self._config_seen:
            return
        self._config_seen, self._config_is_sound = stamp, False
        config = load_config(str(self._config.path))
        if config.spool_dir != self._spool.root:
            raise BifrostError("The config now names another spool.", "Restart the watcher.")
        self._config, self._config_is_sound = config, True
        self._entries.clear()

    def _reap(self) -> None:
        for task_id, child in list(self._children.items()):
            if (exit_status := child.poll()) is None:
                continue
            del self._children[task_id]
            # One kill may be an accident, and the task is then taken up again at once.
            is_accident = exit_status < 0 and not self._failures[task_id]
            if child.failure:
                self._failures[task_id] += 1
                log = self._spool.error_log
                self._complain(f"the runner of {task_id} {child.failure}; see {log}")
            if not is_accident:
                rest = _BACK_OFF_SECONDS * max(1, min(self._failures[task_id] - 1, 15))
                self._not_before[task_id] = time.monotonic() + rest

    def _report_ends(self) -> None:
        for task_id in sorted(self._followed):
            task = self._spool.find(task_id)
            if task and not task.ended:
                continue
            self._followed.discard(task_id)
            for memory in (self._entries, self._failures, self._not_before):
                memory.pop(task_id, None)
            if task:
                locks.discard(self._spool, task_id)
                ended = status.current(task)
                reason = f" ({ended['failure_reason']})" if ended.get("failure_reason") else ""
                self._say(f"ended {task_id}: {ended['status']}{reason}")

    def _adopt(self) -> None:
        if self._config_is_sound:
            for line in dropped.adopt_all(self._config, self._spool):
                self._say(line)

    def _launch(self) -> None:
        # Pending first: a task that moves between the two listings is then in both, not neither.
        pending, running = self._spool.ids("pending"), self._spool.ids("running")
        self._followed.update(running)
        self._held, self._resumes_soon = set(), False
        pauses.end_for_new_keys(self._config)
        for task_id in running:
            if self._may_start(task_id) and locks.is_orphan(self._spool, task_id):
                self._start(task_id)
        if not self._config_is_sound:
            return
        launched = locks.launched(self._spool) | self._children.keys()
        active = {*running, *(task_id for task_id in pending if task_id in launched)}
        slots = admission.Admission(self._config, map(self._entry, active))
        asked_to_stop = signals.marked(self._spool)
        for task_id in pending:
            if task_id in active or not self._may_start(task_id):
                continue
            if task_id in asked_to_stop or (not slots.is_full and self._is_doomed(task_id)):
                self._start(task_id)
                return  # One at a time, or a long chain of dependents would start all at once.
            if not slots.is_full and slots.consider(self._entry(task_id)) is None:
                self._say(f"started {task_id} ({self._entry(task_id).agent})")
                self._start(task_id, launched=True)
        if not active and not self._children:
            held = {task_id for task_id in pending if slots.is_held(self._entry(task_id))}
            # A task that waits for a pending one is held only if something holds a task at all.
            by_recipe = any(slots.held_by_its_recipe(self._entry(task_id)) for task_id in held)
            self._is_paused = bool(slots.paused or slots.over_budget)
            self._held = held if self._is_paused or by_recipe else set()
            if slots.over_budget and any(self._entry(task_id).spends for task_id in held):
                self._complain(f"tasks wait for {slots.over_budget}")
            ends = (clock.seconds_between(p["until"]) for p in slots.paused.values() if p["until"])
            self._resumes_soon = bool(self._held) and any(-end < _SOON_SECONDS for end in ends)

    def _entry(self, task_id: str) -> QueuedTask:
        if task_id not in self._entries:
            self._entries[task_id] = admission.queued_task(self._config, task_id)
        return self._entries[task_id]

    def _may_start(self, task_id: str) -> bool:
        rested = time.monotonic() >= self._not_before.get(task_id, 0)
        return rested and task_id not in self._children

    def _is_doomed(self, task_id: str) -> bool:
        entry = self._entry(task_id)
        return entry.damaged or bool(admission.failed_dependency(self._spool, entry.depends_on))

    def _start(self, task_id: str, *, launched: bool = False) -> None:
        # The child keeps this lock, so that a watcher after us does not launch the task again.
        if held := locks.try_lock(self._spool, locks.launch_name(task_id)):
            with held:
                preload("run", "verify", "audit", "keeper")
                runner = Runner(self._config, task_id, launched=launched, keep=[held.fd])
                self._children[task_id] = runner
                self._followed.add(task_id)
