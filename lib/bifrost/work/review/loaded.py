"""One task, loaded for the tools, the terminal and the page. Each fact is read on first use."""

import heapq
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar, cast

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.system.files import lstat, scandir
from bifrost.evidence import decisions, placement, seal
from bifrost.evidence.audit import auditor, reasons
from bifrost.evidence.changes import no_changes
from bifrost.evidence.placement import Placement
from bifrost.spool import stored
from bifrost.spool.layout import STATES, Document, Record, Spool, State, Task
from bifrost.spool.records.audit import Audit, Check, notes
from bifrost.spool.records.changes import Changes, FileStats
from bifrost.spool.records.common import Confinement, Verdict
from bifrost.spool.records.decision import Choice, Decision
from bifrost.spool.records.run import Start, Traffic, Usage
from bifrost.spool.records.status import Status
from bifrost.spool.records.verification import Proof, Verification, mended_in
from bifrost.work.review import questions
from bifrost.work.task import start, status
from bifrost.work.task.request import Request

View = TypeVar("View")
_MOST_KEPT = 2_000


@dataclass(eq=False)
class LoadedTask:
    folder: Task
    _tasks: "Tasks" = field(repr=False)
    # Differs once anything that was read may be out of date.
    version: int | None
    # Read at once, since a task that has not ended may move.
    status: Status = field(repr=False)
    request: Request = field(repr=False)

    def __post_init__(self) -> None:
        state, request = self.status, self.request
        self.id, self.ended = self.folder.id, self.folder.ended
        self.title, self.agent, self.repo_path = state["title"], state["agent"], state["repo_path"]
        # When it ended, or else began, or else was queued.
        self.at = state.get("finished_at") or state.get("started_at") or state["created_at"]
        # What it answers: a plan, in a repo. Nothing else answers what a job was asked.
        self.question = (not request.is_job and request.plan_id) or self.id, request.repo

    def evidence(self, document: Document[Record]) -> Record | None:
        # Until the task ends, a report may belong to an attempt that is about to be put aside.
        return self.folder.load_if_sound(document) if self.ended else None

    @cached_property
    def audit(self) -> Audit | None:
        if self.ended and self._tasks.checks_seals:
            return auditor.current(self.folder)
        return self.evidence(stored.AUDIT)

    @property
    def verdict(self) -> Verdict | None:
        return self.audit["verdict"] if self.audit else "fail" if self.ended else None

    @property
    def has_succeeded(self) -> bool:
        return self.status["status"] == "done" and self.verdict != "fail"

    @property
    def checks(self) -> list[Check]:
        return self.audit["checks"] if self.audit else []

    @cached_property
    def reasons(self) -> list[Check]:
        return reasons.of(self.folder, self.checks)

    @property
    def notes(self) -> list[Check]:
        return notes(self.checks)

    @cached_property
    def is_sound(self) -> bool:
        """False once its evidence was altered."""
        return all(check["result"] == "pass" for check in self.checks if check["name"] == "seal")

    @cached_property
    def changes(self) -> Changes:
        return self.evidence(stored.CHANGES) or no_changes()

    @property
    def files(self) -> list[FileStats]:
        return self.changes["file_stats"]

    @property
    def is_unrecorded(self) -> bool:
        """Whether it began its work, and ended before its changes could be recorded."""
        began = self.ended and self.folder.has(stored.WORKSPACE_BEFORE.name)
        return began and not self.changes["snapshots"]

    @cached_property
    def verify(self) -> Verification | None:
        return self.evidence(stored.VERIFY)

    @property
    def proof(self) -> Proof | None:
        """None if none was looked for, or it cannot be believed."""
        return self.verify.get("proof") if self.verify and self.is_sound else None

    @property
    def mended(self) -> str | None:
        """A sentence on what the checker caught and the agent mended, if anything."""
        return mended_in(self.verify) if self.is_sound else None

    @property
    def plan(self) -> str:
        return plan["content"] if (plan := self.folder.load_if_sound(stored.PLAN)) else ""

    @property
    def issue(self) -> str | None:
        return plan.get("issue") if (plan := self.folder.load_if_sound(stored.PLAN)) else None

    @property
    def message(self) -> str:
        """The agent's closing words."""
        return report["message"] if (report := self.evidence(stored.AGENT)) else ""

    @cached_property
    def question_for_you(self) -> str | None:
        is_to_the_user = self.is_sound and not self.request.is_job
        return questions.asked_in(self.message) if is_to_the_user else None

    @property
    def messages(self) -> list[str]:
        """Those of each attempt, but for a repair that was undone."""
        said = [report["message"] for report in self.folder.load_attempts(stored.AGENT)]
        return said[: said.index(said[-1]) + 1] if said else []

    @property
    def seconds(self) -> float | None:
        began, end = self.status.get("started_at"), self.status.get("finished_at")
        return clock.seconds_between(began, end if self.ended else None) if began else None

    @cached_property
    def usage(self) -> Usage:
        """Of each attempt's agent, and the checker."""
        checker = self.folder.load_if_sound(stored.CHECKER)
        return total_usage([*self.folder.load_attempts(stored.AGENT), checker or {}])

    @cached_property
    def confinement(self) -> Confinement | None:
        """None until it has begun."""
        runtime = self.folder.load_if_sound(stored.RUNTIME)
        return runtime["confinement"] if runtime else None

    @property
    def is_unconfined(self) -> bool:
        return self.confinement == "none"

    @cached_property
    def traffic(self) -> Traffic | None:
        return result.get("network") if (result := self.evidence(stored.RESULT)) else None

    @cached_property
    def decision(self) -> Decision | None:
        return decisions.of(self.folder)

    @property
    def choice(self) -> Choice | None:
        return self.decision["decision"] if self.decision else None

    @cached_property
    def placement(self) -> Placement:
        return placement.of(self.folder)

    @cached_property
    def start(self) -> Start | None:
        return start.of(self.folder)

    @property
    def stacked_on(self) -> str | None:
        # If the task that it named was retried after a pause, it started from that retry.
        named = self.request.from_task
        return self.start["from_task"] if named and self.start else named

    @cached_property
    def beneath(self) -> list["LoadedTask"]:
        """The tasks that it is stacked on, nearest first, down to any that is gone."""
        found = {self.id: (task := self)}
        while (name := task.stacked_on) and name not in found and (below := self._tasks.find(name)):
            task = found[name] = below
        return [*found.values()][1:]

    @property
    def last_try(self) -> "LoadedTask | None":
        """The try whose result this one went on from, or else the one that it replaces."""
        continued = self.start["continues"] if self.start else None
        return self._tasks.find(continued or self.request.retry_of)

    def is_rival_of(self, other: "LoadedTask") -> bool:
        """Rivals answer one plan in one repo, and neither is stacked on the other."""
        return (
            self.question == other.question
            and self.id not in (task.id for task in (other, *other.beneath))
            and other.id not in (task.id for task in self.beneath)
        )


