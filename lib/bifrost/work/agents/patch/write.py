"""Write a set of changes to disk: all of them or, if one fails, none."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from bifrost.base.spelling import Spellings
from bifrost.base.system.files import rename
from bifrost.work.agents.patch.model import PatchError, quoted


def _default_mode() -> int:
    umask = os.umask(0)
    os.umask(umask)
    return 0o666 & ~umask


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = field(default_factory=_default_mode)

    def with_executable(self, executable: bool) -> "File":
        """As git does it: whoever may read the file may run it."""
        readers = (self.mode & 0o444) >> 2
        return replace(self, mode=self.mode | readers if executable else self.mode & ~0o111)


def write_all(root: Path, changes: Mapping[str, File | None]) -> None:
    """Replace each named file, or delete it for None.

    New contents are written aside first. After that every step is a rename, which can be undone
    even on a full disk, and which never writes through a hard link.
    """
    files = {name: file for name, file in changes.items() if file}
    spellings = Spellings(root)
    spelt = {name: spellings.of(name) for name in changes}
    with (
        _writing("."),
        tempfile.TemporaryDirectory(prefix=".bifrost-patch-", dir=root) as aside,
        ExitStack() as undo,
    ):
        for number, (name, file) in enumerate(files.items()):
            with _writing(name):
                Path(aside, f"new{number}").write_bytes(file.content)
                Path(aside, f"new{number}").chmod(file.mode)
        for number, name in enumerate(changes):
            with _writing(name):
                if (root / name).is_file() and spelt[name] == name:
                    _move(root / name, Path(aside, f"old{number}"), undo)
        needed = {folder for name in files for folder in Path(name).parents} | {Path()}
        for name in changes.keys() - files.keys():
            _remove_empty([root / each for each in Path(name).parents if each not in needed], undo)
        for number, name in enumerate(files):
            with _writing(name):
                _make_folder((root / name).parent, undo)
                _move(Path(aside, f"new{number}"), root / name, undo)
        undo.pop_all()


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PatchError(
            f"Cannot write {quoted(name)} ({error.strerror}).",
            "Check that its folder is writable, and that no file or folder is in the way.",
        ) from None


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    if target.is_file():  # two names of the plan differ only in case, and the disk ignores case
        raise FileExistsError(0, "File exists")
    rename(source, target)
    undo.callback(target.rename, source)


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for each in reversed((folder, *folder.parents)):
        if not each.is_dir():
            each.mkdir()
            undo.callback(each.rmdir)


def _remove_empty(folders: list[Path], undo: ExitStack) -> None:
    for folder in folders:
        try:
            mode = folder.stat().st_mode
            folder.rmdir()
        except OSError:
            return
        undo.callback(folder.mkdir, mode)
