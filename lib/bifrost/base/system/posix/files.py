"""Files on POSIX."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

assert sys.platform != "win32"

OPEN_FILES_PIN_FOLDERS = False
LISTS_BY_DESCRIPTOR = True
CLOCK_TICK_NS = 11_000_000

lstat = os.lstat
scandir = os.scandir
is_link = os.path.islink
read_link = os.readlink
set_permissions = os.fchmod


def is_in_use(error: BaseException) -> bool:
    return False


def rename(source: Path, target: Path) -> None:
    os.replace(source, target)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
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


def remove_stubborn_tree(folder: Path) -> None:
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def link(path: Path, target: str | Path) -> None:
    path.symlink_to(target)


def spelling_problem(name: str) -> str | None:
    return None
