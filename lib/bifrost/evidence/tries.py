"""A retry in place finds the work of earlier tries in the folder. All of it is one change."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from bifrost.evidence import decisions, own_change, placement
from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.git_watch import GitWatch
from bifrost.evidence.recorder_state import State
from bifrost.evidence.rewind import Rewinder, text_without
from bifrost.evidence.snapshot import Snapshot
from bifrost.spool import stored
from bifrost.spool.layout import ENDED, Task
from bifrost.spool.records.changes import Changes


@dataclass(frozen=True)
class Try:
    task: Task
    changed: Changes


def in_the_folder(task: Task) -> list[Try]:
    """The tries before this one that were neither undone nor committed, newest first.

    One is left out if the task's own change, or that of a later try, covers it.
    """
    own = task.load_if_sound(stored.CHANGES)
    found, covered = [], set(own.get("earlier_tries", ()) if own else ())
    for each in reversed(_earlier(task)):
        changed = each.load_if_sound(stored.CHANGES)
        if each.id in covered or not changed or not changed["snapshots"]:
            continue
        covered.update(changed.get("earlier_tries", ()))
        is_live = not placement.of(each).is_out and "landing" not in (decisions.of(each) or {})
        if is_live and (
            changed["changed_files"] or changed["changes_not_in_patch"] or "backups" in changed
        ):
            found.append(Try(each, changed))
    return found


def _earlier(task: Task) -> list[Task]:
    """Those in place that come from the same first try, oldest first."""
    if not task.load(stored.REQUEST).get("retry_of"):
        return []
    plan = task.id.split("_", 2)[-1]  # A task's id ends with its plan's.
    others = (t for t in task.spool.tasks(*ENDED) if t.id.endswith(plan) and t.id < task.id)
    first_try: dict[str, str] = {}
    in_place = []
    for each in (*sorted(others, key=lambda other: other.id), task):
        request = each.load_if_sound(stored.REQUEST) or {}
        original = request.get("retry_of") or each.id
        first_try[each.id] = first_try.get(original, original)
        if each is not task and request.get("isolation", "none") == "none":
            in_place.append(each)
    return [each for each in in_place if first_try[each.id] == first_try[task.id]]


@dataclass(frozen=True)
class Chain:
    """Takes the earlier tries out of what a retry finds. The folder itself is not written."""

    task_id: str
    folder: Folder
    tries: list[Try]

    @classmethod
    def of(cls, task: Task, folder: Folder, *, in_place: bool) -> "Chain":
        # With another store, the folder holds another repository by now.
        tries = [
            each
            for each in (in_the_folder(task) if in_place else ())
            if (trees := each.changed["snapshots"]) and trees["store"] == folder.store.name
            if folder.store.has(trees["after"])
        ]
        return cls(task.id, folder, tries)

    def ignore_files(self) -> dict[str, bytes]:
        """The .gitignore files that they changed, so that a rule of theirs hides nothing."""
        found: dict[str, bytes] = {}
        with self.folder.store.reader() as blobs:
            for edit in (edit for each in self.tries for edit in self._patch(each)):
                if edit.path.rpartition("/")[2] == ".gitignore":
                    old, new = (blobs.read(blob) if blob else b"" for blob in (edit.old, edit.new))
                    now = found.get(edit.path, self.folder.read(edit.path)[1])
                    found[edit.path] = text_without(old, new, now)
        return found

    def rewind(self, state: State) -> None:
        """Make the first snapshot, the backup and git's state those of the first try's start."""
        git, folder = state.git, self.folder
        state.before = self._without(state.before, git, self._patch)
        state.backup = self._without(
            state.backup, git, lambda each: own_change.backed_up(folder, each.changed)
        )
        for each in self.tries:
            state.earlier_tries += [each.task.id, *each.changed.get("earlier_tries", ())]
            # But for what the user has put right since.
            state.uncarried_earlier += [
                change
                for change in each.changed["changes_not_in_patch"]
                if os.path.lexists(folder.place(change["path"])) != (change["change"] == "deleted")
            ]
            found, left = (
                each.task.load_if_sound(d) for d in (stored.GIT_BEFORE, stored.GIT_AFTER)
            )
            if found and left:
                git.include(each.changed["git_changes"], left, found)

    def began_at(self, state: State) -> str | None:
        """When the first try began, if the base must do without files that the tries wrote.

        Otherwise it keeps the ignored files that the user has saved since, which tests may need.
        """
        if all(change["reason"] == "generated" for change in state.uncarried_earlier):
            return None
        return self.tries[-1].task.load(stored.WORKSPACE_BEFORE)["captured_at"]

    def _patch(self, each: Try) -> list[Edit]:
        assert each.changed["snapshots"]
        return own_change.edits(self.folder, each.changed["snapshots"]["before"], each.changed)

    def _without(
        self, snapshot: Snapshot, git: GitWatch, edits_of: Callable[[Try], list[Edit]]
    ) -> Snapshot:
        with self.folder.store.reader(git.borrowing) as blobs:
            rewinder = Rewinder(self.task_id, self.folder, blobs)
            for each in self.tries:
                edits = self._uncommitted(each, edits_of(each), rewinder, git)
                files = self.folder.store.files(snapshot.tree) if snapshot.tree else {}
                back = [
                    replace(edit, old=now, new=rewinder.without(edit.old, edit.new, now))
                    for edit in edits
                    if (now := files.get(edit.path)) or not self.folder.at(edit.path)
                ]
                snapshot = rewinder.amended(snapshot, [e for e in back if e.old != e.new])
        return snapshot

    def _uncommitted(
        self, each: Try, edits: list[Edit], rewinder: Rewinder, git: GitWatch
    ) -> Iterator[Edit]:
        """What the user has committed since a try is theirs."""
        then = each.task.load_if_sound(stored.GIT_AFTER)
        since = git.between(then["head"] if then else None, git.before["head"])
        for edit in edits:
            delta = since.get(edit.path)
            if not (delta and rewinder.has(edit.old, edit.new, delta.after)):
                yield edit
