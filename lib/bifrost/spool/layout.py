"""The spool's folders, and the tasks in them. docs/spool.md gives the protocol."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, Literal, TypeVar, cast

from bifrost.base import documents
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.base.files import sync_folders, write_text
from bifrost.base.spelling import folded, has_an_alias
from bifrost.base.system.files import rename
from bifrost.base.text import clip
from bifrost.spool.records.common import Record as Record

State = Literal["pending", "running", "done", "failed"]
# In lifecycle order: a task moves only forward, so a search in this order cannot miss it.
STATES: tuple[State, ...] = ("pending", "running", "done", "failed")
ENDED: tuple[State, ...] = ("done", "failed")
_OTHER_FOLDERS = ("plans", "tmp", "locks", "signals", "snapshots", "keys")

T = TypeVar("T")


def is_id(text: str) -> bool:
    """Whether text can be a task's or a plan's id, and so a safe file name."""
    return re.fullmatch(r"[\w-]+", text) is not None and len(text.encode()) <= 235


def schema_of(file_name: str) -> str:
    """status.json and attempt-1.status.json both follow status.schema.json."""
    return file_name.removesuffix(".json").rpartition(".")[2]


@dataclass(frozen=True)
class Document(Generic[Record]):
    """A kind of JSON file. `stored` lists them."""

    name: str
    record: type[Record]

    def load(self, path: Path) -> Record:
        # The schema has checked what the type promises.
        return cast(Record, documents.load(path, schema_of(self.name)))

    def save(self, path: Path, record: Record) -> None:
        documents.save(path, record)


@dataclass(frozen=True)
class Spool:
    root: Path

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def error_log(self) -> Path:
        """Where scripts that have no terminal say why they failed."""
        return self.root / "errors.log"

    def worktree(self, task_id: str) -> Path:
        return self.root / "worktrees" / task_id

    def prepare(self) -> "Spool":
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in (*STATES, *_OTHER_FOLDERS):
                (self.root / name).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise BifrostError(
                f"The spool {self.root} cannot be created: {error.strerror}.",
                "Set spoolDir in the config to a folder that you can write.",
            ) from None
        return self

    def ids(self, state: State) -> list[str]:
        """The tasks in one state, oldest first."""
        try:
            with os.scandir(self.root / state) as entries:
                return sorted(e.name for e in entries if e.is_dir() and is_id(e.name))
        except FileNotFoundError:
            return []

    def tasks(self, *states: State) -> list["Task"]:
        found = {name: Task(self, name, state) for state in states for name in self.ids(state)}
        return [found[name] for name in sorted(found)]

    def find(self, task_id: str) -> "Task | None":
        places = (Task(self, task_id, state) for state in STATES if is_id(task_id))
        task = next((task for task in places if task.path.is_dir()), None)
        if task and has_an_alias(task.path.parent, task_id):
            # The disk folds names, and seals hold the exact id. A listing would be too slow.
            with suppress(OSError, InvalidFile, KeyError, TypeError):
                exact = documents.parse(task.path / "task.json")["task_id"]
                return replace(task, id=exact) if folded(exact) == folded(task_id) else task
        return task

    def get(self, task_id: str) -> "Task":
        if task := self.find(task_id):
            return task
        raise BifrostError(
            f"Task not found: {clip(task_id, 240)!r}.",
            "Use the task_id that create_task returned; list_tasks shows them all.",
        )

    def read(self, task_id: str, reader: Callable[["Task"], T]) -> T:
        """Read a task without its lock, starting over if it moves meanwhile."""
        while True:
            task = self.get(task_id)
            try:
                value = reader(task)
            except (OSError, BifrostError):
                if task.path.is_dir():
                    raise
            else:
                if task.path.is_dir():
                    return value


@dataclass(frozen=True)
class Task:
    """A task where it was last seen. Only the holder of its lock may write or move it."""

    spool: Spool
    id: str
    state: State

    @cached_property
    def path(self) -> Path:
        return self.spool.root.joinpath(self.state, self.id)

    @property
    def scratch(self) -> Path:
        """Working files that are no evidence. Unlike `path`, it never moves."""
        return self.spool.root / "tmp" / f"run-{self.id}"

    @property
    def frozen_config(self) -> Path:
        """The config that it began with. Apart from `scratch`, which its notifier outlives."""
        return self.spool.root / "tmp" / f"config-{self.id}"

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @cached_property
    def history(self) -> Path:
        """Sealed entries on what happened later, since nothing is written in a sealed task."""
        return self.spool.root / "history" / self.id

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def load(self, document: Document[Record]) -> Record:
        path = self.path / document.name
        try:
            return document.load(path)
        except OSError as error:
            raise InvalidFile(f"{path} cannot be read: {error.strerror}.") from None

    def load_if_sound(self, document: Document[Record]) -> Record | None:
        """A document that may be missing or damaged, for a caller that can do without it."""
        with suppress(InvalidFile):
            return self.load(document)
        return None

    def load_attempts(self, document: Document[Record]) -> list[Record]:
        """The sound ones of each attempt's copies of a document, oldest first."""
        names = sorted(path.name for path in self.path.glob(f"attempt-*.{document.name}"))
        copies = (*(replace(document, name=name) for name in names), document)
        return [record for copy in copies if (record := self.load_if_sound(copy))]

    def save(self, document: Document[Record], record: Record) -> None:
        document.save(self.path / document.name, record)

    def write(self, name: str, text: str) -> None:
        write_text(self.path / name, text)

    def move(self, state: State) -> "Task":
        moved = Task(self.spool, self.id, state)
        sync_folders(self.path)
        rename(self.path, moved.path)
        sync_folders(moved.path.parent, self.path.parent)
        return moved