@dataclass
class Tasks:
    """Loads a spool's tasks, and keeps each ended one until its files or its history change."""

    spool: Spool
    # Off only for counting very many tasks by their stored verdicts.
    checks_seals: bool = True
    _kept: dict[str, LoadedTask] = field(default_factory=dict)

    @classmethod
    def of(cls, config: Config) -> "Tasks":
        return cls(Spool(config.spool_dir))

    def get(self, task_id: str) -> LoadedTask:
        return self.spool.read(task_id, self._load)

    def read(self, task_id: str, view: Callable[[LoadedTask], View]) -> View:
        """A view of a task, made again if the task moves meanwhile."""
        return self.spool.read(task_id, lambda folder: view(self._load(folder)))

    def find(self, task_id: str | None) -> LoadedTask | None:
        return next(self.each([task_id or ""]), None)

    def each(self, task_ids: Iterable[str]) -> Iterator[LoadedTask]:
        return self.views(task_ids, lambda task: task)

    def views(self, task_ids: Iterable[str], view: Callable[[LoadedTask], View]) -> Iterator[View]:
        """A view of each task that has not been pruned meanwhile."""
        for task_id in task_ids:
            with suppress(BifrostError):
                yield self.read(task_id, view)

    def _load(self, folder: Task) -> LoadedTask:
        version, kept = _version(folder) if self.checks_seals else None, self._kept.get(folder.id)
        # The tasks beneath it matter only once they have been loaded.
        beneath = vars(kept).get("beneath", ()) if kept else ()
        if kept and kept.version == version and all(map(_is_current, beneath)):
            return kept
        state, request = status.current(folder), status.request_or_stand_in(folder)
        task = LoadedTask(folder, self, version, state, request)
        if len(self._kept) >= _MOST_KEPT:
            self._kept = {}
        if version is not None:
            self._kept[task.id] = task
        return task

    def ids(self, states: Iterable[State] = STATES) -> set[str]:
        found: set[str] = set()
        for state in states:
            with suppress(FileNotFoundError):
                # A dot marks what is no task: a dropped file, or one that was set aside.
                found.update(n for n in os.listdir(self.spool.root / state) if "." not in n)
        return found

    def unmarked(self, checked: int = 300) -> set[str]:
        """The ids of the tasks that may be undecided, found without reading the older ones."""
        marked = decisions.marked(self.spool)
        # A mark proves nothing, so the newest are checked against the sealed decisions.
        newest = filter(None, map(self.spool.find, heapq.nlargest(checked, marked)))
        return (self.ids() - marked) | {task.id for task in newest if not decisions.of(task)}

    def rivals(self, task: LoadedTask) -> list[LoadedTask]:
        """Decided or not, oldest first. A task's other tries are among them."""
        # A task's id ends with its plan's, which saves loading all the others.
        ending = task.id.split("_", 2)[-1]
        alike = self.each(sorted(name for name in self.ids() if name.endswith(ending)))
        return [other for other in alike if other.is_rival_of(task)]


def _version(task: Task) -> int | None:
    if not task.ended:
        return None
    # No program can set a ctime.
    with scandir(task.path) as files:
        marks = {(file.name, file.stat(follow_symlinks=False).st_ctime_ns) for file in files}
    with suppress(OSError):
        marks.add(("", lstat(seal.key_path(task.spool)).st_ctime_ns))
    return hash((task.state, frozenset(marks), placement.version(task)))


def _is_current(task: LoadedTask) -> bool:
    return task.ended and task.folder.path.is_dir() and task.version == _version(task.folder)


def total_usage(reports: Iterable[Mapping[str, object]]) -> Usage:
    """Tokens and cost as the agents reported them."""
    totals: dict[str, float | None] = dict.fromkeys(Usage.__annotations__)
    for report in reports:
        for key, total in totals.items():
            if isinstance(amount := report.get(key), int | float):
                totals[key] = (total or 0) + amount
    return cast(Usage, totals)
