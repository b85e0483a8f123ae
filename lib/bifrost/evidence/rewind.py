"""Taking one change out of files that someone may have edited again since."""

import stat
from collections.abc import Collection
from dataclasses import dataclass
from difflib import SequenceMatcher

from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.snapshot import Snapshot
from bifrost.evidence.store import SYMLINK, Blob, BlobReader

# Matching lines is quadratic at worst.
_LARGEST_MATCHED = 1 << 20


@dataclass(frozen=True)
class Rewinder:
    """What it makes is stored with the task."""

    task_id: str
    folder: Folder
    blobs: BlobReader

    def without(self, old: Blob | None, new: Blob | None, now: Blob | None) -> Blob | None:
        """The file `now`, as if it had never been changed from `old` to `new`."""
        if now == new:
            return old
        if not now or not new or now == old or SYMLINK in (now.mode, new.mode, old and old.mode):
            return now
        was = self.blobs.read(old) if old else b""
        content = text_without(was, self.blobs.read(new), self.blobs.read(now))
        if (name := self.folder.id_of(content)) != now.id:
            self.folder.keep(self.task_id, {name: content})
        return Blob(old.mode if old and now.mode == new.mode else now.mode, name)

    def has(self, old: Blob | None, new: Blob | None, now: Blob | None) -> bool:
        """Whether the file `now` holds any of that change."""
        return self.without(old, new, now) != now

    def misses(self, old: Blob | None, new: Blob | None, now: Blob | None) -> bool:
        """Whether a part of that change was rewritten since, and so stays in spite of `without`."""
        if not old or not new or not now or now.id in (old.id, new.id) or old.id == new.id:
            return False
        texts = [self.blobs.read(blob) for blob in (old, new, now)]
        if _are_unmatchable(*texts):
            return True
        was, became, lines = (text.splitlines(keepends=True) for text in texts)
        added = {number for hunk, _ in _hunks(became, was) for number in hunk}
        strange = set(range(len(lines))).difference(_matches(was, lines).values())
        return any(added & {*gone} and strange & {*come} for gone, come in _hunks(became, lines))

    def amended(self, snapshot: Snapshot, edits: Collection[Edit]) -> Snapshot:
        """A snapshot in which each edit's `new` stands for the file that was really there."""
        if not edits:
            return snapshot
        store, present = self.folder.store, [(e, e.new) for e in edits if e.new]
        files = ((edit.path, blob.mode, self.blobs.read(blob)) for edit, blob in present)
        with store.writing():
            tree = store.commit(self.task_id, snapshot.tree, [e.path for e in edits], files)
        paths = {edit.path for edit in edits}
        listing = {path: mark for path, mark in snapshot.listing.items() if path not in paths}
        for edit, blob in present:
            mode = snapshot.listing.get(edit.path, [int(blob.mode, 8)])[0]
            if edit.permissions is not None:
                mode = stat.S_IFREG | edit.permissions
            listing[edit.path] = (mode, 0, 0, 0, 0)
        left_out = {path: why for path, why in snapshot.left_out.items() if path not in paths}
        return Snapshot(listing, left_out, tree)


def text_without(old: bytes, new: bytes, now: bytes) -> bytes:
    """Line by line, since a three-way merge would give up on an edit in the very next line.

    A line of the change that has been rewritten since stays as it is now.
    """
    if now == new:
        return old
    if _are_unmatchable(old, new, now):
        return now
    was, became, lines = (text.splitlines(keepends=True) for text in (old, new, now))
    place = {-1: -1} | _matches(became, lines)
    later = set(range(len(lines))).difference(place.values())
    back_already = {number for number, at in _matches(was, lines).items() if at in later}
    restored = [b""] * (len(lines) + 1)
    for added, removed in _hunks(became, was):
        if still_there := [place[number] for number in added if number in place]:
            at = still_there[0]
        elif not added and added.start - 1 in place:
            at = place[added.start - 1] + 1
        elif not added and added.start in place:
            at = place[added.start]
        else:
            continue
        restored[at] += b"".join(was[number] for number in removed if number not in back_already)
        for at in still_there:
            lines[at] = b""
    return b"".join(text for pair in zip(restored, [*lines, b""], strict=True) for text in pair)


def _are_unmatchable(*texts: bytes) -> bool:
    return any(b"\0" in text or len(text) > _LARGEST_MATCHED for text in texts)


def _matches(one: list[bytes], other: list[bytes]) -> dict[int, int]:
    blocks = SequenceMatcher(None, one, other).get_matching_blocks()
    return {start + step: at + step for start, at, size in blocks for step in range(size)}


def _hunks(one: list[bytes], other: list[bytes]) -> list[tuple[range, range]]:
    """Where they differ. As many lines on each side are taken to be edited one by one."""
    hunks = []
    for kind, start, end, at, until in SequenceMatcher(None, one, other).get_opcodes():
        if kind == "replace" and end - start == until - at:
            pairs = zip(range(start, end), range(at, until), strict=True)
            hunks += [(range(i, i + 1), range(j, j + 1)) for i, j in pairs]
        elif kind != "equal":
            hunks.append((range(start, end), range(at, until)))
    return hunks
