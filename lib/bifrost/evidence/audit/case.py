"""All that the auditor may know of a task: its files in the spool, and its snapshots."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from bifrost.base.text import tail_of
from bifrost.evidence.audit.finding import Weight
from bifrost.evidence.audit.stored import (
    MAX_READ_BYTES,
    MAX_TOTAL_BYTES,
    Diff,
    StoredTexts,
    as_text,
    read_diff,
)
from bifrost.evidence.store import Store
from bifrost.spool import stored
from bifrost.spool.layout import Document, Record, Task
from bifrost.spool.records.audit import Check
from bifrost.spool.records.changes import Snapshots
from bifrost.spool.records.run import CheckerReport
from bifrost.spool.records.status import Plan

_NO_PLAN: Plan = {"plan_id": "", "title": "", "content": "", "created_at": ""}


def check(
    name: str, result: Weight, detail: str, at: tuple[str, int | None] | None = None
) -> Check:
    """`at` is a path and a line."""
    found = Check(name=name, result="pass" if result == "note" else result, detail=detail)
    if at:
        found["path"], found["line"] = at
    return {**found, "note": True} if result == "note" else found


class Case:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.request = task.load_if_sound(stored.REQUEST) or {}
        self.status = task.load(stored.STATUS)
        self.changed = task.load(stored.CHANGES)
        self.verify = task.load(stored.VERIFY)
        self.plan = task.load_if_sound(stored.PLAN) or _NO_PLAN
        agent, runtime = task.load_if_sound(stored.AGENT), task.load_if_sound(stored.RUNTIME)
        self.message = agent["message"] if agent else ""
        self.left_running = agent.get("left_running", []) if agent else []
        self.over_budget = agent.get("over_budget") if agent else None
        # Where the task worked, if it got that far.
        self.folder = runtime["folder"] if runtime else ""
        self.seen_folder = runtime.get("seen_as", self.folder) if runtime else ""
        self.prompt = tail_of(task.path / "prompt.md", 2 * MAX_READ_BYTES)
        # Such a job has nothing to test, and what it says is about someone else's work.
        self.only_reads = task.has(stored.DISCLOSURE.name) and not self.changed["snapshots"]

    @cached_property
    def spoken_of(self) -> "Case":
        """A retry with no agent has the patch, but not the folder and commits that were claimed."""
        judged = self.task.spool.find(self.request.get("judges") or "")
        return Case(judged) if judged else self

    @cached_property
    def checker(self) -> CheckerReport | None:
        return self.task.load_if_sound(stored.CHECKER)

    def of_the_other_try(self, document: Document[Record]) -> Record | None:
        """The try before a repair, or the repair that was undone."""
        number = len(self.spoken_of.status.get("attempts", ()))
        other = replace(document, name=f"attempt-{number}.{document.name}")
        was_repaired = self.checker and "repair" in self.checker
        return self.spoken_of.task.load_if_sound(other) if was_repaired else None

    @property
    def _trees(self) -> Snapshots:
        trees = self.changed["snapshots"]
        assert trees, "Only a task with a diff is examined."
        return trees

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every path in the diff, with both names of a rename."""
        files = self.changed["changed_files"]
        return frozenset(p for c in files for p in (c["path"], c.get("old_path")) if p)

    @cached_property
    def _store(self) -> Store:
        return Store(self.task.spool, self._trees["store"])

    @cached_property
    def names_after(self) -> frozenset[str]:
        """Every file of the repo as the agent left it. In a large repo, this takes a while."""
        return frozenset(self._store.names(self._trees["after"]))

    @cached_property
    def diff(self) -> Diff:
        if not self.paths:
            return Diff([], [])
        return read_diff(self._store, self._trees["before"], self._trees["after"])

    def read_after(self, paths: Iterable[str]) -> dict[str, str]:
        """These files as the agent left them, as far as the limits allow."""
        texts, room = {}, MAX_TOTAL_BYTES
        with self._store.reader() as blobs:
            for path in sorted(filter(str.isprintable, paths)):
                content = blobs.find(f"{self._trees['after']}:{path}") if room > 0 else None
                room -= len(content or b"")
                if content is not None and len(content) <= MAX_READ_BYTES:
                    texts[path] = as_text(content)
        return texts

    def unchanged_since(self, tree: str, paths: Iterable[str]) -> list[str]:
        """Those of `paths` that are now as they were in another task's snapshot."""
        if not paths or not self._store.has(tree):
            return []
        changed = {delta.path for delta in self._store.deltas(tree, self._trees["after"])}
        return [path for path in paths if path not in changed]

    @contextmanager
    def files_before(self) -> Iterator[Callable[[], Mapping[str, str]]]:
        """A way to list the repo as the agent found it, which many audits never need."""
        with self._store.reader() as blobs:
            yield lambda: StoredTexts.of_tree(self._store, self._trees["before"], blobs)
