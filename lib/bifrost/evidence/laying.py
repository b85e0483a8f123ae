"""Writing files in a checkout, without following a link that an agent left there."""

import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bifrost.base.errors import BifrostError
from bifrost.base.files import remove_tree
from bifrost.base.spelling import Spellings
from bifrost.base.system.files import is_link, link, lstat, rename
from bifrost.evidence.store import EXECUTABLE, FILE, SYMLINK, Blob, Store
from bifrost.evidence.walk import parents_of


def lay(folder: Path, store: Store, files: Mapping[str, Blob | None]) -> None:
    """Make each path hold its stored file. None is no file."""
    wanted = {path: blob for path, blob in files.items() if blob}
    for path in files.keys() - wanted:
        remove(folder, path)
    for (path, blob), content in zip(wanted.items(), store.contents(wanted.values()), strict=True):
        put(folder, path, content, blob.mode)
    for old, new in misspelt_folders(folder, wanted).items():
        rename(folder / old, folder / new)


def misspelt_folders(folder: Path, paths: Iterable[str]) -> dict[str, str]:
    """The folders above these paths that the disk spells otherwise, by its spelling."""
    spellings, above = Spellings(folder), {parent for path in paths for parent in parents_of(path)}
    found = {f"{spellings.of(name[:-1])}/": name for name in sorted(above)}
    return {old: new for old, new in found.items() if old != new}


def put(folder: Path, path: str, content: bytes, mode: str = FILE) -> None:
    """Whatever is at the path goes."""
    if obstacle := obstacle_above(folder, path):
        raise BifrostError(f"{path} cannot be written, because {obstacle} is no longer a folder.")
    target = folder / path
    target.parent.mkdir(parents=True, exist_ok=True)
    _clear(target)
    if mode == SYMLINK:
        link(target, os.fsdecode(content))
    else:
        target.touch(0o777 if mode == EXECUTABLE else 0o666, exist_ok=False)
        target.write_bytes(content)


def remove(folder: Path, path: str) -> None:
    """Delete what is at the path, and the folders that this leaves empty."""
    if obstacle_above(folder, path) or not os.path.lexists(folder / path):
        return
    _clear(folder / path)
    remove_empty(folder, parents_of(path))


def remove_empty(folder: Path, inner: Iterable[str]) -> None:
    """Delete those of these folders, whose names end in a slash, that hold nothing else."""
    for name in sorted(inner, reverse=True):
        if not obstacle_above(folder, f"{name}."):
            with suppress(OSError):
                (folder / name).rmdir()


def _clear(target: Path) -> None:
    remove_tree(target)
    target.unlink(missing_ok=True)


def obstacle_above(folder: Path, path: str) -> str | None:
    """The first of a path's folders that is really a file, or a link that may lead anywhere."""
    for parent in parents_of(path):
        try:
            if not stat.S_ISDIR(lstat(f"{folder}/{parent[:-1]}").st_mode):
                return parent[:-1]
        except OSError:
            break
    return None


def make_newest(folder: Path, paths: Iterable[str]) -> None:
    """make goes by file times, which the agent can set back."""
    for path in paths:
        if not obstacle_above(folder, path) and not is_link(place := f"{folder}/{path}"):
            with suppress(FileNotFoundError):
                os.utime(place)
