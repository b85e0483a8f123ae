"""Which pending tasks may start now, and what each of the others waits for."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.spool import locks, stalls, stored, writing
from bifrost.spool.layout import Spool, Task
from bifrost.work.queue import budget, pauses, trials
from bifrost.work.sandbox import trust
from bifrost.work.sandbox.site import is_sandboxed
from bifrost.work.task import status
from bifrost.work.task.request import Request


@dataclass(frozen=True)
class QueuedTask:
    """What the queue needs to know of a task."""

    id: str
    agent: str | None
    # The folder that it must have to itself. A worktree task needs none of the user's.
    area: Path | None
    depends_on: tuple[str, ...] = ()
    damaged: bool = False
    # The user's folder that it reads or copies, and so must not find half written.
    repo: Path | None = None
    # Someone waits for its answer, so no pause holds it back.
    is_job: bool = False
    skips_trial: bool = False
    # The daily budget holds it.
    spends: bool = False


@dataclass(frozen=True)
class Wait:
    """What a pending task waits for."""

    words: str
    # If it waits for a task, the words go on from that task's name.
    task_id: str | None = None

    def __str__(self) -> str:
        return f"{self.task_id}, {self.words}" if self.task_id else self.words


def queued_task(config: Config, task_id: str) -> QueuedTask:
    def read(task: Task) -> QueuedTask:
        request = Request.of(task)
        area = _area(config, task, request)
        return QueuedTask(
            task.id,
            None if request.judges else request.agent,
            area,
            (*request.depends_on,),
            repo=request.repo,
            is_job=request.is_job,
            skips_trial=not trials.applies_to(request),
            spends=_spends(config, request),
        )

    try:
        return Spool(config.spool_dir).read(task_id, read)
    except BifrostError:
        return QueuedTask(task_id, None, config.workspace, damaged=True)


def _spends(config: Config, request: Request) -> bool:
    agent = config.agents.get(request.agent)
    has_a_model = bool(request.checker) or not agent or agent.profile != "patch"
    return has_a_model and not request.is_job and not request.judges


def _area(config: Config, task: Task, request: Request) -> Path | None:
    if request.isolation == "worktree" or request.read_only:
        # Without a network of their own, two tasks' services would want the same port.
        is_apart = is_sandboxed(config) and trust.backend(config).MOUNTS
        shares_ports = config.for_repo(request.repo).services and not is_apart
        return request.repo if shares_ports and not request.read_only else None
    runtime = task.load_if_sound(stored.RUNTIME) if task.state == "running" else None
    confined = runtime["confinement"] != "none" if runtime else is_sandboxed(config)
    # Unconfined, any change in the workspace counts against the task.
    return request.repo if confined else config.workspace


def failed_dependency(spool: Spool, depends_on: Iterable[str]) -> str | None:
    for name in depends_on:
        if (task := status.in_its_place(spool, name)) is None or task.state == "failed":
            return name
    return None


class Admission:
    """The tasks that are at work, and the folders that earlier tasks are waiting for."""

    def __init__(self, config: Config, active: Iterable[QueuedTask]) -> None:
        self._config = config
        self._spool = Spool(config.spool_dir)
        self._agents: Counter[str | None] = Counter()
        self._areas: dict[Path, str] = {}
        self.paused = pauses.current(config)
        self.over_budget = budget.hold(config)
        self._hold_on = cache(partial(trials.hold_on, config))
        self._being_written = writing.folders(self._spool)
        for queued in active:
            self._admit(queued)

    @property
    def is_full(self) -> bool:
        return self._agents.total() >= self._config.max_parallel

    def consider(self, queued: QueuedTask) -> Wait | None:
        """Admit a task, or say what it waits for. Offer tasks oldest first."""
        for name in queued.depends_on:
            # One that has just failed holds it back too, until it is canceled for that.
            if (task := status.in_its_place(self._spool, name)) is None or task.state != "done":
                return Wait("which it depends on", task.id if task else name)
        if not queued.is_job and (pause := self.paused.get(queued.agent or "")):
            return Wait(f"the agent {queued.agent}, which is paused {pauses.words(pause)}")
        if queued.spends and self.over_budget:
            return Wait(self.over_budget)
        if why := self.held_by_its_recipe(queued):
            return Wait(f"its repo's recipe to work. {why}".removesuffix("."))
        # An unconfined task in place would be blamed for a write anywhere in its area.
        if (place := queued.area or queued.repo) and writing.overlaps(place, self._being_written):
            return Wait("an apply, undo or redo to end")
        if obstacle := self._obstacle(queued):
            # Keep its place, so that a stream of later tasks cannot starve it.
            if queued.area:
                self._areas.setdefault(queued.area, queued.id)
            return obstacle
        self._admit(queued)
        return None

    def held_by_its_recipe(self, queued: QueuedTask) -> str | None:
        return self._hold_on(queued.repo) if queued.repo and not queued.skips_trial else None

    def is_held(self, queued: QueuedTask) -> bool:
        """With no task at work: whether a pause, the budget or a recipe holds it, or one before."""
        waited_for = (status.in_its_place(self._spool, name) for name in queued.depends_on)
        is_paused = not queued.is_job and queued.agent in self.paused
        is_paused |= queued.spends and bool(self.over_budget)
        is_behind = any(task and task.state == "pending" for task in waited_for)
        return is_paused or is_behind or bool(self.held_by_its_recipe(queued))

    def _admit(self, queued: QueuedTask) -> None:
        self._agents[queued.agent] += 1
        if queued.area:
            self._areas.setdefault(queued.area, queued.id)

    def _obstacle(self, queued: QueuedTask) -> Wait | None:
        if queued.area and (owner := self.owner_of(queued.area)):
            shared = "workspace" if queued.area == self._config.workspace else "repo"
            return Wait(f"which is ahead of it in the same {shared}", owner)
        agent = self._config.agents.get(queued.agent or "")
        if agent and agent.max_parallel and self._agents[agent.name] >= agent.max_parallel:
            return Wait(
                f"a free slot of the agent {agent.name} (its limit is {agent.max_parallel})"
            )
        if self.is_full:
            return Wait(f"a free slot (maxParallelTasks is {self._config.max_parallel})")
        return None

    def owner_of(self, area: Path) -> str | None:
        if area in self._areas:
            return self._areas[area]
        overlapping = (
            owner
            for taken, owner in self._areas.items()
            if area.is_relative_to(taken) or taken.is_relative_to(area)
        )
        return next(overlapping, None)


def running_tasks(config: Config) -> Iterator[QueuedTask]:
    return (queued_task(config, name) for name in Spool(config.spool_dir).ids("running"))


def waiting_for(config: Config, task_id: str) -> Wait:
    spool = Spool(config.spool_dir)
    if why := stalls.of(Task(spool, task_id, "pending")):
        return Wait(f"another try, after a failed start. {why.removesuffix('.')}")
    slots = Admission(config, running_tasks(config))
    for name in spool.ids("pending"):
        if name >= task_id or slots.is_full:
            break
        slots.consider(queued_task(config, name))
    if locks.is_held(spool, locks.launch_name(task_id)):
        return Wait("the launcher to start it" if config.launcher else "its runner to start")
    return slots.consider(queued_task(config, task_id)) or Wait("a watcher to start it")


def held_by_its_recipe(config: Config, task_id: str) -> str | None:
    """For a pending task that nobody should wait for, since only a person can free it."""
    if Spool(config.spool_dir).get(task_id).state != "pending":
        return None
    return Admission(config, ()).held_by_its_recipe(queued_task(config, task_id))


def require_idle(config: Config, folder: Path) -> None:
    """Refuse to write in a folder that a running task is watching. Hold the queue lock."""
    if owner := Admission(config, running_tasks(config)).owner_of(folder):
        raise BifrostError(
            f"{owner} is running there, and would be blamed for the change.",
            "Wait for it to end, or cancel it.",
        )
