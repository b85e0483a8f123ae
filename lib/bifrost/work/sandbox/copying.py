"""Copying files between folders. Never by hard links, which a write would cross."""

import os
import posixpath
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from bifrost.base.files import moved
from bifrost.base.system.cloning import clone
from bifrost.base.system.files import is_link, link, lstat, read_link, set_permissions
from bifrost.evidence.laying import obstacle_above

# What a file costs to copy, whatever its size.
_BYTES_PER_FILE = 16 << 10


def entries(
    folder: Path, skips: Callable[[str], bool] = lambda _: False
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that is in a folder, by its path from there. A folder's path ends in "/"."""
    folders = [""]
    while folders:
        parent = folders.pop()
        try:
            found = list(os.scandir(folder / parent))
        except OSError:  # The user is at work there.
            continue
        for entry in found:
            is_folder = entry.is_dir(follow_symlinks=False) and not is_link(Path(entry.path))
            if not skips(name := parent + entry.name + "/" * is_folder):
                folders += [name] * is_folder
                yield name, entry


def with_contents(root: Path, name: str) -> list[str]:
    """A path from `root` and, if it is a real folder, all that it holds."""
    if is_link(root / name) or not (root / name).is_dir():
        return [name]
    return [f"{name}/", *(f"{name}/{inner}" for inner, _ in entries(root / name))]


def copy(
    source: Path,
    target: Path,
    names: Iterable[str] | None = None,
    *,
    links: tuple[Path, Path] | None = None,
) -> None:
    """Copy these paths, or else everything. Nothing is written over, or through a link.

    A link into `source` is made to lead into `target`, unless `links` names other roots.
    """

    @cache
    def is_made(folder: str) -> bool:
        if folder and obstacle_above(target, f"{folder}/."):
            return False
        (target / folder).mkdir(parents=True, exist_ok=True)
        return True

    clones = is_made("")
    for name in (name for name, _ in entries(source)) if names is None else names:
        old, new = f"{source}/{name}", f"{target}/{name}"  # A Path costs as much as a small copy.
        if is_made(posixpath.dirname(name)) and not os.path.lexists(new):
            with suppress(FileNotFoundError, NotADirectoryError):  # The user is at work there.
                status = lstat(old)
                if stat.S_ISLNK(status.st_mode):
                    # Left as it is, a link could lead the copy's writes back into the original.
                    text = read_link(Path(old))
                    inward = moved(Path(text), [links or (source, target)])
                    link(Path(new), text if inward == Path(text) else inward)
                elif stat.S_ISREG(status.st_mode) and os.access(old, os.R_OK):
                    clones = clones and clone(Path(old), Path(new))
                    if not clones:
                        _copy_file(old, new)


def _copy_file(old: str, new: str) -> None:
    """With its mode and times. `shutil.copy2` makes twice as many system calls for that."""
    with open(old, "rb", buffering=0) as original, open(new, "xb", buffering=8192) as file:
        status = os.fstat(original.fileno())
        set_permissions(file.fileno(), stat.S_IMODE(status.st_mode))
        shutil.copyfileobj(original, file)
    os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))


def is_within(folder: Path, limit: int) -> bool:
    for _, entry in entries(folder):
        with suppress(OSError):
            limit -= _BYTES_PER_FILE + entry.stat(follow_symlinks=False).st_size
        if limit < 0:
            return False
    return True


def can_clone(folder: Path, scratch: Path) -> bool:
    files = (entry for _, entry in entries(folder) if entry.is_file(follow_symlinks=False))
    sample, trial = next(files, None), scratch / "clone"
    scratch.mkdir(parents=True, exist_ok=True)
    trial.unlink(missing_ok=True)
    return sample is not None and clone(Path(sample.path), trial)
