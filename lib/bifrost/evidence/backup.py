"""Copies of the user's files that no patch carries, taken before a task works in their folder.

These are the ignored, sensitive and large files. They have a tree of their own in the store,
which only undo and prune read.
"""

import json
import re
import stat
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from bifrost.base.config import Config
from bifrost.base.system.files import relative
from bifrost.evidence import snapshot
from bifrost.evidence.folder import MAX_FILE_BYTES, Edit, Folder
from bifrost.evidence.generated import is_made_by_tools
from bifrost.evidence.recorder_state import State
from bifrost.evidence.rewind import Rewinder
from bifrost.evidence.snapshot import Snapshot, Snapshotter
from bifrost.evidence.store import EXECUTABLE, BlobReader, Delta
from bifrost.evidence.walk import Listing, parents_of
from bifrost.spool.records.changes import Changes, ErasedWork, Erasure

MAX_TOTAL_BYTES = 1 << 30
_LATEST, _LEFT_BY_TASKS, _TOO_LARGE = "latest-backup", "left-by-tasks", "too-large-to-keep"
# Each takes one of the sandbox's mounts.
_MOST_READ_ONLY = 200
# Programs write these afresh as a matter of course: logs, test reports and editors' state.
_REWRITTEN = re.compile(
    r"""(^|/)(logs?|\.idea|\.vs|(test|playwright|allure)[-_](reports?|results))/
      | \.(log|pid|lcov|prof)$
      | (^|/)(junit[^/]*|coverage|lcov|(test[-_]?)?report|test[-_]?results)
        \.(xml|html|json|info|out)$""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Backup:
    """In `state.backup`, `left_out` names the files that could not be kept."""

    config: Config
    snapshotter: Snapshotter
    state: State

    def take(self) -> None:
        """Copy the files, reading only those that changed since the last task's copy."""
        if not (files := self._users_files()):
            return
        now, room = Snapshot(files, {}, None), MAX_TOTAL_BYTES
        for size, path in sorted((mark[1], path) for path, mark in files.items()):
            if size > MAX_FILE_BYTES or (room := room - size) < 0:
                now.left_out[path] = "large"
        (self.snapshotter.scratch / _TOO_LARGE).write_text(json.dumps(_folded([*now.left_out])))
        with (store := self.snapshotter.store).writing():
            _, known = self.snapshotter.remembered(store.path / _LATEST)
            same = {p for p in files if known.holds(p) and known.listing[p] == files[p]}
            same -= now.left_out.keys()
            stale = [path for path in known.listing if path not in same]
            fresh = [path for path in files.keys() - same if now.holds(path)]
            self.state.backup = self.snapshotter.commit(known, now, stale, fresh, MAX_FILE_BYTES)
            snapshot.save(store.path / _LATEST, ("", vars(self.state.backup)))
        with suppress(OSError, EOFError, ValueError):
            made = snapshot.load(store.path / _LEFT_BY_TASKS)
            self.state.left_by_tasks = {path for path in files if made.get(path) == files[path]}

    def _users_files(self) -> Listing:
        state, source = self.state, self.state.current
        made = self.snapshotter.generated(source, source.listing)
        # The sandbox hides secrets, so a change to one is the user's, unless it was granted.
        granted = self.config.for_repo(Path(state.folder)).sandbox_write
        secrets = ["sensitive"] if granted or state.outside_means != "unwatched" else []
        return {
            path: mark
            for path, why in source.left_out.items()
            if why in ("ignored", "large", *secrets) and path not in made
            if why != "ignored" or not is_made_by_tools(path)
            if stat.S_ISREG((mark := source.listing[path])[0]) or stat.S_ISLNK(mark[0])
        }

    def add_source(self, losses: Collection[Delta]) -> None:
        """Source files that changed where the patch does not show it, if git lacks them."""
        state, store = self.state, self.snapshotter.store
        if state.isolated or not losses or not state.before.tree:
            return
        files, paths = store.files(state.before.tree), {d.path for d in losses if not d.after}
        if state.git.repository and state.git.work:
            paths = {e["path"] for e in state.git.erased(store, state.git.work, losses)}
        listing = state.before.listing
        edits = [Edit(p, None, files[p], stat.S_IMODE(listing[p][0])) for p in paths & files.keys()]
        with store.reader() as blobs:
            folder = Folder(self.snapshotter.folder, store)
            rewinder = Rewinder(self.snapshotter.task_id, folder, blobs)
            state.backup = rewinder.amended(state.backup, edits)

    def enter_in(
        self, record: Changes, now: Listing, by_git: Collection[str], *, by_tests: bool = False
    ) -> None:
        """Record what has become of the files. Those that git itself changed no longer count."""
        state, first = self.state, self.state.backup
        if state.isolated:
            return
        made = (now.keys() - state.before.listing.keys() | state.left_by_tasks) & now.keys()
        snapshot.save(self.snapshotter.store.path / _LEFT_BY_TASKS, {p: now[p] for p in made})
        for path in by_git:
            if state.before.left_out.get(path) != "ignored":
                first.listing.pop(path, None)
        # What the user's editor or dev server keeps rewriting.
        theirs = GitIgnoreSpec.from_lines(self.config.ignore_paths).match_file
        here = relative(self.snapshotter.folder, self.config.workspace)
        changed = [
            path
            for path, mark in first.listing.items()
            if now.get(path) != mark and not (path in now and theirs(f"{here}/{path}"))
        ]
        fates = {p: _likely_fate(p, first.listing, now) for p in changed if not first.holds(p)}
        fates |= self._compare(record, [path for path in changed if first.holds(path)], now)
        known = {entry["path"]: entry for entry in record["erased_work"]}
        for path, how in fates.items():
            if how and path not in state.left_by_tasks:
                new: ErasedWork = {"path": path, "how": how, "restorable": first.holds(path)}
                known.setdefault(path, {**new, "by_tests": True} if by_tests else new)["how"] = how
        record["erased_work"] = list(known.values())

    def _compare(
        self, record: Changes, changed: list[str], now: Listing
    ) -> dict[str, Erasure | None]:
        first, store, last = self.state.backup, self.snapshotter.store, record.get("backups")
        if not changed or not first.tree:
            return {}
        present = Snapshot({path: now[path] for path in changed if path in now}, {}, None)
        # From the last look, so that a file which the user saved after the task's death stays out.
        base = replace(first, tree=last["after"] if last else first.tree)
        with store.writing():
            after = self.snapshotter.commit(
                base, present, changed, [*present.listing], MAX_FILE_BYTES
            )
        assert after.tree
        deltas = store.deltas(first.tree, after.tree)
        modes = last["modes"] if last else {}
        modes |= {p: f"{first.listing[p][0]:o}" for d in deltas if (p := d.path) in first.listing}
        if modes:
            record["backups"] = {"before": first.tree, "after": after.tree, "modes": modes}
        with store.reader() as blobs:
            return {delta.path: _fate(delta, blobs) for delta in deltas}


def too_large(scratch: Path) -> list[str]:
    """The files that a task's backup had no room for, or folders that hold many of them."""
    with suppress(FileNotFoundError):
        return list(json.loads((scratch / _TOO_LARGE).read_bytes()))
    return []


def _folded(paths: list[str]) -> list[str]:
    while len(paths) > _MOST_READ_ONLY:
        counts = Counter(parent for path in paths for parent in parents_of(path))
        # The innermost folder that makes the list short enough, or else the fullest.
        enough = len(paths) - _MOST_READ_ONLY + 1
        fullest = max(counts, key=lambda name: (min(counts[name], enough), len(name)), default="")
        if counts[fullest] < 2:
            break
        paths = [fullest, *(path for path in paths if not path.startswith(fullest))]
    return paths


def _likely_fate(path: str, before: Listing, now: Listing) -> Erasure | None:
    """Without a copy, by its size and time alone."""
    if path not in now:
        return "deleted"
    is_rewritten = now[path][1:3] != before[path][1:3] and not _REWRITTEN.search(path)
    return "overwritten" if is_rewritten else None


def _fate(delta: Delta, blobs: BlobReader) -> Erasure | None:
    if delta.after is None:
        return "deleted"
    if not delta.before or _REWRITTEN.search(delta.path):
        return None
    old = blobs.read(delta.before)
    is_compiled = delta.before.mode == EXECUTABLE and old.startswith((b"\x7fELF", b"\xcf\xfa\xed"))
    return None if is_compiled or blobs.read(delta.after).startswith(old) else "overwritten"
