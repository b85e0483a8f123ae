"""The files of a snapshot as text, and the difference of two snapshots."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass

from bifrost.evidence.audit.finding import FileChange
from bifrost.evidence.roles import is_source
from bifrost.evidence.store import SUBMODULE, Blob, BlobReader, Store

MAX_READ_BYTES = 2 << 20
MAX_TOTAL_BYTES = 64 << 20


@dataclass(frozen=True)
class Diff:
    files: list[FileChange]
    # Text files that were past the limits, and so were not read.
    unread: list[str]


def read_diff(store: Store, before: str, after: str) -> Diff:
    files, unread, room = [], [], MAX_TOTAL_BYTES
    deltas = store.deltas(before, after, "-M")
    # A submodule is a commit, and has no content here.
    pairs = [
        [b if b and b.mode != SUBMODULE else None for b in (d.before, d.after)] for d in deltas
    ]
    with closing(store.contents(blob for pair in pairs for blob in pair if blob)) as contents:
        for delta, found in zip(deltas, pairs, strict=True):
            sides = [next(contents) if blob else None for blob in found]
            if not any(found) or any(side and is_binary(delta.path, side) for side in sides):
                continue
            size = max(len(side or b"") for side in sides)
            if size > min(room, MAX_READ_BYTES):
                unread.append(delta.path)
                continue
            room -= size
            old, new = (None if side is None else as_text(side) for side in sides)
            renamed = delta.old_path if delta.change == "renamed" else None
            files.append(FileChange(delta.path, old, new, renamed))
    return Diff(files, unread)


def is_binary(path: str, content: bytes) -> bool:
    # A NUL byte in a comment must not hide code from the rules.
    return b"\0" in content[:8000] and not is_source(path)


def as_text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


class StoredTexts(Mapping[str, str]):
    """Each file is read when it is asked for. One that is binary, or too large, reads as empty."""

    def __init__(self, files: Mapping[str, Blob | str], blobs: BlobReader) -> None:
        self._files, self._blobs = files, blobs
        self._texts: dict[str, str] = {}
        self._room = MAX_TOTAL_BYTES

    @classmethod
    def of_tree(cls, store: Store, tree: str, blobs: BlobReader) -> "StoredTexts":
        return cls({name: f"{tree}:{name}" for name in store.names(tree)}, blobs)

    def __getitem__(self, path: str) -> str:
        if path not in self._texts:
            blob = self._files[path]
            name = blob if isinstance(blob, str) else blob.id
            can_ask = self._room > 0 and name.isprintable()
            content = (self._blobs.find(name) if can_ask else None) or b""
            self._room -= len(content)
            readable = len(content) <= MAX_READ_BYTES and not is_binary(path, content)
            self._texts[path] = as_text(content) if readable else ""
        return self._texts[path]

    def __contains__(self, path: object) -> bool:
        return path in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)
