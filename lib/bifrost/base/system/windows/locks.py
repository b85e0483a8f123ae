"""The lock is the file's one handle for writing: it is opened so as to share no other.

LockFileEx would not do. Its locks end with the process that took them, whoever has the handle.
"""

import _winapi
import msvcrt
import os
import sys
import time
from io import FileIO
from pathlib import Path

import win32con
import winerror

from bifrost.base.system.windows import api

assert sys.platform == "win32"


def release(descriptor: int) -> None:
    _winapi.CloseHandle(descriptor)


def _open(path: Path, disposition: int) -> int | None:
    share = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_DELETE
    try:
        return api.open_file(
            path, win32con.GENERIC_READ | win32con.GENERIC_WRITE, share, disposition
        )
    except OSError as error:
        if error.winerror != winerror.ERROR_SHARING_VIOLATION:
            raise
    return None


def take(path: Path, *, wait: bool) -> int | None:
    while (handle := _open(path, win32con.OPEN_ALWAYS)) is None and wait:
        time.sleep(0.002)
    return handle


def is_taken(path: Path) -> bool:
    if (handle := _open(path, win32con.OPEN_EXISTING)) is not None:
        release(handle)
    return handle is None


def holds(descriptor: int, path: Path) -> bool:
    with as_file(descriptor) as file:
        return os.path.samestat(os.fstat(file.fileno()), path.stat()) and is_taken(path)


def as_file(descriptor: int) -> FileIO:
    us = _winapi.GetCurrentProcess()
    copy = _winapi.DuplicateHandle(us, descriptor, us, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
    return FileIO(msvcrt.open_osfhandle(copy, os.O_NOINHERIT), "r+")
