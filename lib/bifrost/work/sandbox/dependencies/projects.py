"""Finding the projects in a folder, and what their manifests declare."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

from bifrost.base.files import leads_to_a_folder
from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.toolchains.needs import Toolchain

KINDS = tuple(dict.fromkeys(kind for needs in toolchains.ALL for kind in needs.folders))
_KIND_NAMES = frozenset(kind.name for kind in KINDS)
_DEEPEST = 4


@dataclass(frozen=True)
class Manifest:
    path: Path
    needs: Toolchain
    # The folder in which its project is set up.
    root: Path

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self.needs.declared(self.path)).encode()).hexdigest()


class ListedFolder:
    """What a folder holds that could belong to a project, from one listing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        may_be_one, entries = _name_test(path.name), _entries(path)
        self._candidates = sorted(entry.name for entry in entries if may_be_one(entry.name))
        self._folders = sorted(filter(leads_to_a_folder, entries), key=attrgetter("name"))
        # The folders that say themselves what they are, as a virtual environment does.
        self.marked = {
            Path(entry.path): kind
            for kind in KINDS
            if kind.marker
            for entry in self._folders
            if os.path.isfile(f"{entry.path}/{kind.marker}")
        }

    def inner_folders(self) -> Iterator[Path]:
        """Those that could hold a project. Links are not followed."""
        for entry in self._folders:
            is_plain = not (entry.name.startswith(".") or entry.name in _KIND_NAMES)
            if is_plain and not entry.is_symlink() and self.path / entry.name not in self.marked:
                yield self.path / entry.name

    def manifests(self, top: Path, beyond: Sequence[Path] = ()) -> Iterator[Manifest]:
        """Their projects may begin in any folder up to `top`, or in those `beyond` it."""
        for path in (self.path / name for name in self._candidates):
            folders = [*upwards(self.path, top), *beyond]
            for needs in toolchains.ALL:
                if any(map(path.match, needs.manifests)) and (root := needs.root(folders)):
                    yield Manifest(path, needs, root)


def folders_in(start: Path, skip: Path) -> Iterator[ListedFolder]:
    """Those that could hold a project."""
    paths = iter([start])
    for _ in range(_DEEPEST + 1):
        yield from (level := [ListedFolder(path) for path in paths if path != skip])
        paths = (path for folder in level for path in folder.inner_folders())


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


@lru_cache
def _name_test(folder_name: str) -> Callable[[str], object]:
    """Rules out most files of a folder at once, since Path.match takes longer than a whole walk."""
    patterns = (pattern.rpartition("/") for needs in toolchains.ALL for pattern in needs.manifests)
    names = (name for parent, _, name in patterns if parent in ("", folder_name))
    return re.compile("|".join(map(translate, names)), re.IGNORECASE).match


def upwards(folder: Path, top: Path) -> list[Path]:
    return [path for path in (folder, *folder.parents) if path.is_relative_to(top)]


def is_companion(name: str, used: Sequence[Toolchain]) -> bool:
    return any(fnmatchcase(name, pattern) for needs in used for pattern in needs.companions)
