"""A lock on a file, held until the last process that has its descriptor closes that or dies.

On POSIX it is flock. On Windows it is the file's one handle for writing, since LockFileEx's locks
end with the process that took them. That handle is the descriptor, and is the same in a child.
"""

import os
import sys
import time
from io import FileIO
from pathlib import Path

if sys.platform == "win32":
    import _winapi
    import msvcrt

    import win32con
    import winerror

    from bifrost.base.system.windows import api

    release = _winapi.CloseHandle

    def _try(path: Path, *, create: bool) -> int | None:
        access = win32con.GENERIC_READ | win32con.GENERIC_WRITE
        share = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_DELETE
        disposition = win32con.OPEN_ALWAYS if create else win32con.OPEN_EXISTING
        try:
            return api.open_file(path, access, share, disposition)
        except OSError as error:
            if error.winerror != winerror.ERROR_SHARING_VIOLATION:
                raise
        return None

    def holds(descriptor: int, path: Path) -> bool:
        with as_file(descriptor) as file:
            return os.path.samestat(os.fstat(file.fileno()), path.stat()) and is_taken(path)

    def as_file(descriptor: int) -> FileIO:
        us = _winapi.GetCurrentProcess()
        copy = _winapi.DuplicateHandle(us, descriptor, us, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
        return FileIO(msvcrt.open_osfhandle(copy, os.O_NOINHERIT), "r+")

else:
    from filelock import lock_descriptor, unlock_descriptor

    release = os.close

    def _try(path: Path, *, create: bool) -> int | None:
        with FileIO(os.open(path, os.O_RDWR | os.O_CREAT * create, 0o600)) as file:
            return os.dup(file.fileno()) if lock_descriptor(file.fileno(), blocking=False) else None

    def holds(descriptor: int, path: Path) -> bool:
        is_the_file = os.path.samestat(os.fstat(descriptor), path.stat())
        return is_the_file and lock_descriptor(descriptor, blocking=False)

    def as_file(descriptor: int) -> FileIO:
        """The locked file's content. Closing it leaves the lock held."""
        return FileIO(descriptor, "r+", closefd=False)


def take(path: Path, *, wait: bool) -> int | None:
    """The descriptor, or None if it is taken and we are not to wait."""
    while (descriptor := _try(path, create=True)) is None and wait:
        time.sleep(0.002)
    return descriptor


def is_taken(path: Path) -> bool:
    """It takes the lock for a moment, and so can pass for its owner."""
    if (descriptor := _try(path, create=False)) is None:
        return True
    if sys.platform != "win32":
        unlock_descriptor(descriptor)  # A child that another thread is starting may have a copy.
    release(descriptor)
    return False
