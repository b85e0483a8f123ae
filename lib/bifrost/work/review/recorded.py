"""An ended task's change as the snapshots hold it, for a person to undo or apply."""

import os
from dataclasses import dataclass
from functools import cached_property

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.system import programs
from bifrost.evidence import identity, own_change
from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.store import Delta, Store
from bifrost.spool import stored
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.changes import Changes
from bifrost.work.task.request import Request, workspace_of

# A change of so many files takes long enough for a person to be told.
SLOW_FILES = 1000


@dataclass(frozen=True)
class Recorded:
    config: Config
    task: Task
    request: Request
    changed: Changes
    store: Store
    before: str
    # None if the task's changes were not captured, as on a full disk.
    after: str | None

    @classmethod
    def of(cls, config: Config, task_id: str) -> "Recorded":
        task = Spool(config.spool_dir).get(task_id)
        if not task.ended:
            raise BifrostError(f"{task.id} is still {task.state}.", "Wait for it, or cancel it.")
        changed, request = task.load(stored.CHANGES), Request.of(task)
        after = changed["snapshots"]["after"] if changed["snapshots"] else None
        first = own_change.first_snapshot(task, request.repo, changed)
        if not first or not (after or request.isolation == "none"):
            raise BifrostError(f"{task.id} ended before any change was recorded.")
        # It need not exist: deleting it may be the very thing to undo.
        if workspace_of(config).resolve(request.resolved_repo_path, "undo") != request.repo:
            raise BifrostError(f"{request.repo} now leads somewhere else.", "Put it back first.")
        store, before = first
        if not (store.has(before) and store.has(after or before)):
            raise BifrostError(
                f"The snapshots of {task.id} are gone.",
                f"Use `git apply` with {task.path / 'diff.patch'}; -R reverses it.",
            )
        return cls(config, task, request, changed, store, before, after)

    @property
    def in_place(self) -> bool:
        return self.request.isolation == "none"

    @property
    def folder(self) -> Folder:
        return Folder(self.request.repo, self.store)

    def deltas(self, *options: str) -> list[Delta]:
        return self.store.deltas(self.before, self.after or self.before, *options)

    def file_names(self) -> list[list[str]]:
        """Those of all files before the change, and after it."""
        return [self.store.names(tree) for tree in (self.before, self.after or self.before)]

    @cached_property
    def own_edits(self) -> list[Edit]:
        return own_change.edits(self.folder, self.before, self.changed)

    @cached_property
    def all_edits(self) -> list[Edit]:
        """In place, with those to the files that no patch carries."""
        own = self.own_edits
        return (
            own_change.in_place(self.task, self.folder, own, self.changed) if self.in_place else own
        )

    @property
    def own_blobs(self) -> set[str]:
        """The ids of those in `all_edits` that the snapshots hold."""
        sides = (side for e in self.all_edits for side in (e.old, self.after and e.new))
        return {side.id for side in sides if side}

    def command_to_read(self, blob_id: str) -> str:
        return programs.spelled(
            ["git", f"--git-dir={self.store.path}", "cat-file", "blob", blob_id]
        )

    def require_same_repo(self) -> None:
        if not self._is_same_repo():
            raise BifrostError(
                f"{self.request.repo} is no longer the repo that {self.task.id} worked on.",
                f"Put that one back, or use `git apply` with {self.task.path / 'diff.patch'}; "
                "-R reverses it.",
            )

    def _is_same_repo(self) -> bool:
        repo = self.request.repo
        mark = self.changed.get("repo_mark")
        if mark and mark == identity.mark_of(repo) and repo.is_dir():
            return True
        shared = identity.shares_history(self.task, repo)
        if shared is not None:
            # An agent that was not seen to end may have deleted the repo.
            return shared or (self.after is None and not os.path.lexists(repo / ".git"))
        # With no commit to go by, some file that the task left alone must still be there.
        others = set(self.store.names(self.before)) - {edit.path for edit in self.own_edits}
        if others:
            return any(os.path.lexists(repo / path) for path in others)
        return self.in_place or repo.is_dir()
