"""Copying files between folders. Never by hard links, which a write would cross."""

import os
import posixpath
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from bifrost.base.system.cloning import clone
from bifrost.base.system.files import is_link, link, read_link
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
        old, new = source / name, target / name
        if is_made(posixpath.dirname(name)) and not os.path.lexists(new):
            with suppress(FileNotFoundError):  # The user is at work there.
                if is_link(old):
                    link(new, _retargeted(read_link(old), *(links or (source, target))))
                elif old.is_file() and os.access(old, os.R_OK):
                    clones = clones and clone(old, new)
                    if not clones:
                        shutil.copy2(old, new)


def _retargeted(text: str | Path, old_root: Path, new_root: Path) -> str | Path:
    """Left as it is, a link could lead the copy's writes back into the original."""
    is_inward = Path(text).is_relative_to(old_root)
    return new_root / Path(text).relative_to(old_root) if is_inward else text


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
