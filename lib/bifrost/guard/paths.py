"""The part of the file system that a client may see."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal, NotRequired, TypedDict

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.spelling import folded, real_path
from bifrost.base.system.files import LISTS_BY_DESCRIPTOR, open_beneath, spelling_problem
from bifrost.guard.sensitive import SensitivePaths

MAX_PATH_BYTES = 4096
_READ = "read_workspace_file"
_LIST = "list_workspace"


class FolderItem(TypedDict):
    name: str
    type: Literal["directory", "file"]
    size: NotRequired[int]


class Workspace:
    def __init__(self, root: Path, sensitive: SensitivePaths, protected: Sequence[Path]) -> None:
        self.root = real_path(root)
        self.sensitive = sensitive
        self.protected = (*protected, *(Path(os.path.realpath(own)) for own in protected))

    def resolve(self, given: str, operation: str) -> Path:
        """Where a path leads, if both that place and the name as given are allowed."""
        _check_spelling(given)
        at_home = given == "~" or given.startswith("~/")
        joined = self.root / (os.path.expanduser(given) if at_home else given)
        # Merely resolving \\host\share would have Windows sign in to that host.
        is_remote = len(joined.drive) > 2 and joined.drive.lower() != self.root.drive.lower()
        real = joined if is_remote else _follow_links(joined, given)
        if not real.is_relative_to(self.root):
            raise Blocked(
                "workspace_path_escape",
                f"{given!r} leads outside the workspace.",
                "Use a path inside the workspace, and no link that leaves it.",
                operation=operation,
                path=given,
            )
        is_folder = os.path.isdir(real)
        for path in dict.fromkeys([Path(os.path.normpath(joined)), real]):
            if self._is_protected(path):
                raise _protected(given, operation)
            if rule := self._rule_for(path, is_folder):
                raise _sensitive(given, operation, rule)
        with _explained(given), suppress(FileNotFoundError, NotADirectoryError):
            if self._is_protected_inode(real.stat()):
                raise _protected(given, operation)
        return real

    def open_file(self, given: str) -> BinaryIO:
        """Open a regular file for reading. The caller closes it."""
        real = self.resolve(given, _READ)
        with _explained(given):
            # Before opening, since opening a device can itself have effects.
            _require_regular(real.stat(), given)
            descriptor = open_beneath(self.root, real)
            try:
                _require_regular(os.fstat(descriptor), given)
            except BaseException:
                os.close(descriptor)
                raise
            return os.fdopen(descriptor, "rb")

    def entries(self, given: str) -> list[FolderItem]:
        """One level of a folder, directories first, without what could not be read anyway."""
        real = self.resolve(given, _LIST)
        with _explained(given):
            if not stat.S_ISDIR(real.stat().st_mode):
                raise BifrostError(f"{given!r} is not a folder.", f"Read a file with {_READ}.")
            children = self._children(real)
        described = (self._entry(given, real, name, status) for name, status in children)
        return sorted(
            filter(None, described),
            key=lambda entry: (entry["type"] == "file", entry["name"].casefold(), entry["name"]),
        )

    def _children(self, folder: Path) -> list[tuple[str, os.stat_result]]:
        descriptor = open_beneath(self.root, folder) if LISTS_BY_DESCRIPTOR else None
        children = []
        try:
            with os.scandir(folder if descriptor is None else descriptor) as listing:
                for child in listing:
                    with suppress(FileNotFoundError):
                        children.append((child.name, child.stat(follow_symlinks=False)))
        finally:
            if descriptor is not None:
                os.close(descriptor)
        return children

    def _entry(
        self, given: str, folder: Path, name: str, status: os.stat_result
    ) -> FolderItem | None:
        if stat.S_ISLNK(status.st_mode):
            try:
                status = self.resolve(str(folder / name), _LIST).lstat()
            except Blocked as refusal:
                if refusal.reason == "sensitive_path_blocked":
                    return None
            except (BifrostError, OSError):
                pass  # Like a link that leaves the workspace, it is listed as a bare name.
        is_folder = stat.S_ISDIR(status.st_mode)
        names = {folder / name, Path(os.path.normpath(self.root / given / name))}
        if any(self._is_protected(path) or self._rule_for(path, is_folder) for path in names):
            return None
        if self._is_protected_inode(status):
            return None
        entry: FolderItem = {
            "name": os.fsencode(name).decode(errors="replace"),
            "type": "directory" if is_folder else "file",
        }
        if stat.S_ISREG(status.st_mode):
            entry["size"] = status.st_size
        return entry

    def _rule_for(self, path: Path, is_folder: bool) -> str | None:
        # A name can lie outside the root and still lead into it, through a link to the root.
        base = self.root if path.is_relative_to(self.root) else path.anchor
        relative = "/".join(path.relative_to(base).parts)
        return self.sensitive.rule_for(relative + "/" * is_folder) if relative else None

    def _is_protected(self, path: Path) -> bool:
        asked = folded(f"{path}{os.sep}")
        return any(asked.startswith(folded(f"{own}{os.sep}")) for own in self.protected)

    def _is_protected_inode(self, status: os.stat_result) -> bool:
        """Whether this is a hard link to a protected file."""
        if status.st_nlink < 2 or not stat.S_ISREG(status.st_mode):
            return False
        for own in self.protected:
            with suppress(OSError):
                if os.path.samestat(status, own.stat()):
                    return True
        return False


def _check_spelling(given: str) -> None:
    remedy = f"Give a path as {_LIST} shows it."
    try:
        size = len(os.fsencode(given))
    except UnicodeEncodeError:
        raise BifrostError("The path is not valid Unicode.", remedy) from None
    if size > MAX_PATH_BYTES:
        raise BifrostError(f"The path has {size} bytes; the limit is {MAX_PATH_BYTES}.", remedy)
    if "\0" in given:
        raise BifrostError("The path holds a NUL character.", remedy)
    if problem := spelling_problem(os.path.splitdrive(given)[1]):
        raise BifrostError(f"{given!r} is not a usable path: {problem}.", remedy)


def _follow_links(path: Path, given: str) -> Path:
    with suppress(RecursionError, OSError):
        real = real_path(path)
        # At a loop realpath gives up and leaves the rest unresolved, as in loop/../link.
        if os.path.realpath(real) == str(real):
            return real
    raise _tangled(given)


def _require_regular(status: os.stat_result, given: str) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise BifrostError(f"{given!r} is a folder.", f"List it with {_LIST}.")
    if not stat.S_ISREG(status.st_mode):
        raise BifrostError(
            f"{given!r} is not a regular file.", "Pipes, sockets and devices cannot be read."
        )


@contextmanager
def _explained(given: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise BifrostError(
            f"{given!r} was not found in the workspace.", f"See what is there with {_LIST}."
        ) from error
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise _tangled(given) from error
        raise BifrostError(
            f"{given!r} cannot be read: {error.strerror}.", "Check its name and its permissions."
        ) from error


def _tangled(given: str) -> BifrostError:
    return BifrostError(
        f"{given!r} goes through links that loop or that changed during the call.",
        "Name the file itself, or try again.",
    )


def _sensitive(given: str, operation: str, rule: str) -> Blocked:
    return Blocked(
        "sensitive_path_blocked",
        f"{given!r} may hold secrets: it matches the rule {rule!r}.",
        "If it holds none, the workspace's owner can except it with a '!' line in sensitivePaths.",
        operation=operation,
        path=given,
        matched_rule=rule,
    )


def _protected(given: str, operation: str) -> Blocked:
    return Blocked(
        "sensitive_path_blocked",
        f"{given!r} is part of Bifrost's own config or spool.",
        "Read plans and results with the task tools. No tool reads the config.",
        operation=operation,
        path=given,
    )
