"""Files on POSIX."""

import fcntl
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

assert sys.platform != "win32"

OPEN_FILES_PIN_FOLDERS = False
LISTS_BY_DESCRIPTOR = True
CLOCK_TICK_NS = 11_000_000
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

lstat = os.lstat
rename = os.replace
is_link = os.path.islink
read_link = os.readlink
set_permissions = os.fchmod


@contextmanager
def scandir(folder: str | Path) -> Iterator[Iterator[os.DirEntry[str]]]:
    """By descriptor, so that `stat` works even on an entry whose whole path is over the limit."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            yield entries
    finally:
        os.close(descriptor)


def is_in_use(error: BaseException) -> bool:
    return False


def sync_file(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache. This empties that for all files."""
    os.fsync(descriptor)
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Network drives lack it.
            fcntl.fcntl(descriptor, full_sync)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync_file(descriptor)
    finally:
        os.close(descriptor)


def open_descriptor(path: str | Path, flags: int, *, follow_links: bool) -> int:
    """Without waiting, should it be a FIFO."""
    flags |= os.O_NONBLOCK | (0 if follow_links else os.O_NOFOLLOW)
    return os.open(path, flags, 0o600)


def open_beneath(root: Path, real: Path) -> int:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    descriptor = os.open(root, flags)
    for part in real.relative_to(root).parts:
        parent = descriptor
        try:
            descriptor = os.open(part, flags, dir_fd=parent)
        finally:
            os.close(parent)
    return descriptor


def open_for_appending(path: Path) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def unlink_while_open(path: Path) -> None:
    path.unlink(missing_ok=True)


def remove_tree(folder: Path) -> None:
    """With one descriptor and no paths, since a tree can be deeper than the limit on either."""
    here = _enter(str(folder), None)
    try:
        # For each folder on the way down: its name, which it is, and the folders left in it.
        trail = [("", os.fstat(here), _remove_files(here))]
        while trail[1:] or trail[0][2]:
            name, _, waiting = trail[-1]
            if waiting:
                with suppress(OSError):
                    here, above = _enter(name := waiting.pop(), here), here
                    os.close(above)
                    trail.append((name, os.fstat(here), _remove_files(here)))
                continue
            here, below = os.open("..", _FOLDER, dir_fd=here), here
            os.close(below)
            trail.pop()
            if not os.path.samestat(os.fstat(here), trail[-1][1]):
                return  # It was moved meanwhile, and what lies around it now is not ours.
            with suppress(OSError):
                os.rmdir(name, dir_fd=here)
    finally:
        os.close(here)
    os.rmdir(folder)


def _enter(name: str, parent: int | None) -> int:
    mode = os.lstat(name, dir_fd=parent).st_mode
    if stat.S_ISDIR(mode) and ~mode & stat.S_IRWXU:
        os.chmod(name, stat.S_IRWXU, dir_fd=parent)
    return os.open(name, _FOLDER, dir_fd=parent)


def _remove_files(folder: int) -> list[str]:
    """Returns the folders that are left."""
    folders = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in list(entries):
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                else:
                    os.unlink(entry.name, dir_fd=folder)
    return folders


def link(path: Path, target: str | Path) -> None:
    path.symlink_to(target)


def spelling_problem(name: str) -> str | None:
    return None
