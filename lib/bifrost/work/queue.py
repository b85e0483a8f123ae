"""Which pending tasks may start now, and what each of the others waits for."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.spool import locks
from bifrost.spool.layout import Spool, Task
from bifrost.work.request import Request
from bifrost.work.site import is_sandboxed


@dataclass(frozen=True)
class Entry:
    """What the queue needs to know of a task."""

    id: str
    agent: str | None
    # The folder that it must have to itself. A worktree task needs none of the user's.
    area: Path | None
    depends_on: tuple[str, ...] = ()
    damaged: bool = False


def entry_of(config: Config, task_id: str) -> Entry:
    def read(task: Task) -> Entry:
        request = Request.of(task)
        return Entry(task.id, request.agent, _area(config, task, request), (*request.depends_on,))

    try:
        return Spool(config.spool_dir).read(task_id, read)
    except BifrostError:
        return Entry(task_id, None, config.workspace, damaged=True)


def _area(config: Config, task: Task, request: Request) -> Path | None:
    if request.isolation == "worktree" or request.read_only:
        return None
    runtime = task.load_if_sound("runtime.json") if task.state == "running" else None
    confined = runtime["confinement"] != "none" if runtime else is_sandboxed(config)
    # Unconfined, any change in the workspace counts against the task.
    return request.repo if confined else config.workspace


def failed_dependency(spool: Spool, depends_on: Iterable[str]) -> str | None:
    for name in depends_on:
        if (task := spool.find(name)) is None or task.state == "failed":
            return name
    return None


class Floor:
    """The tasks that are at work, and the folders that earlier tasks are waiting for."""

    def __init__(self, config: Config, active: Iterable[Entry]) -> None:
        self._config = config
        self._spool = Spool(config.spool_dir)
        self._agents: Counter[str | None] = Counter()
        self._areas: dict[Path, str] = {}
        for entry in active:
            self._admit(entry)

    @property
    def is_full(self) -> bool:
        return self._agents.total() >= self._config.max_parallel

    def consider(self, entry: Entry) -> str | None:
        """Admit a task, or say what it waits for. Offer tasks oldest first."""
        for name in entry.depends_on:
            # One that has just failed holds it back too, until it is canceled for that.
            if (task := self._spool.find(name)) is None or task.state != "done":
                return f"{name}, which it depends on"
        if obstacle := self._obstacle(entry):
            # Keep its place, so that a stream of later tasks cannot starve it.
            if entry.area:
                self._areas.setdefault(entry.area, entry.id)
            return obstacle
        self._admit(entry)
        return None

    def _admit(self, entry: Entry) -> None:
        self._agents[entry.agent] += 1
        if entry.area:
            self._areas.setdefault(entry.area, entry.id)

    def _obstacle(self, entry: Entry) -> str | None:
        if entry.area and (owner := self.owner_of(entry.area)):
            shared = "workspace" if entry.area == self._config.workspace else "repo"
            return f"{owner}, which is ahead of it in the same {shared}"
        agent = self._config.agents.get(entry.agent or "")
        if agent and agent.max_parallel and self._agents[agent.name] >= agent.max_parallel:
            return f"a free slot of the agent {agent.name} (its limit is {agent.max_parallel})"
        if self.is_full:
            return f"a free slot (maxParallelTasks is {self._config.max_parallel})"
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


def running_entries(config: Config) -> Iterator[Entry]:
    return (entry_of(config, name) for name in Spool(config.spool_dir).ids("running"))


def waiting_for(config: Config, task_id: str) -> str:
    """What a pending task waits for, in words."""
    spool = Spool(config.spool_dir)
    floor = Floor(config, running_entries(config))
    for name in spool.ids("pending"):
        if name >= task_id or floor.is_full:
            break
        floor.consider(entry_of(config, name))
    if locks.is_held(spool, locks.launch_name(task_id)):
        return "the launcher to start it" if config.launcher else "its runner to start"
    return floor.consider(entry_of(config, task_id)) or "a watcher to start it"


def require_idle(config: Config, folder: Path) -> None:
    """Refuse to write in a folder that a running task is watching. Hold the queue lock."""
    if owner := Floor(config, running_entries(config)).owner_of(folder):
        raise BifrostError(
            f"{owner} is running there, and would be blamed for the change.",
            "Wait for it to end, or cancel it.",
        )
