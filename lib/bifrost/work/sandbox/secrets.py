"""Finding the secrets among what the sandbox would otherwise show."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from bifrost.base.files import leads_to_a_folder, read_small
from bifrost.guard.sensitive import SensitivePaths
from bifrost.work.sandbox import home

# A toolchain's own settings, which may hold a token.
_SETTINGS = ("npmrc", "pip.conf", ".condarc", "**/conda-meta/state", "env_vars.sh", "/.rbenv/vars")
_IN_A_PREFIX = ("etc", "conf", "versions", "envs", "candidates", "conda-meta")
# Packages ship certificates and sample keys that they need and that are no one's secret.
_INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})
# Each folder above a hidden file costs a mount, so a deeper tree is hidden whole.
_DEEPEST = 64
_MOST_IN_A_DOT_FOLDER = 1000


def _entries(folder: str | Path, depth: int) -> Iterator[os.DirEntry[str]]:
    """Its paths to that depth. No link is followed."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            yield entry
            if depth > 1 and entry.is_dir(follow_symlinks=False):
                yield from _entries(entry.path, depth - 1)


def _is_special(entry: os.DirEntry[str]) -> bool:
    """Through a socket, a program acts with the rights of its listener."""
    return not (entry.is_symlink() or entry.is_file() or entry.is_dir())


def _near_the_top(root: Path) -> Iterator[os.DirEntry[str]]:
    """Breadth first. Of an installation, only its settings and the installations within it."""
    folders = [str(root)]
    for folder in folders:
        entries = [entry for entry in _entries(folder, 1) if not entry.is_symlink()]
        yield from entries
        is_a_prefix = {"bin", "lib"} <= {entry.name for entry in entries}
        inner = (e for e in entries if e.is_dir() and e.name not in (".git", *_INSTALLED))
        folders += (entry.path for entry in inner if not is_a_prefix or entry.name in _IN_A_PREFIX)


def named_so(roots: Iterable[Path], most: int = 4000) -> list[Path]:
    """Those among the first paths of these folders, where a tool keeps its credentials."""
    rules, found = SensitivePaths(_SETTINGS), []
    for root in roots:
        start = len(str(root.parent))
        for entry in islice(_near_the_top(root), most):
            name = entry.path[start:].lstrip("/") + "/" * entry.is_dir()
            if _is_special(entry) or (rules.rule_for(name) and not _is_a_certificate(entry.path)):
                found.append(Path(entry.path))
    return _outermost(found)


def _is_a_certificate(path: str) -> bool:
    return path.endswith(".pem") and b"PRIVATE KEY" not in read_small(path)


def of_the_system() -> list[Path]:
    """What it keeps from other users, but not from this one."""
    found = {*named_so([Path("/opt")], 500)}
    for entry in (*_entries("/etc", 4), *_entries("/opt", 2)):
        with suppress(OSError):
            is_private = not entry.is_symlink() and not entry.stat().st_mode & stat.S_IROTH
            found |= {Path(entry.path)} if is_private and os.access(entry, os.R_OK) else set()
    return _outermost(found)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    found = set(paths)
    return [path for path in found if found.isdisjoint(path.parents)]


def in_the_home() -> Iterator[Path]:
    """For a program that runs with no sandbox, and must be told each by name."""
    for path in Path.home().glob(".*"):
        is_secret = SensitivePaths().rule_for(path.name + "/" * path.is_dir())
        yield from [path] if is_secret else named_so([path], 300)


def linked_from_the_home(workspace: Path, own: Path) -> Iterator[Path]:
    """Dotfiles that are kept elsewhere. In the task's `own` repo, only the secret ones."""
    rules, base = SensitivePaths(), Path.home()
    dotted = [entry for entry in _entries(base, 1) if entry.name.startswith(".")]
    inner = (islice(_entries(entry.path, 2), _MOST_IN_A_DOT_FOLDER) for entry in dotted)
    for entry in filter(os.DirEntry.is_symlink, chain(dotted, *inner)):
        real = Path(os.path.realpath(entry))
        is_secret = rules.rule_for(entry.path[len(str(base)) + 1 :] + "/" * real.is_dir())
        # A link may also lead to a program or a toolchain.
        is_a_setting = not os.access(real, os.X_OK) and base.resolve() in real.parents
        is_kept_there = workspace in real.parents and not base.is_relative_to(workspace)
        is_a_program = "/bin/" in entry.path
        if is_secret or (
            (is_a_setting or is_kept_there)
            and not is_a_program
            and own not in (real, *real.parents)
        ):
            yield real


def out_of_sight(top: Path, spool: Path) -> Callable[[Path], bool]:
    """Whether a real path lies in the spool or a dot folder of the home, other than `top`'s."""
    places = (spool, *(path for base in home.homes() for path in base.glob(".*")))
    hidden = [p for p in map(Path, map(os.path.realpath, places)) if not top.is_relative_to(p)]
    return lambda path: any(map(path.is_relative_to, hidden))


@dataclass
class Survey:
    sensitive: list[Path] = field(default_factory=list)
    git: list[Path] = field(default_factory=list)
    # What git needs to see, and what it would run.
    read_only: list[Path] = field(default_factory=list)
    lfs: list[Path] = field(default_factory=list)
    # Files with a sensitive name that are shown as they were committed.
    committed: list[Path] = field(default_factory=list)


def survey(root: Path, rules: SensitivePaths, skip: Collection[Path]) -> Survey:
    found, folders, skipped = Survey(), [""], set(map(str, skip))
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(root / folder))
        except OSError:
            # What cannot be looked through may hold anything, and its owner could open it again.
            found.sensitive.append(root / folder)
            continue
        for entry in entries:
            if entry.name in _INSTALLED or entry.path in skipped:
                continue
            name = folder + entry.name + "/" * leads_to_a_folder(entry)
            if entry.name == ".git":
                found.git += [] if entry.is_symlink() else [Path(entry.path)]
            elif rules.rule_for(name) or name.count("/") > _DEEPEST or _is_special(entry):
                found.sensitive.append(Path(entry.path))
            elif entry.is_dir(follow_symlinks=False):
                folders.append(name)
    return found
