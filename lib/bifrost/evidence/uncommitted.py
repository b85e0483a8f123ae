"""The user's uncommitted work, and whether a task erased it."""

import difflib
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from bifrost.base.documents import Json
from bifrost.evidence.git import GitError, git
from bifrost.evidence.repository import Repository
from bifrost.evidence.snapshot import Snapshot
from bifrost.evidence.store import Blob, BlobReader, Delta, Store
from bifrost.evidence.walk import parents_of

# Comparing lines by likeness is quadratic, so it is done only for edits of ordinary size.
_MOST_COMPARISONS = 10_000
_LONGEST_COMPARED = 200


def _borrowing(state: Json) -> dict[str, str]:
    """Lets our store read the repository's objects, without git reading that repository."""
    objects = f"{state['repository']['common_dir']}/objects"
    quoted = objects.replace("\\", "\\\\").replace('"', '\\"')
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}


def uncommitted(store: Store, folder: Path, state: Json, snapshot: Snapshot) -> dict[str, Delta]:
    """How a snapshot differs from HEAD. Without git, nothing counts as uncommitted."""
    if not state["repository"]:
        return {}
    assert snapshot.tree
    env = _borrowing(state)
    prefix = Repository.from_json(state["repository"]).prefix_of(folder)
    # Line endings are no work: with autocrlf every file differs from HEAD by them.
    options = ("--numstat", "--ignore-cr-at-eol", "--ignore-submodules")
    try:
        deltas = store.deltas(f"{state['head']}:{prefix}", snapshot.tree, *options, env=env)
    except GitError:  # No commit yet, or none that holds this folder.
        empty = git("hash-object", "-t", "tree", "--stdin", cwd=store.path).decode().strip()
        deltas = store.deltas(empty, snapshot.tree)
    with store.reader(env) as blobs:
        return {
            delta.path: delta
            for delta in deltas
            if delta.path not in snapshot.left_out
            and not _is_in_another_repository(delta.path, snapshot)
            and not _only_line_endings(delta, blobs)
        }


def _is_in_another_repository(path: str, snapshot: Snapshot) -> bool:
    marks = (f"{parent}{name}" for parent in parents_of(path) for name in (".git", ".git/"))
    return any(mark in snapshot.listing for mark in marks)


def _only_line_endings(delta: Delta, blobs: BlobReader) -> bool:
    if not delta.before or not delta.after or delta.before.mode != delta.after.mode:
        return False
    if delta.additions or delta.deletions:
        return False
    with suppress(GitError):
        return blobs.read(delta.before) == blobs.read(delta.after).replace(b"\r\n", b"\n")
    return False


def erased(
    store: Store, state: Json, work: dict[str, Delta], made: Collection[Delta]
) -> list[Json]:
    """Which of the task's changes (`made`) destroyed the user's `work`, and how."""
    touched = [delta for delta in made if delta.old_path in work]
    if not touched:
        return []
    with store.reader(_borrowing(state)) as blobs:
        fates = [(d.old_path, _fate(work[d.old_path].before, d, blobs)) for d in touched]
    return [{"path": path, "how": how, "restorable": True} for path, how in fates if how]


def _fate(committed: Blob | None, made: Delta, blobs: BlobReader) -> str | None:
    if made.after is None:
        return "deleted"
    if made.after == committed:
        return "reverted"
    if made.before is None:
        return None
    theirs = _lines(made.before, blobs) - _lines(committed, blobs)
    after = _lines(made.after, blobs)
    lost = list(theirs - (after - _lines(committed, blobs)))
    written = list(after - _lines(made.before, blobs))
    if len(lost) * len(written) <= _MOST_COMPARISONS:
        # Editing a line that the user wrote is the agent's job; it is not erasing it.
        starts = [line[:_LONGEST_COMPARED] for line in written]
        lost = [
            line
            for line in lost
            if not difflib.get_close_matches(line[:_LONGEST_COMPARED], starts, 1, 0.7)
        ]
    return "overwritten" if 2 * len(lost) > len(theirs) else None


def _lines(blob: Blob | None, blobs: BlobReader) -> Counter[bytes]:
    content = b""
    if blob:
        with suppress(GitError):  # A partial clone may lack what was committed.
            content = blobs.read(blob)
    return Counter(filter(None, map(bytes.strip, content.splitlines())))
