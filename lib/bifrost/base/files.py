"""Writes that a crash cannot leave half done, and reads that cannot hang."""

import errno
import hashlib
import os
import secrets
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

from bifrost.base.system import files as system

PARTIAL_PREFIX = ".partial-"


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Write beside `path`, sync, and only then take its name."""
    partial = path.with_name(PARTIAL_PREFIX + secrets.token_hex(8))
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            system.sync_file(file.fileno())
        system.rename(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_text(path: Path, text: str) -> None:
    # A file name that is not UTF-8 arrives as lone surrogates. Escaped, they are valid JSON too.
    write_bytes(path, text.encode(errors="backslashreplace"))


def sync_folders(*folders: Path) -> None:
    """Make the renames in these folders survive a power cut."""
    for folder in folders:
        system.sync_folder(folder)


def open_regular(path: str | Path, *, follow_links: bool = True) -> BufferedReader:
    """Open a file that someone else may have swapped for a FIFO or a device."""
    descriptor = system.open_descriptor(path, os.O_RDONLY, follow_links=follow_links)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    return open(descriptor, "rb")


def read_regular(path: str | Path, limit: int, *, follow_links: bool = False) -> bytes:
    """The start of such a file."""
    with open_regular(path, follow_links=follow_links) as file:
        # Python sets aside as much memory as is asked for, which is slow for thousands of files.
        return file.read(min(limit, os.fstat(file.fileno()).st_size))


def read_small(path: str | Path, limit: int = 1 << 20, *, follow_links: bool = True) -> bytes:
    """The start of a regular file, or nothing if there is no such readable file."""
    with suppress(OSError, ValueError):
        return read_regular(path, limit, follow_links=follow_links)
    return b""


def leads_to_a_folder(entry: os.DirEntry[str]) -> bool:
    # DirEntry.is_dir raises for a link that leads to itself.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def sha256_of(path: str | Path) -> str | None:
    """The hash of a file's content, or None if there is no such readable file."""
    digest = hashlib.sha256()
    try:
        with open_regular(path) as file:
            # hashlib.file_digest would clear a large buffer for each file, however small.
            while chunk := file.read(1 << 16):
                digest.update(chunk)
    except OSError:
        return None
    return digest.hexdigest()


def name_for(path: Path | str) -> str:
    """A short file name that stands for a path. Stored files are found by it."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def moved(path: Path, moves: Sequence[tuple[Path, Path]]) -> Path:
    """Where a path lies after the first of these moves of a folder that concerns it."""
    inside = ((old, new) for old, new in moves if path.is_relative_to(old))
    return next((new / path.relative_to(old) for old, new in inside), path)


def remove_tree(folder: Path) -> None:
    """Delete a folder of any depth, even where a tool such as Go made parts of it read-only.

    What cannot be deleted is left. A link is neither followed nor, if it is `folder`, removed.
    """
    if os.path.isdir(folder) and not system.is_link(folder):
        with suppress(OSError):
            system.remove_tree(folder)


def allow_deep_paths() -> None:
    """os.walk, Path.glob and Path.mkdir recurse for each folder, and a path can hold 2,047."""
    if sys.platform != "win32":  # Its stack is too small.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 2500))


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
