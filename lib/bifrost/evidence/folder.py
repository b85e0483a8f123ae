"""The user's folder as it is at this moment, in the terms of a snapshot."""

import hashlib
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bifrost.base.spelling import Spellings
from bifrost.evidence import laying
from bifrost.evidence.snapshot import git_mode, read_content
from bifrost.evidence.store import FILE, Blob, Store

# Equal to no stored file: a socket, a device, or one that is too large or cannot be read.
UNFIT = Blob("", "")
# The largest file that is kept, and so can be put back.
MAX_FILE_BYTES = 256 << 20


@dataclass(frozen=True)
class Edit:
    """`path` is to hold `new`, provided that it holds `old`. None is no file."""

    path: str
    old: Blob | None
    new: Blob | None
    # Without them, a file keeps those that it has.
    permissions: int | None = None
    # Where the old content goes. If that cannot be written, this file stays.
    moves_to: str | None = None


@dataclass(frozen=True)
class Folder:
    root: Path
    store: Store

    @cached_property
    def spellings(self) -> Spellings:
        """As they were when first asked for, so take a new `Folder` after a write."""
        return Spellings(self.root)

    def place(self, path: str) -> str:
        return f"{self.root}/{path}"

    def id_of(self, content: bytes) -> str:
        algorithm = self.store.name.rpartition("-")[2]
        return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()

    def keep(self, task_id: str, contents: Mapping[str, bytes]) -> None:
        """Store these blobs, by id, for as long as the task is kept."""
        files = ((f"{name[:2]}/{name}", FILE, content) for name, content in contents.items())
        with self.store.writing():
            self.store.commit(task_id, None, (), files)

    def at(self, path: str) -> Blob | None:
        """The file of just this spelling. A folder there, or a link above it, means no file."""
        return self.read(path)[0] if self.spellings.of(path) == path else None

    def read(self, path: str) -> tuple[Blob | None, bytes]:
        """The file that the disk finds by this path, however that is spelt."""
        try:
            status = os.lstat(self.place(path))
            if stat.S_ISDIR(status.st_mode) or self.obstacle_above(path):
                return None, b""
            mode = git_mode(status.st_mode)
            content = read_content(self.place(path), mode, MAX_FILE_BYTES)
        except (FileNotFoundError, NotADirectoryError):
            return None, b""
        except OSError:
            return None if self.obstacle_above(path) else UNFIT, b""
        if len(content) > MAX_FILE_BYTES:
            return UNFIT, b""
        return Blob(mode, self.id_of(content)), content

    def permissions(self, path: str) -> int | None:
        try:
            mode = os.lstat(self.place(path)).st_mode
        except OSError:
            return None
        return stat.S_IMODE(mode) if stat.S_ISREG(mode) else None

    def obstacle_above(self, path: str) -> str | None:
        return laying.obstacle_above(self.root, path)
