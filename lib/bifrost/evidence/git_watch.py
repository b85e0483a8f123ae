"""Git over the course of one task: what moved, who moved it, and what uncommitted work was lost."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bifrost.evidence import repository, steering, uncommitted, users_git
from bifrost.evidence.repository import Repository
from bifrost.evidence.snapshot import Snapshot
from bifrost.evidence.store import Delta, Store
from bifrost.spool.records.changes import ErasedWork, GitChange, GitState


@dataclass
class GitWatch:
    """Its fields are plain values, since they are saved with the recorder's."""

    folder: str
    before: GitState
    nested: uncommitted.Origins
    # The files and folders outside .git that steer git.
    steering: list[str]
    # The task cannot write to git's folders, so whatever happens there is the user's doing.
    out_of_reach: bool
    # None if there was no time to find out.
    work: uncommitted.Work | None = None
    began: int = field(default_factory=lambda: int(time.time()))

    @classmethod
    def begin(
        cls,
        repo: Path,
        folder: Path,
        found: Repository | None,
        nested: list[str],
        out_of_reach: bool,
    ) -> "GitWatch":
        origins = uncommitted.nested_origins(folder, nested)
        watched = steering.to_watch(repo, folder, nested) if found or nested else []
        watch = cls(str(folder), repository.state_of(found), origins, watched, out_of_reach)
        watch.before = watch._with_steering(watch.before)
        return watch

    @property
    def repository(self) -> Repository | None:
        saved = self.before["repository"]
        return Repository.from_record(saved) if saved else None

    @property
    def borrowing(self) -> dict[str, str]:
        return uncommitted.borrowing(self._origins(self.before))

    def now(self) -> GitState:
        found = self.repository or repository.locate(Path(self.folder))
        return self._with_steering(repository.state_of(found))

    def between(self, old: str | None, new: str | None) -> dict[str, Delta]:
        found = self.repository
        return users_git.between(found, Path(self.folder), old, new) if found else {}

    def include(self, changes: list[GitChange], left: GitState, found: GitState) -> None:
        """Count an earlier try's `changes` as this task's, where git is still as that `left` it."""
        before = self.before
        for change in changes:
            kind, name = change["kind"], change["name"]
            if kind in ("head", "branch") and before[kind] == left[kind]:
                before[kind] = found[kind]
            elif kind in ("ref", "steering"):
                key: Literal["refs", "steering"] = "refs" if kind == "ref" else "steering"
                if before[key].get(name) == left[key].get(name):
                    before[key].pop(name, None)
                    before[key] |= {name: found[key][name]} if name in found[key] else {}

    def _with_steering(self, state: GitState) -> GitState:
        top = Path(saved["top"] if (saved := self.before["repository"]) else self.folder)
        marks = repository.marks(map(Path, self.steering), top)
        return {**state, "steering": state["steering"] | marks}

    def tasks_changes(self, after: GitState) -> list[GitChange]:
        changes, found = repository.changes_between(self.before, after), self.repository
        if found and self.out_of_reach:
            return [c for c in changes if not users_git.is_the_users(c, found, Path(self.folder))]
        return changes

    def note_work(self, store: Store, first: Snapshot, scratch: Path) -> None:
        origins = self._origins(self.before)
        self.work = uncommitted.at_start(store, origins, first, Path(self.folder), scratch)

    def note_no_work(self) -> None:
        """For a checkout of a commit: whatever differs from that is not the user's doing."""
        if self.work:
            self.work = uncommitted.Work({}, {*self.work.converted, *self.work.files})

    def began_with_work(self, repo: Path) -> bool:
        """In `repo`, or in the rest of its repository, which tests may use. If in doubt, yes."""
        if self.work is None or self.work.files:
            return True
        found = self.repository
        is_a_part = found is not None and found.top != Path(self.folder)
        return is_a_part and uncommitted.lies_beside(repo)

    def erased(
        self, store: Store, work: uncommitted.Work, made: Iterable[Delta]
    ) -> list[ErasedWork]:
        """Which of the task's changes destroyed the user's work, and how."""
        with store.reader(self.borrowing) as blobs:
            fates = ((delta.old_path, uncommitted.fate(work, delta, blobs)) for delta in made)
            return [{"path": path, "how": how, "restorable": True} for path, how in fates if how]

    def is_dirty(self, store: Store, after: GitState, last: Snapshot, made: list[Delta]) -> bool:
        assert self.work is not None
        if after["head"] == self.before["head"] and not made:
            return bool(self.work.files)
        as_before = self.work.converted - {delta.old_path for delta in made}
        return uncommitted.is_dirty(store, self._origins(after), last, but=as_before)

    def _origins(self, state: GitState) -> uncommitted.Origins:
        return uncommitted.origin_of(Path(self.folder), state) | self.nested
