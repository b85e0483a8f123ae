"""flock, which belongs to the open file and so is shared with a child that inherits it."""

import os
import sys
from io import FileIO
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

assert sys.platform != "win32"

release = os.close


def _lock(descriptor: int, *, wait: bool) -> bool:
    return lock_descriptor(descriptor, blocking=wait, poll_interval=0.002)


def take(path: Path, *, wait: bool) -> int | None:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    taken = False
    try:
        taken = _lock(descriptor, wait=wait)
    finally:
        if not taken:
            os.close(descriptor)
    return descriptor if taken else None


def is_taken(path: Path) -> bool:
    descriptor = os.open(path, os.O_RDWR)
    try:
        if not _lock(descriptor, wait=False):
            return True
        unlock_descriptor(descriptor)
        return False
    finally:
        os.close(descriptor)


def holds(descriptor: int, path: Path) -> bool:
    is_the_file = os.path.samestat(os.fstat(descriptor), path.stat())
    return is_the_file and _lock(descriptor, wait=False)


def as_file(descriptor: int) -> FileIO:
    return FileIO(descriptor, "r+", closefd=False)
