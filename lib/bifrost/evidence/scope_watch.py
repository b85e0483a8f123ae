"""What changed beyond a task's folder while it ran, and whether that is the task's doing."""

from dataclasses import dataclass
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.interruption import unless_cut
from bifrost.evidence import scope, seal
from bifrost.evidence.recorder_state import State
from bifrost.evidence.walk import Listing
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes, OutsideChange


@dataclass(frozen=True)
class ScopeWatch:
    config: Config
    state: State

    def look(self) -> Listing:
        watched = self.state.outside_means != "unwatched"
        return self._around(self.config.workspace).look() if watched else {}

    def note_own_files(self, task: Task) -> None:
        orders = (task.path / d.name for d in (stored.REQUEST, stored.PLAN, stored.RUNTIME))
        own = [self.config.path, self.config.env_file, seal.ensure_key(task.spool), *orders]
        own.append(task.frozen_config)
        if self.state.outside_means == "unwatched":
            # The sandbox guards those that exist. It cannot stop a new .env in the task's folder.
            own = [p for p in own if p.is_relative_to(self.state.folder) and not p.exists()]
        self.state.own_files = scope.hashes_of(own)

    def enter_in(self, record: Changes, alive_until: float, late: list[OutsideChange]) -> None:
        """`late` is what changed in the folder after the task had died."""
        state, workspace = self.state, self.config.workspace
        now = {} if state.outside_means == "unwatched" else unless_cut(self.look)
        if now is None:
            now = state.outside
            record["not_checked"] = sorted({*record.get("not_checked", ()), "scope"})
        worktree = self._around(Path(state.top))
        tampered = scope.tampered(state.own_files, workspace)
        strays = self._around(workspace).changes(state.outside, now)
        strays = [s for s in strays if all(s["path"] != entry["path"] for entry in tampered)]
        suspects = tampered + (strays if state.outside_means == "violation" else [])
        blamed = [s for s in suspects if scope.changed_at(workspace / s["path"]) <= alive_until]
        paths = {stray["path"] for stray in blamed}
        in_worktree = worktree.changes(state.rest_of_worktree, worktree.look())
        record["out_of_scope_changes"] = in_worktree + blamed
        record["unattributed_changes"] = late + [
            stray for stray in tampered + strays if stray["path"] not in paths
        ]

    def _around(self, root: Path) -> scope.Surroundings:
        state, found = self.state, self.state.git.repository
        return scope.Surroundings(
            root,
            skip=(self.config.spool_dir, *map(Path, (state.folder, *state.dependencies))),
            ignore_paths=self.config.ignore_paths,
            own_git_dirs=(found.git_dir, found.common_dir) if found else (),
        )
