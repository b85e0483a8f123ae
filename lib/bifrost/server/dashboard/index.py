"""What the lists know of every task. A decided one is not read until it is asked for."""

import heapq
import json
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.files import open_regular
from bifrost.base.system.files import lstat, scandir
from bifrost.evidence import decisions, placement, seal
from bifrost.spool.layout import ENDED, Spool, State, Task, is_id
from bifrost.spool.records.run import Usage
from bifrost.work.consult.opinion import found as opinions
from bifrost.work.review import dossier, readiness, rows
from bifrost.work.review.loaded import Tasks

# A mark proves nothing, so the decisions of the newest tasks are read all the same.
_CHECKED_MARKS = 50
_SEARCHED_OF_A_PLAN = 2_000


@dataclass(slots=True)
class IndexedTask:
    """Enough to count, filter and group. What is shown of a task is read and checked afresh."""

    id: str
    state: State
    # Of its history, which alone can change once it has ended.
    version: object
    standing: str
    is_open: bool
    agent: str
    facts: str
    # Rivals have the same: the plan, the repo, and what they are stacked on.
    job: tuple[str, str, str]
    retry_of: str
    from_task: str
    usage: Usage
    plan: str | None = None

    @property
    def ended(self) -> bool:
        return self.state in ENDED


class _Listing:
    """A folder's names, read again only once the folder has changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stamp: tuple[int, int] | None = None
        self.names: set[str] = set()

    def has_changed(self) -> bool:
        try:
            facts = os.stat(self._folder)
            if (stamp := (facts.st_mtime_ns, facts.st_ctime_ns)) == self._stamp:
                return False
            # Another change within the same tick of the file system's clock would not show.
            tick = 0.1 if facts.st_mtime_ns % 1_000_000 else 2.5
            self._stamp = stamp if abs(time.time() - facts.st_mtime) > tick else None
            names = set(os.listdir(self._folder))
        except FileNotFoundError:
            self._stamp, names = None, set()
        earlier, self.names = self.names, names
        return earlier != names


class Index:
    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self._lock = threading.RLock()
        folders = ("pending", "running", *ENDED, "decided", "history", "worktrees")
        self._listings = {name: _Listing(spool.root / name) for name in folders}
        self._entries: dict[str, IndexedTask] = {}
        self._ended: set[str] = set()
        # Of the ended tasks, those that may be undecided.
        self._suspects: set[str] = set()

    def refresh(self) -> "Index":
        with self._lock:
            # In lifecycle order, so that a task that moves meanwhile is not missed.
            changed = {name for name, each in self._listings.items() if each.has_changed()}
            if changed & {*ENDED}:
                ended = self._names("done") | self._names("failed")
                # A dot marks what is no task: a file that was set aside.
                self._ended = {name for name in ended if "." not in name}
                self._entries = {n: e for n, e in self._entries.items() if self._state_of(n)}
            if changed & {*ENDED, "decided"}:
                marked = self._names("decided")
                self._suspects = self._ended - marked
                self._suspects.update(heapq.nlargest(_CHECKED_MARKS, marked))
                self._suspects.update(e.id for e in self._entries.values() if e.is_open)
        return self

    def _names(self, folder: str) -> set[str]:
        return self._listings[folder].names

    def _state_of(self, name: str) -> State | None:
        latest_first: tuple[State, ...] = ("done", "failed", "running", "pending")
        return next((state for state in latest_first if name in self._names(state)), None)

    @property
    def _live(self) -> set[str]:
        return {n for n in self._names("pending") | self._names("running") if "." not in n}

    @property
    def total(self) -> int:
        return len(self._ended) + len(self._live - self._ended)

    def names(self) -> list[str]:
        """Of every task, newest first."""
        return sorted(self._ended | self._live, reverse=True)

    def named(self, *, start: str = "", end: str = "") -> list[str]:
        both = (*self._ended, *(self._live - self._ended))
        return sorted(name for name in both if name.endswith(end) and name.startswith(start))

    def undecided(self) -> list[IndexedTask]:
        """Newest first."""
        found = self.entries(sorted(self._suspects | self._live, reverse=True))
        return [entry for entry in found if entry.is_open]

    def entries(self, names: list[str]) -> list[IndexedTask]:
        return [entry for entry in map(self.entry, names) if entry]

    def entry(self, name: str) -> IndexedTask | None:
        with self._lock:
            known, version = self._entries.get(name), self._version(name)
            if (
                known
                and not known.from_task
                and known.version == version
                and name in self._names(known.state)
            ):
                return known
            self._entries.pop(name, None)
            with suppress(BifrostError):  # Pruned meanwhile.
                if is_id(name):
                    entry = self._entries[name] = self.spool.read(
                        name, lambda t: _entry(t, version)
                    )
                    if entry.is_open:
                        self._suspects.add(name)
            return self._entries.get(name)

    def _version(self, name: str) -> object:
        """None for a task to which nothing has happened since it ended."""
        if name in self._names("history") or f"{name}.applied" in self._names("worktrees"):
            with suppress(OSError):
                return placement.version(Task(self.spool, name, "done"))
        return None

    def row(self, entry: IndexedTask) -> rows.Row | None:
        with suppress(BifrostError):  # Pruned meanwhile.
            found = self.spool.read(entry.id, _row)
            # A broken seal moves a task to another group.
            entry.standing = found["standing"]
            return found
        return None

    def matches(self, entry: IndexedTask, terms: list[str]) -> bool:
        if entry.plan is None:
            plan = _glance(f"{self.spool.root}/{entry.state}/{entry.id}", "plan.json")
            entry.plan = str(plan.get("content", ""))[:_SEARCHED_OF_A_PLAN].casefold()
        return all(term in entry.facts or term in entry.plan for term in terms)

    def opinions_on(self, task_id: str) -> list[IndexedTask]:
        return self.entries(self.named(end=opinions.name_for(task_id)))


def _row(task: Task) -> rows.Row:
    return rows.row(task)


def fingerprint(task: Task) -> int:
    """Differs once anything that the seal rests on is touched, or its history grows."""
    # No program can set a ctime.
    with scandir(task.path) as files:
        marks = {(file.name, file.stat(follow_symlinks=False).st_ctime_ns) for file in files}
    with suppress(OSError):
        marks.add(("", lstat(seal.key_path(task.spool)).st_ctime_ns))
    return hash((frozenset(marks), placement.version(task)))


def _entry(task: Task, version: object) -> IndexedTask:
    folder = str(task.path)
    state = _glance(folder, "status.json")
    attempts = state.get("attempts")
    earlier = range(1, len(attempts) + 1) if isinstance(attempts, list) else ()
    reports = ["agent.json", *(f"attempt-{number}.agent.json" for number in earlier)]
    facts = (task.id, *map(state.get, ("title", "agent", "repo_path", "status")))
    standing = readiness.standing(Tasks(task.spool, checks_seals=False).get(task.id))
    # An opinion is shown with the task that it is about, and needs no decision of its own.
    may_be_an_opinion = task.ended and opinions.name_for("") in task.id
    is_closed = may_be_an_opinion and opinions.is_an_opinion(task.spool, task.id)
    asked = _glance(folder, "task.json") if state.get("depends_on") else {}
    from_task = str(asked.get("from_task") or "")
    return IndexedTask(
        id=task.id,
        state=task.state,
        version=version,
        standing=standing,
        is_open=not is_closed and not (version and decisions.of(task)),
        agent=str(state.get("agent", "")),
        facts=" ".join(map(str, facts)).casefold(),
        job=(str(state.get("plan_id") or task.id), str(state.get("resolved_repo_path")), from_task),
        retry_of=str(state.get("retry_of", "")),
        from_task=from_task,
        usage=dossier.total_usage(_glance(folder, name) for name in reports if task.ended),
    )


def _glance(folder: str, name: str) -> Json:
    """A document, unchecked: checking 10,000 tasks would take many seconds."""
    with suppress(OSError, ValueError, RecursionError), open_regular(f"{folder}/{name}") as file:
        value: Any = json.loads(file.read())
        return value if isinstance(value, dict) else {}
    return {}
