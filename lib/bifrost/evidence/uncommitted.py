"""The user's uncommitted work, and whether a task erased it."""

import difflib
import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bifrost.evidence import as_committed, git_settings
from bifrost.evidence.git import Git, GitError, quoted
from bifrost.evidence.repository import Repository, locate
from bifrost.evidence.snapshot import Snapshot
from bifrost.evidence.store import Blob, BlobReader, Delta, Store
from bifrost.evidence.walk import parents_of
from bifrost.spool.records.changes import Erasure, GitState

# Comparing lines by likeness is quadratic, so it is done only for edits of ordinary size.
_MOST_COMPARISONS = 10_000
_LONGEST_COMPARED = 200


# By a repository's place in the task's folder: its committed tree there, and where its objects lie.
Origins = dict[str, tuple[str, str]]


def origin_of(folder: Path, state: GitState) -> Origins:
    """The task's own repository. Without git, nothing counts as uncommitted."""
    if not state["repository"]:
        return {}
    found = Repository.from_record(state["repository"])
    return {"": (f"{state['head']}:{found.prefix_of(folder)}", f"{found.common_dir}/objects")}


def nested_origins(folder: Path, places: Iterable[str]) -> Origins:
    """Submodules, and the repositories of a task that was given the whole workspace."""
    origins = {}
    for place in places:
        with suppress(GitError, OSError):
            asked = ("rev-parse", "--git-common-dir", "--verify", "--quiet", "HEAD")
            common_dir, _, head = Git(folder / place).ask(*asked).partition("\n")
            origins[place] = (f"{head or None}:", str(folder / place / common_dir / "objects"))
    return origins


def borrowing(origins: Origins) -> dict[str, str]:
    """Lets our store read the repositories' objects, without git reading those repositories."""
    folders = (quoted(path) for _, path in origins.values())
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(folders)}


class Work(NamedTuple):
    """How a task's folder differed from HEAD at the start. The user's gc may drop that commit."""

    # By path, the mode and id of what was committed, if anything was.
    files: dict[str, tuple[str, str] | None]
    # These differ too, but only as git's conversions and sparse checkouts have it.
    converted: set[str]

    def committed(self, path: str) -> Blob | None:
        return Blob(*was) if (was := self.files[path]) else None


def at_start(
    store: Store, origins: Origins, snapshot: Snapshot, folder: Path, scratch: Path
) -> Work:
    work = Work({}, set())
    with store.reader(borrowing(origins)) as blobs:
        for place in origins:
            deltas = _differences(store, origins, place, snapshot)
            committed = [delta.path for delta in deltas if delta.before]
            unchanged = as_committed.among(committed, folder / place, scratch)
            for delta in deltas:
                if delta.path in unchanged or _holds_the_same(delta, blobs):
                    work.converted.add(place + delta.path)
                else:
                    blob = delta.before
                    work.files[place + delta.path] = (blob.mode, blob.id) if blob else None
    return work


def lies_beside(folder: Path) -> bool:
    """Whether there is any in the folder's repository, outside the folder."""
    with suppress(GitError):
        if (found := locate(folder)) is None:
            return False
        others = f":(exclude,literal){found.prefix_of(folder)}"
        # Git would look into a submodule with that one's own filters.
        asked = ("status", "--porcelain", "-unormal", "--ignore-submodules=dirty", "--", others)
        return bool(git_settings.without_filters(found.top).run(*asked))
    return True


def is_dirty(store: Store, origins: Origins, snapshot: Snapshot, but: Collection[str]) -> bool:
    return any(
        place + delta.path not in but
        for place in origins
        for delta in _differences(store, origins, place, snapshot)
    )


def _differences(store: Store, origins: Origins, place: str, snapshot: Snapshot) -> list[Delta]:
    """How a snapshot differs from the HEAD of the repository at `place`, in that one's files."""

    def counts(path: str) -> bool:
        owner = next((p for p in reversed(parents_of(path)) if p in origins), "")
        return owner == place and path not in snapshot.left_out

    deltas = _since_the_commit(store, place, origins[place], f"{snapshot.tree}:{place}")
    return [delta for delta in deltas if counts(place + delta.path)]


def _since_the_commit(store: Store, place: str, origin: tuple[str, str], tree: str) -> list[Delta]:
    with suppress(GitError):
        return store.deltas(origin[0], tree, "--ignore-submodules", env=borrowing({place: origin}))
    # No commit yet, or none that holds this folder.
    empty = store.git.ask("hash-object", "-t", "tree", "--stdin")
    return store.deltas(empty, tree) if store.has(tree) else []


def _holds_the_same(delta: Delta, blobs: BlobReader) -> bool:
    """Whether a file is the committed one but for its line ends, or the one that LFS points to."""
    if not delta.before or not delta.after or delta.before.mode != delta.after.mode:
        return False
    with suppress(GitError):
        committed, content = blobs.read(delta.before), blobs.read(delta.after)
        if committed.startswith(b"version https://git-lfs."):
            return f"oid sha256:{hashlib.sha256(content).hexdigest()}".encode() in committed
        return committed == content.replace(b"\r\n", b"\n")
    return False


def fate(work: Work, made: Delta, blobs: BlobReader) -> Erasure | None:
    """How a change destroyed the user's work in a file, if it did."""
    if made.old_path not in work.files:
        return None
    committed = work.committed(made.old_path)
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
