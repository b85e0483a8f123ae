"""A retry in place finds the work of earlier tries in the folder. All of it is one change."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.evidence import decisions, ignore, own_change, placement
from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.ignore import IgnoreRules
from bifrost.evidence.recorder_state import State
from bifrost.evidence.repository import Repository
from bifrost.evidence.rewind import Rewinder, text_without
from bifrost.evidence.walk import Listing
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
        is_untouched = placement.of(each).state == "as_it_ended"
        has_traces = is_untouched and changed["changes_not_in_patch"]
        is_landed = "landing" in (decisions.of(each) or {})
        if (placement.is_in_the_folder(each) or has_traces) and not is_landed:
            found.append(Try(each, changed))
    return found


def covering(task: Task) -> Task | None:
    """The latest retry of whose change this try is a part."""
    for each in reversed(_of_the_same_plan(task)):
        changed = each.load_if_sound(stored.CHANGES)
        if changed and task.id in changed.get("earlier_tries", ()):
            return each
    return None


def _of_the_same_plan(task: Task) -> list[Task]:
    plan = task.id.split("_", 2)[-1]  # A task's id ends with its plan's.
    return sorted((t for t in task.spool.tasks(*ENDED) if t.id.endswith(plan)), key=lambda t: t.id)


def _earlier(task: Task) -> list[Task]:
    """Those in place that come from the same first try, oldest first."""
    if not task.load(stored.REQUEST).get("retry_of"):
        return []
    first_try: dict[str, str] = {}
    in_place = []
    for each in (*(other for other in _of_the_same_plan(task) if other.id < task.id), task):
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

    def ignore_rules(
        self, listing: Listing, found: Repository | None, scratch: Path
    ) -> IgnoreRules:
        """The rules without theirs, which so hide nothing but what the user has written since."""
        folder = self.folder
        rewound: dict[str, bytes] = {}
        edits = [edit for each in self.tries for edit in self._edits(each)]
        for edit in (edit for edit in edits if edit.path.rpartition("/")[2] == ".gitignore"):
            with folder.store.reader() as blobs:
                old, new = (blobs.read(blob) if blob else b"" for blob in (edit.old, edit.new))
            now = rewound.get(edit.path, folder.read(edit.path)[1])
            rewound[edit.path] = text_without(old, new, now)
        rules = ignore.freeze(folder.root, listing, found, rewound)
        rules = replace(rules, private=frozenset(self._copies()))
        if not rewound or not (trees := self.tries[0].changed["snapshots"]):
            return rules
        files, asked = [p for p in listing if not p.endswith("/")], (folder.store.path, scratch)
        bared = ignore.freeze(folder.root, listing, found).ignored(files, *asked)
        bared -= rules.ignored(bared, *asked)
        left = {edit.path: edit.new for edit in self._edits(self.tries[0])}
        left = folder.store.files(trees["after"]) | left
        private = (p for p in bared if not left.get(p) or folder.at(p) != left[p])
        return replace(rules, private=rules.private.union(private))

    def rewind(self, state: State) -> None:
        """Make the first snapshot, the backup and git's state those of the first try's start."""
        git, folder = state.git, self.folder
        state.copies = self._copies()
        for each in self.tries:
            with folder.store.reader(git.borrowing) as blobs:
                self._take_out(each, state, Rewinder(self.task_id, folder, blobs))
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

    def _copies(self) -> set[str]:
        """The files that they made beside the user's ignored ones, and that no patch may hold."""
        backups = filter(None, (each.changed.get("backups") for each in self.tries))
        return {path for each in backups for path, mode in each["modes"].items() if mode == "0"}

    def _edits(self, each: Try) -> list[Edit]:
        """Those of its agent and of its tests."""
        assert each.changed["snapshots"]
        own = own_change.edits(self.folder, each.changed["snapshots"]["before"], each.changed)
        return own_change.in_place(each.task, self.folder, own, each.changed)

    def _take_out(self, each: Try, state: State, rewinder: Rewinder) -> None:
        changed, git, store = each.changed, state.git, self.folder.store
        then = each.task.load_if_sound(stored.GIT_AFTER)
        since = git.between(then["head"] if then else None, git.before["head"])
        source, kept = (store.files(s.tree) for s in (state.before, state.backup))
        files = changed["changed_files"]
        patched = {path for f in files for path in (f["path"], f.get("old_path"))}
        state.not_rewound |= {*changed.get("not_rewound", ())} - since.keys()
        in_source: list[Edit] = []
        in_backup: list[Edit] = []
        for edit in self._edits(each):
            path, old, new = edit.path, edit.old, edit.new
            is_source = path in source or (path in patched and path not in kept)
            now, head = (source if is_source else kept).get(path), since.get(path)
            if head and (not old or rewinder.has(old, new, head.after)):
                # What the user has committed of it is theirs: a part of how the try began.
                without = rewinder.without(old, new, head.after)
                old = rewinder.without(head.after, without, old) if old else head.after
            if path in patched and path not in source and self.folder.at(path):
                state.not_rewound |= {path} if new else set()  # No patch can hold it any more.
            elif (now or not self.folder.at(path)) and (old or path in patched or not is_source):
                # A file that a try added stays added, with whatever the user has made of it.
                back = rewinder.without(old, new, now) if old else None
                if now and ((not old and now != new) or path in changed.get("possible_saves", ())):
                    state.saved_earlier.add(path)
                is_committed = head and head.after == now
                if is_source and not is_committed and rewinder.misses(old, new, now):
                    state.not_rewound.add(path)
                if back != now:
                    (in_source if is_source else in_backup).append(replace(edit, old=now, new=back))
        state.before = rewinder.amended(state.before, in_source)
        state.backup = rewinder.amended(state.backup, in_backup)
