"""What changed outside the task's repo, and whether that is the task's doing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from bifrost.base.config import Config
from bifrost.base.files import sha256_of
from bifrost.base.interruption import unless_cut
from bifrost.base.system.files import lstat, relative
from bifrost.evidence import seal
from bifrost.evidence.changes import change_at
from bifrost.evidence.recorder_state import State
from bifrost.evidence.repository import change_of
from bifrost.evidence.walk import Listing, differing, walk, without_implied_folders
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Change, Changes, OutsideChange

_STEERS_GIT = re.compile(r"(^|/)(hooks/.*|config(\.worktree)?|commondir|info/attributes)\Z", re.S)


@dataclass(frozen=True)
class Surroundings:
    """The part of the workspace that a task must leave alone."""

    workspace: Path
    skip: Sequence[Path]
    ignore_paths: Sequence[str]
    # A commit made from a subfolder writes here. That is reported as a commit, not as a stray.
    own_git_dirs: Sequence[Path]

    def look(self) -> Listing:
        return walk(self.workspace, self.skip)

    def changes(self, before: Listing, after: Listing) -> list[OutsideChange]:
        excused = GitIgnoreSpec.from_lines(self.ignore_paths)
        own_git = tuple(f"{relative(path, self.workspace)}/" for path in self.own_git_dirs)
        return [
            _outside(path, change_at(path, before, after))
            for path in without_implied_folders(differing(before, after))
            if not excused.match_file(path)
            and (not path.startswith(own_git) or _STEERS_GIT.search(path))
        ]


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
        self.state.own_files = {str(path): sha256_of(path) for path in own}

    def record_changes(
        self, record: Changes, alive_until: float, late: list[OutsideChange]
    ) -> None:
        """`late` is what changed in the folder after the task had died."""
        state, workspace = self.state, self.config.workspace
        now = {} if state.outside_means == "unwatched" else unless_cut(self.look)
        if now is None:
            now = state.outside
            record["not_checked"] = sorted({*record.get("not_checked", ()), "scope"})
        worktree = self._around(Path(state.top))
        tampered = [*_tampered(state.own_files, workspace)]
        strays = self._around(workspace).changes(state.outside, now)
        strays = [s for s in strays if all(s["path"] != entry["path"] for entry in tampered)]
        suspects = tampered + (strays if state.outside_means == "violation" else [])
        blamed = [s for s in suspects if _changed_at(workspace / s["path"]) <= alive_until]
        paths = {stray["path"] for stray in blamed}
        in_worktree = worktree.changes(state.rest_of_worktree, worktree.look())
        record["out_of_scope_changes"] = in_worktree + blamed
        record["unattributed_changes"] = late + [
            stray for stray in tampered + strays if stray["path"] not in paths
        ]

    def _around(self, root: Path) -> Surroundings:
        state, found = self.state, self.state.git.repository
        return Surroundings(
            root,
            skip=(self.config.spool_dir, *map(Path, (state.folder, *state.dependencies))),
            ignore_paths=self.config.ignore_paths,
            own_git_dirs=(found.git_dir, found.common_dir) if found else (),
        )


def _changed_at(path: Path) -> int:
    """When a path last changed, in nanoseconds. For one that is gone, when its folder did."""
    for place in (path, *path.parents):
        with suppress(OSError):
            return lstat(str(place)).st_ctime_ns
    return 0


def _outside(path: str, change: Change) -> OutsideChange:
    return {"path": path, "change": change, "before_sha256": None, "after_sha256": None}


def _tampered(before: dict[str, str | None], workspace: Path) -> Iterator[OutsideChange]:
    """Which of Bifrost's own files changed, wherever they lie. Nothing excuses these."""
    for path, was in before.items():
        if (now := sha256_of(path)) != was:
            name = relative(path, workspace) if Path(path).is_relative_to(workspace) else path
            yield {**_outside(name, change_of(was, now)), "protected": True}
