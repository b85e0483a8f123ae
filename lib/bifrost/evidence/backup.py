"""Copies of the user's files that no patch carries, taken before a task works in their folder.

These are the ignored, sensitive and large files. They have a tree of their own in the store,
which only undo and prune read.
"""

import json
import stat
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from bifrost.base.config import Config
from bifrost.base.system.files import relative
from bifrost.evidence import snapshot, uncommitted
from bifrost.evidence.folder import MAX_FILE_BYTES, Edit, Folder
from bifrost.evidence.generated import is_disposable, is_log_or_report
from bifrost.evidence.recorder_state import State
from bifrost.evidence.rewind import Rewinder
from bifrost.evidence.snapshot import Snapshot, Snapshotter
from bifrost.evidence.store import EXECUTABLE, BlobReader, Delta, Store
from bifrost.evidence.walk import Listing, parents_of, respelt
from bifrost.spool.records.changes import Changes, ErasedWork, Erasure

MAX_TOTAL_BYTES = 1 << 30
_TEST_OUTPUT, _TOO_LARGE = "test-output", "too-large-to-keep"
# Each takes one of the sandbox's mounts.
_MOST_READ_ONLY = 200
# A database is whole only together with these files beside it.
JOURNALS = ("-wal", "-journal")
_BESIDE_A_DATABASE = (*JOURNALS, "-shm")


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
        now, room = Snapshot(files, {}), MAX_TOTAL_BYTES
        for size, path in sorted((mark[1], path) for path, mark in files.items()):
            if size > MAX_FILE_BYTES or (room := room - size) < 0:
                now.left_out[path] = "large"
        (self.snapshotter.scratch / _TOO_LARGE).write_text(json.dumps(_shortened([*now.left_out])))
        self.state.backup = self.snapshotter.backup(now, MAX_FILE_BYTES)
        with suppress(OSError, EOFError, ValueError):
            made = snapshot.load(self.snapshotter.store.path / _TEST_OUTPUT)
            self.state.test_output = {path: made[path] for path in files.keys() & made}

    def _users_files(self) -> Listing:
        state, source = self.state, self.state.current
        made = self.snapshotter.generated(source, source.listing)
        # The sandbox hides secrets, so a change to one is the user's, unless it was granted.
        granted = self.config.for_repo(Path(state.folder)).sandbox_write
        secrets = ["sensitive"] if granted or state.outside_means != "unwatched" else []
        return {
            path: mark
            for path, why in source.left_out.items()
            if why in ("ignored", "large", *secrets)
            if not is_disposable(path, made, ignored=why == "ignored")
            if stat.S_ISREG((mark := source.listing[path])[0]) or stat.S_ISLNK(mark[0])
        }

    def copies_among(self, paths: Collection[str]) -> set[str]:
        """New files such as `sed -i.bak` leaves: a kept file's content, under its name and more."""
        first, folder = self.state.backup, Folder(self.snapshotter.folder, self.snapshotter.store)
        pairs = [*self._named_after_kept_files(paths)]
        kept = folder.store.files(first.tree) if pairs else {}
        return {new for new, old in pairs if first.listing[old][1] and folder.at(new) == kept[old]}

    def _named_after_kept_files(self, paths: Collection[str]) -> Iterator[tuple[str, str]]:
        first, before = self.state.backup, self.state.before
        homes = {path.rpartition("/")[0] for path in first.listing}
        for path in (path for path in paths if path.rpartition("/")[0] in homes):
            if path not in first.listing and not before.holds(path):
                stems = (path[:end] for end in range(path.rfind("/") + 2, len(path)))
                yield from ((path, stem) for stem in stems if first.holds(stem))

    def with_source(self, deltas: Collection[Delta]) -> Snapshot:
        """The backup, and the source files that changed where the patch does not show it."""
        state, store = self.state, self.snapshotter.store
        if state.isolated or not deltas or not state.before.tree:
            return state.backup
        files = store.files(state.before.tree)
        listing = state.current.listing | state.before.listing
        edits = [
            Edit(d.path, None, files.get(d.path, d.before), stat.S_IMODE(listing[d.path][0]))
            for d in deltas
        ]
        with store.reader() as blobs:
            folder = Folder(self.snapshotter.folder, store)
            return Rewinder(self.snapshotter.task_id, folder, blobs).amended(state.backup, edits)

    def remember_test_output(self, now: Listing, changed: Collection[str]) -> None:
        written = {path: now[path] for path in changed if path in now and not is_disposable(path)}
        snapshot.save(self.snapshotter.store.path / _TEST_OUTPUT, self.state.test_output | written)

    def record_fates(
        self,
        record: Changes,
        now: Listing,
        by_git: Collection[str],
        source: Collection[Delta] = (),
        *,
        by_tests: bool = False,
    ) -> None:
        """Record what has become of the files, and of the `source` that the tests rewrote.

        Those that git itself changed no longer count.
        """
        state = self.state
        if state.saved_earlier:
            record["possible_saves"] = sorted(state.saved_earlier)
        if not (first := self.with_source(source)).tree:
            return
        for path in by_git:
            if state.before.left_out.get(path) != "ignored":
                first.listing.pop(path, None)
        # What the user's editor or dev server keeps rewriting.
        matches = GitIgnoreSpec.from_lines(self.config.ignore_paths).match_file
        here = relative(self.snapshotter.folder, self.config.workspace)
        changed = [
            path
            for path, mark in first.listing.items()
            if now.get(path) != mark and not (path in now and matches(f"{here}/{path}"))
        ]
        fates = {p: _likely_fate(p, first.listing, now) for p in changed if not first.holds(p)}
        beside = [
            new
            for new, old in self._named_after_kept_files(now)
            if not state.current.holds(new) and not matches(f"{here}/{old}")
            if new.removeprefix(old) in _BESIDE_A_DATABASE or new in state.copies
        ]
        moved = respelt(self.snapshotter.folder, changed, now)
        beside += [n for p, n in moved.items() if first.holds(p) and not state.current.holds(n)]
        deltas = self._compare(record, first, [*filter(first.holds, changed), *beside], now)
        with self.snapshotter.store.reader() as blobs:
            fates |= {delta.path: _fate(delta, blobs) for delta in deltas}
            saves = {delta.path for delta in deltas if _is_like_a_save(delta, blobs)}
        fates |= {p: None for p, new in moved.items() if now[new][1:3] == first.listing[p][1:3]}
        lost = self._lost_source(source)
        for path in fates.keys() & {delta.path for delta in source}:
            is_a_save = path in now and now[path][1] and lost.get(path) != "reverted"
            (saves.add if is_a_save else saves.discard)(path)
            fates[path] = fates[path] if path in lost else None
        routine = {p for p, how in fates.items() if how and self._is_regenerated(p, now, by_tests)}
        if saves := (saves - routine) | state.saved_earlier:
            record["possible_saves"] = sorted(saves)
        known = {entry["path"]: entry for entry in record["erased_work"]}
        for path, how in fates.items():
            if how and path not in routine:
                new: ErasedWork = {"path": path, "how": how, "restorable": first.holds(path)}
                known.setdefault(path, {**new, "by_tests": True} if by_tests else new)["how"] = how
        record["erased_work"] = list(known.values())

    def _lost_source(self, source: Collection[Delta]) -> dict[str, Erasure]:
        git, store = self.state.git, self.snapshotter.store
        if source and git.repository and git.work:
            return {entry["path"]: entry["how"] for entry in git.erased(store, git.work, source)}
        return {delta.path: "deleted" for delta in source if not delta.after}

    def _is_regenerated(self, path: str, now: Listing, by_tests: bool) -> bool:
        """Whether tests wrote the file before, and nothing suggests that it held more by now."""
        if (left := self.state.test_output.get(path)) is None:
            return False
        found = self.state.backup.listing.get(path, left)
        is_alike = path in now and 4 * abs(now[path][1] - found[1]) <= found[1]
        return is_alike or (by_tests and found == left)

    def _compare(
        self, record: Changes, first: Snapshot, changed: list[str], now: Listing
    ) -> list[Delta]:
        store, last = self.snapshotter.store, record.get("backups")
        if not changed or not first.tree:
            return []
        present = Snapshot({path: now[path] for path in changed if path in now}, {})
        # From the last look, so that a file which the user saved after the task's death stays out.
        base = replace(first, tree=last["after"] if last else first.tree)
        with store.writing():
            after = self.snapshotter.commit(
                base, present, changed, [*present.listing], MAX_FILE_BYTES
            )
        paths = set(changed)
        deltas = [delta for delta in store.deltas(first.tree, after.tree) if delta.path in paths]
        modes = last["modes"] if last else {}
        modes |= {d.path: f"{first.listing[d.path][0] if d.before else 0:o}" for d in deltas}
        if modes:
            record["backups"] = {"before": first.tree, "after": after.tree, "modes": modes}
        return deltas


