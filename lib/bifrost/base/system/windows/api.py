"""The calls into kernel32 that the standard library lacks."""

import ctypes
import signal
import sys
from collections.abc import Callable
from ctypes import wintypes as w
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

GENERIC_READ_WRITE = 0xC0000000
READ_ATTRIBUTES, APPEND_DATA = 0x80, 0x4
SHARE_READ, SHARE_WRITE, SHARE_DELETE = 1, 2, 4
SHARE_ALL = SHARE_READ | SHARE_WRITE | SHARE_DELETE
OPEN_EXISTING, OPEN_ALWAYS = 3, 4
ACCESS_DENIED, SHARING_VIOLATION, LOCK_VIOLATION = 5, 32, 33

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


def _function(name: str, result: Any, *arguments: Any) -> Callable[..., int]:
    """Any failure is an OSError."""

    def check(value: Any, *_: object) -> Any:
        if not value or value == w.HANDLE(-1).value:
            raise ctypes.WinError(ctypes.get_last_error())
        return value

    function = _kernel32[name]
    function.restype, function.argtypes, function.errcheck = result, arguments, check
    return function


_INFORMATION = (w.HANDLE, ctypes.c_int, w.LPVOID, w.DWORD)
_create_file = _function(
    "CreateFileW", w.HANDLE, w.LPCWSTR, w.DWORD, w.DWORD, w.LPVOID, w.DWORD, w.DWORD, w.HANDLE
)
close = _function("CloseHandle", w.BOOL, w.HANDLE)
file_information = _function("GetFileInformationByHandleEx", w.BOOL, *_INFORMATION)
create_job = _function("CreateJobObjectW", w.HANDLE, w.LPVOID, w.LPCWSTR)
set_job = _function("SetInformationJobObject", w.BOOL, *_INFORMATION)
query_job = _function("QueryInformationJobObject", w.BOOL, *_INFORMATION, w.LPVOID)
assign_to_job = _function("AssignProcessToJobObject", w.BOOL, w.HANDLE, w.HANDLE)
terminate_job = _function("TerminateJobObject", w.BOOL, w.HANDLE, w.UINT)
_send_console_event = _function("GenerateConsoleCtrlEvent", w.BOOL, w.DWORD, w.DWORD)


def send_ctrl_break(group: int) -> bool:
    """False if there is no console to send it through. Python's own call then kills instead."""
    try:
        return bool(_send_console_event(signal.CTRL_BREAK_EVENT, group))
    except OSError:
        return False


def open_file(path: str | Path, access: int, share: int, disposition: int, flags: int = 0) -> int:
    """A handle that no child inherits unasked."""
    try:
        return _create_file(str(path), access, share, None, disposition, flags, None)
    except OSError as error:
        error.filename = str(path)
        raise
