"""Files on Windows, where whoever has one open can keep it, and its folder, from moving."""

import _winapi
import ctypes
import errno
import msvcrt
import os
import re
import secrets
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import win32con

from bifrost.base.system.windows import api

assert sys.platform == "win32"

OPEN_FILES_PIN_FOLDERS = True
LISTS_BY_DESCRIPTOR = False
CLOCK_TICK_NS = 17_000_000

_RENAME_PATIENCE_SECONDS = 10
# Short, because a file may be closed to us for good, and a snapshot may meet many such.
_OPEN_PATIENCE_SECONDS = 0.25
_READ_ATTRIBUTES, _APPEND_DATA = 0x80, 0x4
_THE_ENTRY_ITSELF = 0x02000000 | 0x00200000  # A folder too, and a link and not its target.
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.I)

T = TypeVar("T")


def is_in_use(error: BaseException) -> bool:
    return isinstance(error, PermissionError)


def _patiently(action: Callable[[], T], seconds: float) -> T:
    """Readers, virus scanners and the indexer all hold files for a moment."""
    give_up, pause = time.monotonic() + seconds, 0.001
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() > give_up:
                raise
        time.sleep(pause)
        pause = min(2 * pause, 0.05)


def rename(source: Path, target: Path) -> None:
    _patiently(lambda: os.replace(source, target), _RENAME_PATIENCE_SECONDS)


sync_file = os.fsync


def sync_folder(folder: Path) -> None:
    """Windows has no documented way. NTFS journals renames, so a power cut only undoes them."""


def open_descriptor(path: str | Path, flags: int, *, follow_links: bool) -> int:
    if not follow_links and os.path.islink(path):
        raise OSError(errno.ELOOP, "It is a link", os.fspath(path))
    if os.path.isdir(path):
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    return _patiently(lambda: os.open(path, flags | os.O_BINARY, 0o600), _OPEN_PATIENCE_SECONDS)


def open_beneath(root: Path, real: Path) -> int:
    with real.open("rb") as file:
        if real.resolve() != real or not os.path.samestat(os.fstat(file.fileno()), real.lstat()):
            raise OSError(errno.ELOOP, "The path changed")
        return os.dup(file.fileno())


def open_for_appending(path: Path) -> int:
    # O_APPEND is the C library's doing, and a child that inherits the handle would not have it.
    access = _APPEND_DATA | _READ_ATTRIBUTES
    return msvcrt.open_osfhandle(
        api.open_file(path, access, api.SHARE_ALL, win32con.OPEN_ALWAYS), 0
    )


def unlink_while_open(path: Path) -> None:
    # The name of a deleted file can stay taken until its last handle is closed.
    with suppress(FileNotFoundError, PermissionError):
        path.rename(path.with_name(f".gone-{secrets.token_hex(8)}")).unlink()


def remove_tree(folder: Path) -> None:
    # Only in this form may a path be longer than 260 characters.
    whole = re.sub(r"^\\\\(?![?.]\\)", r"UNC\\", os.path.abspath(folder))
    folders = [whole if whole.startswith("\\\\") else f"\\\\?\\{whole}"]
    for parent in folders:
        with suppress(OSError):
            for path in [os.path.join(parent, name) for name in os.listdir(parent)]:
                if os.path.isdir(path) and not is_link(path):
                    folders.append(path)
                else:
                    _remove_protected(os.unlink, path)
    for path in reversed(folders):
        _remove_protected(os.rmdir, path)


def _remove_protected(remove: Callable[[str], None], path: str) -> None:
    with suppress(OSError):
        try:
            remove(path)
        except PermissionError:
            if not is_link(path):
                os.chmod(path, stat.S_IWRITE)  # As git leaves its objects.
                remove(path)


def link(path: Path, target: str | Path) -> None:
    if (folder := path.parent / target).is_dir():
        # Unlike a symbolic link, a junction needs no privilege.
        _winapi.CreateJunction(os.path.abspath(folder), str(path))
    else:
        path.symlink_to(target)


def read_link(path: Path) -> str:
    return re.sub(r"^\\\\\?\\(?=\w:)", "", os.readlink(path))


def is_link(path: str | Path) -> bool:
    with suppress(OSError):
        return stat.S_ISLNK(_mode(os.lstat(path)))
    return False


def set_permissions(descriptor: int, permissions: int) -> None:
    """A file has those of its folder."""


def spelling_problem(name: str) -> str | None:
    for part in re.split(r"[/\\]", name):
        if ":" in part:
            return "':' names a drive or a stream on Windows"
        if part not in (".", "..") and part.endswith((".", " ")):
            return "Windows drops a name's last dots and spaces"
        if _DEVICE.fullmatch(part):
            return f"{part!r} names a device on Windows"
    return None


class Status(NamedTuple):
    st_mode: int
    st_size: int
    st_mtime_ns: int
    st_ctime_ns: int
    st_ino: int


def _mode(status: os.stat_result) -> int:
    if status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return stat.S_IFLNK | 0o666  # A junction, such as pnpm makes, is a link like any other.
    # Python guesses the execute bits from the name, and git for Windows does not.
    return status.st_mode if stat.S_ISDIR(status.st_mode) else status.st_mode & ~0o111


def lstat(path: str | Path) -> Status:
    """As on POSIX. Python's own st_ctime is here the time of creation, which no write moves."""
    status = os.lstat(path)
    changed = status.st_mtime_ns
    # Created, read, written, changed, attributes: FILE_BASIC_INFO.
    times = (ctypes.c_int64 * 5)()
    with suppress(OSError):
        access = _READ_ATTRIBUTES
        handle = api.open_file(
            path, access, api.SHARE_ALL, win32con.OPEN_EXISTING, _THE_ENTRY_ITSELF
        )
        try:
            # pywin32 would round the times.
            ask = ctypes.windll.kernel32.GetFileInformationByHandleEx
            ask(ctypes.c_void_p(handle), 0, times, ctypes.sizeof(times))
        finally:
            _winapi.CloseHandle(handle)
    if times[3]:  # FAT keeps none.
        changed = (times[3] - _TICKS_BEFORE_1970) * 100
    return Status(_mode(status), status.st_size, status.st_mtime_ns, changed, status.st_ino)


@dataclass(frozen=True)
class FolderEntry:
    name: str
    path: str

    def stat(self, *, follow_symlinks: bool) -> Status:
        return lstat(os.path.realpath(self.path) if follow_symlinks else self.path)


@contextmanager
def scandir(folder: str | Path) -> Iterator[Iterator[FolderEntry]]:
    """A folder's own record of a file has no file id, and its size and times can lag."""
    yield (FolderEntry(name, os.path.join(folder, name)) for name in os.listdir(folder))
