"""Sharing a folder with another program: hearing of its writes, and taking its locks.

The folder may be an agent's, so no link in it is followed. Only the sandbox needs this.
"""

import ctypes
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from bifrost.base.system.files import open_descriptor

Release = Callable[[], None]
# inotify's CLOSE_WRITE, MOVED_TO, CREATE, DELETE and MODIFY.
_WRITES = 0x8 | 0x80 | 0x100 | 0x200 | 0x2
# The owner of a lock folder touches it every few seconds.
_ABANDONED_SECONDS = 60


class Writes:
    def __init__(self, folders: Iterable[Path]) -> None:
        # Without inotify, a write is found at the caller's next look.
        self._descriptor = -1
        if sys.platform == "linux":
            libc = ctypes.CDLL(None)
            self._descriptor = libc.inotify_init()
            for folder in folders:
                libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _WRITES)

    def wait(self, seconds: float, other: int) -> bool:
        """Sleep until a write, for `seconds` at most. Returns whether `other` can be read."""
        sources = [other] if self._descriptor < 0 else [other, self._descriptor]
        ready = select.select(sources, [], [], seconds)[0]
        if self._descriptor in ready:
            os.read(self._descriptor, 1 << 16)
        return other in ready


class LockFolder:
    """A lock that is held for as long as a folder exists."""

    @staticmethod
    def is_held(path: Path) -> bool:
        try:
            return time.time() - path.lstat().st_mtime < _ABANDONED_SECONDS
        except OSError:
            return False

    @staticmethod
    def take(path: Path) -> Release | None:
        with suppress(OSError):
            if os.path.lexists(path) and not LockFolder.is_held(path):
                path.rmdir()
            path.mkdir()
            made = path.lstat().st_mtime_ns

            def release() -> None:
                # Another may have taken it over, as after the machine has slept.
                with suppress(OSError):
                    if path.lstat().st_mtime_ns == made:
                        path.rmdir()

            return release
        return None


class LockFile:
    """A lock that is held with flock."""

    @staticmethod
    def is_held(path: Path) -> bool:
        try:
            os.close(_locked(path, os.O_RDONLY, shared=True))
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    @staticmethod
    def take(path: Path) -> Release | None:
        try:
            descriptor = _locked(path, os.O_RDWR | os.O_CREAT, shared=False)
        except OSError:
            return None
        # It may name its last holder, and a program that finds that one dead breaks the lock.
        with suppress(OSError):
            os.ftruncate(descriptor, 0)
        return lambda: os.close(descriptor)


def _locked(path: Path, flags: int, *, shared: bool) -> int:
    descriptor = open_descriptor(path, flags, follow_links=False)
    try:
        if sys.platform != "win32" and stat.S_ISREG(os.fstat(descriptor).st_mode):
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
