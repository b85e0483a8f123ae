"""Putting stored files back in a folder, without following a link that the agent left there."""

import os
from pathlib import Path

from bifrost.base.errors import BifrostError
from bifrost.base.files import remove_tree, replacing
from bifrost.evidence.store import EXECUTABLE, SYMLINK
from bifrost.evidence.walk import parents_of


def link_above(folder: Path, path: str) -> str | None:
    """The first of a path's folders that is really a link, and so may lead anywhere."""
    return next((parent for parent in parents_of(path) if (folder / parent).is_symlink()), None)


def remove(folder: Path, path: str) -> None:
    """Delete a file, and the folders that this leaves empty."""
    if link_above(folder, path) or not os.path.lexists(folder / path):
        return
    (folder / path).unlink()
    for parent in reversed(parents_of(path)):
        if any((folder / parent).iterdir()):
            break
        (folder / parent).rmdir()


def put(folder: Path, path: str, mode: str, content: bytes, permissions: int | None = None) -> None:
    if link := link_above(folder, path):
        raise BifrostError(f"{path} cannot be written, because {link[:-1]} is now a link.")
    target = folder / path
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir() and not target.is_symlink():
        remove_tree(target)
    if mode == SYMLINK:
        target.unlink(missing_ok=True)
        target.symlink_to(os.fsdecode(content))
        return
    with replacing(target, 0o777 if mode == EXECUTABLE else 0o666) as file:
        if permissions is not None:
            os.fchmod(file.fileno(), permissions)
        file.write(content)
