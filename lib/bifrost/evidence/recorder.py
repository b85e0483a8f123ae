"""One task's snapshots, from before the agent to after verification, and the files they yield."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.base.files import remove_tree, replacing
from bifrost.base.interruption import unless_cut
from bifrost.evidence import (
    build_output,
    changes,
    meanwhile,
    repository,
    unseen_code,
    users_git,
)
from bifrost.evidence.backup import Backup
from bifrost.evidence.folder import Folder
from bifrost.evidence.git_watch import GitWatch
from bifrost.evidence.meanwhile import Meanwhile
from bifrost.evidence.recorder_state import Outside, State
from bifrost.evidence.scope import ScopeWatch
from bifrost.evidence.snapshot import Snapshot, Snapshotter, keep_unseen
from bifrost.evidence.store import Delta, Store
from bifrost.evidence.tries import Chain
from bifrost.evidence.uncommitted import Work
from bifrost.evidence.walk import Listing, differing, respelt, settle, walk, without_implied_folders
from bifrost.guard.sensitive import SensitivePaths
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import (
    Changes,
    GitState,
    OutsideChange,
    SnapshotOverview,
)

# A task may outlive its last heartbeat by one interval, and by the time it takes to be killed.
_HEARTBEAT_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Inherited:
    """For a folder that holds the work of earlier tasks."""

    # Their files, which stay source whatever ignore rules they added.
    paths: Sequence[str]
    # The folder before any of them. Only how this differs from HEAD is the user's work.
    users_tree: str


class Recorder:
    def __init__(self, config: Config, task: Task, state: State) -> None:
        self._config, self._task, self._state = config, task, state
        self._folder = Path(state.folder)
        self.store = Store(task.spool, state.store)
        self.git = state.git
        self._scope = ScopeWatch(config, state)
        sensitive = SensitivePaths(config.sensitive_paths)
        self._snapshotter = Snapshotter(
            task.id,
            self._folder,
            self.store,
            state.rules,
            sensitive,
            config.own_files,
            task.scratch,
        )
        self._backup = Backup(config, self._snapshotter, state)
        self._record = changes.no_changes()
        # After this, in nanoseconds, the task was dead and can have changed nothing.
        self._alive_until = float("inf")
        self._late: list[OutsideChange] = []

    @classmethod
    def begin(
        cls,
        config: Config,
        task: Task,
        repo: Path,
        folder: Path,
        top: Path,
        dependencies: Sequence[Path],
        outside_means: Outside,
        inherited: Inherited | None,
    ) -> "Recorder":
        """Take the first snapshot of `folder`, which is `repo` or lies in the worktree `top`.

        What the agent does in the `dependencies` is thrown away unread.
        """
        found = repository.locate(folder)
        store = Store.for_repo(task.spool, repo, found.object_format if found else "sha1")
        earlier = Chain.of(task, Folder(folder, store), in_place=folder == repo)
        listing = walk(folder, skip=[config.spool_dir, *dependencies])
        rules = earlier.ignore_rules(listing, found, task.scratch)
        if inherited:
            rules = replace(rules, tracked=rules.tracked.union(inherited.paths))
        confined = outside_means == "unwatched"
        out_of_reach = bool(confined and found and users_git.is_out_of_reach(config, repo, found))
        state = State(
            folder=str(folder),
            top=str(top),
            store=store.name,
            outside_means=outside_means,
            isolated=folder != repo,
            git=GitWatch.begin(repo, folder, found, rules.nested, out_of_reach),
            rules=rules,
            rest_of_worktree=walk(top, skip=[folder, *dependencies]),
            dependencies=[*map(str, dependencies)],
        )
        recorder = cls(config, task, state)
        state.outside = recorder._scope.look()
        settle(chain(listing.values(), state.outside.values()))
        state.before = state.current = recorder._snapshotter.first(listing)
        if state.isolated:
            state.came_with_the_checkout = set(state.before.left_out)
        else:
            recorder._backup.take()
            earlier.rewind(state)
        task.save(stored.GIT_BEFORE, state.git.before)
        overview = recorder._overview(state.before)
        overview["captured_at"] = earlier.began_at(state) or overview["captured_at"]
        if state.backup.tree:
            overview["backup"] = state.backup.tree
        task.save(stored.WORKSPACE_BEFORE, overview)
        users = replace(state.before, tree=inherited.users_tree) if inherited else state.before
        unless_cut(lambda: state.git.note_work(store, users, task.scratch))
        return recorder

    @classmethod
    def resume(cls, config: Config, task: Task) -> "Recorder | None":
        """The recorder of a runner that died, if it got as far as starting the agent."""
        return cls(config, task, state) if (state := State.load(task)) else None

    def after_death(self, last_seen: float) -> None:
        """Record what a task left, perhaps long after, when the user has been at work again."""
        self._alive_until = (last_seen + _HEARTBEAT_GRACE_SECONDS) * 1e9
        # With changed-files.json the agent's work is recorded, and what came later is the tests'.
        if recorded := self._task.load_if_sound(stored.CHANGES):
            self._record = recorded
            listing, self._state.touched = self._look()
            users = meanwhile.of(self._task, self._state, self.git.now())
            by_git = users.by_git if users else set()
            self._backup.record_fates(self._record, listing, by_git, by_tests=True)
            self._save()
        else:
            self.after_agent()

    @property
    def first_tree(self) -> str:
        return self._state.before.tree

    @property
    def current_tree(self) -> str:
        """Before the agent of a retry, this holds the earlier tries, unlike `first_tree`."""
        return self._state.current.tree

    @property
    def earlier_tries(self) -> list[str]:
        return self._state.earlier_tries

    def checkpoint(self) -> None:
        """Call just before the agent starts."""
        self._scope.note_own_files(self._task)
        self._state.save(self._task)

    def after_agent(self) -> Changes:
        """Write the patch and changed-files.json for all that the agent has done."""
        task, state, store = self._task, self._state, self.store
        listing, changed = self._look()
        changed |= state.left_by_tests
        state.touched |= changed
        for old, new in respelt(
            self._folder, changed & state.current.left_out.keys(), listing
        ).items():
            if listing[new] == state.current.listing[old]:  # It only went along with its folder.
                state.touched -= {old, new}
        state.copies |= self._backup.copies_among(changed - state.current.listing.keys())
        private = state.current.left_out | dict.fromkeys(state.copies, "sensitive")
        last = replace(state.current, left_out=private)
        after = state.current = self._snapshotter.next(last, listing, changed)
        git_after = self.git.now()
        users = unless_cut(lambda: meanwhile.of(task, state, git_after))
        users = users or Meanwhile(state.before, self.git.work, set())
        before = users.before
        deltas = store.deltas(before.tree, after.tree, "-M", "--numstat")
        self._write_patch(before.tree, after.tree)
        task.save(stored.GIT_AFTER, git_after)
        task.save(stored.WORKSPACE_AFTER, self._overview(after))

        made = self._snapshotter.generated(after, after.listing)
        unwanted: tuple[str, ...] = ()
        if state.isolated:
            commands = task.load(stored.REQUEST)["verify_commands"]
            unwanted = unseen_code.to_remove(made, before.listing, state.touched, commands)
        patched = [delta.path for delta in deltas]
        inspection = unseen_code.Inspection(made, before.listing, after, patched, unwanted)
        uncarried = changes.not_in_patch(before, after, state.touched - users.by_git, inspection)
        self._record = {
            **changes.in_patch(store, deltas, before.listing),
            "changes_not_in_patch": changes.together(state.uncarried_earlier, uncarried),
            "git_changes": self.git.tasks_changes(git_after),
            "snapshots": {"store": store.name, "before": before.tree, "after": after.tree},
        }
        if state.earlier_tries:
            self._record["earlier_tries"] = state.earlier_tries
        if state.not_rewound:
            self._record["not_rewound"] = sorted(state.not_rewound)
        if not unless_cut(lambda: self._note_uncommitted_work(git_after, users.work, deltas)):
            self._record["not_checked"] = ["erased_work"]
        # A file that grew too large, or became a socket, is as good as deleted to the snapshot.
        if unfit := {p for p in changed if before.holds(p) and p in after.left_out}:
            files = store.files(before.tree)
            lost = [Delta("deleted", p, p, files[p], None, 0, 0) for p in unfit]
            state.backup = self._backup.with_source(lost)
        self._backup.record_fates(self._record, listing, users.by_git)
        record = self._save()
        for folder in unwanted:
            remove_tree(self._folder / folder)
        if unwanted:
            left = {path: mark for path, mark in listing.items() if not path.startswith(unwanted)}
            state.current = replace(after, listing=left)
        return record

    def _note_uncommitted_work(
        self, git_after: GitState, work: Work | None, deltas: list[Delta]
    ) -> bool:
        record, git, store = self._record, self.git, self.store
        if work is None:
            return False
        record["workspace_dirty_before"] = bool(work.files)
        record["workspace_dirty_after"] = git.is_dirty(
            store, git_after, self._state.current, deltas
        )
        record["erased_work"] = git.erased(store, work, deltas)
        return True

    def give_up_ignored_files(self) -> list[str]:
        """Those that the agent made, and that the caller will take out of the folder."""
        state = self._state
        now, made = state.current, state.touched - state.came_with_the_checkout
        ignored = {path for path in made if now.left_out.get(path) in ("ignored", "generated")}
        kept = {path: mark for path, mark in now.listing.items() if path not in ignored}
        state.current = replace(now, listing=kept)
        return sorted(ignored & now.listing.keys())

    def ignored_work(self) -> dict[str, bool]:
        """The ignored files that the agent wrote and that are still there. True if it made one."""
        state = self._state
        now = state.current
        return {
            path: path not in state.before.listing
            for path in state.touched & now.listing.keys()
            if now.left_out.get(path) in ("ignored", "generated") and not path.endswith("/")
        }

    def after_verification(self) -> Changes:
        """Note what the test run changed. None of it enters the patch."""
        state, source = self._state, self._state.current
        listing, changed = self._look()
        paths = without_implied_folders([p for p in changed if not p.startswith(".git/")])
        held = [path for path in paths if source.holds(path)]
        # By content, since a build may only have touched them.
        tested = self._snapshotter.next(source, listing, held).tree
        deltas = self.store.deltas(source.tree, tested)
        rewritten = {delta.path for delta in deltas if delta.before}
        self._record["verification_changes"] = changes.by_the_tests(
            paths, rewritten, source, listing
        )
        git_then, git_now = self._task.load(stored.GIT_AFTER), self.git.now()
        self._record["git_changes"] = self.git.tasks_changes(git_now)
        if state.isolated:
            listing = build_output.clear(self._snapshotter, source, listing, changed)
            paths = [path for path in paths if path in listing or path in source.listing]
        else:
            # After a stash or a commit, git has the work that left the folder.
            lost = [d for d in deltas if d.before and git_then["refs"] == git_now["refs"]]
            by_git = self.git.between(git_then["head"], git_now["head"])
            self._backup.record_fates(self._record, listing, by_git, lost, by_tests=True)
            self._backup.remember_test_output(listing, changed)
        state.left_by_tests = rewritten | {p for p in paths if unseen_code.is_loaded_by_tests(p)}
        state.current = replace(source, listing=listing)
        return self._save()

    def _look(self) -> tuple[Listing, set[str]]:
        known = self._state.current.listing
        listing = walk(self._folder, [self._config.spool_dir, *map(Path, self._state.dependencies)])
        changed = differing(known, listing)
        changed -= keep_unseen(known, listing, changed)
        settle(listing[path] for path in changed if path in listing)
        late = {p for p in changed if p in listing and listing[p][3] > self._alive_until}
        self._late = [
            {"path": path, "change": changes.change_at(path, known, listing)}
            for path in sorted(late)
        ]
        listing |= {path: known[path] for path in late & known.keys()}
        for path in late - known.keys():
            del listing[path]
        return listing, changed - late

    def _save(self) -> Changes:
        self._scope.record_changes(self._record, self._alive_until, self._late)
        self._task.save(stored.CHANGES, self._record)
        return self._record

    def _write_patch(self, before: str, after: str) -> None:
        patch, twin = self._task.path / "diff.patch", self._task.path / "git.diff"
        with replacing(patch) as file:
            self.store.write_patch(before, after, file)
        twin.unlink(missing_ok=True)
        try:
            os.link(patch, twin)
        except OSError:  # FAT and some network drives have no hard links.
            shutil.copyfile(patch, twin)

    def _overview(self, taken: Snapshot) -> SnapshotOverview:
        return {
            "captured_at": clock.now(),
            "tree": taken.tree,
            "paths_in_repo": len(taken.listing),
            "paths_not_stored": len(taken.left_out),
            "paths_outside_repo": len(self._state.outside),
        }
