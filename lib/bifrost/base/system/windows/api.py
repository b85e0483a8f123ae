"""Calls into Windows that the standard library lacks. Any failure is an OSError."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pywintypes
import win32api
import win32con
import win32file

assert sys.platform == "win32"

SHARE_ALL = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32con.FILE_SHARE_DELETE


@contextmanager
def os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        raise OSError(0, error.strerror, name, error.winerror) from None


def send_ctrl_break(group: int) -> bool:
    """False if there is no console to send it through. Python's own call then kills instead."""
    with suppress(pywintypes.error):
        win32api.GenerateConsoleCtrlEvent(win32con.CTRL_BREAK_EVENT, group)
        return True
    return False


def open_file(path: str | Path, access: int, share: int, disposition: int, flags: int = 0) -> int:
    """A handle that no child inherits unasked."""
    with os_errors(name := str(path)):
        return int(
            win32file.CreateFile(name, access, share, None, disposition, flags, None).Detach()
        )