def forget_test_output(store: Store) -> None:
    (store.path / _TEST_OUTPUT).unlink(missing_ok=True)


def too_large(scratch: Path) -> list[str]:
    """The files that a task's backup had no room for, or folders that hold many of them."""
    with suppress(FileNotFoundError):
        return list(json.loads((scratch / _TOO_LARGE).read_bytes()))
    return []


def _shortened(paths: list[str]) -> list[str]:
    """With folders in place of their files, until the sandbox has a mount for each entry."""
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
    is_rewritten = now[path][1:3] != before[path][1:3] and not is_log_or_report(path)
    return "overwritten" if is_rewritten else None


def _fate(delta: Delta, blobs: BlobReader) -> Erasure | None:
    if delta.after is None:
        return "deleted"
    if not delta.before or is_log_or_report(delta.path):
        return None
    old = blobs.read(delta.before)
    is_compiled = delta.before.mode == EXECUTABLE and old.startswith((b"\x7fELF", b"\xcf\xfa\xed"))
    return None if is_compiled or blobs.read(delta.after).startswith(old) else "overwritten"


def _is_like_a_save(delta: Delta, blobs: BlobReader) -> bool:
    """People edit text, and keep most of it. Programs replace a file, or write binary data."""
    if not delta.before or not delta.after or is_log_or_report(delta.path):
        return False
    if not (content := blobs.read(delta.after)) or b"\0" in content:
        return False
    as_work = uncommitted.Work({delta.path: None}, set())
    return content.startswith(blobs.read(delta.before)) or not uncommitted.fate(
        as_work, delta, blobs
    )
