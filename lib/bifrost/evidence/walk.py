"""Listing a folder by its files' fingerprints, without reading any of them."""

import stat
import time
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from operator import itemgetter
from pathlib import Path

from bifrost.base.spelling import Spellings
from bifrost.base.system.files import CLOCK_TICK_NS, lstat, scandir

# Mode, size, mtime, ctime, inode. A program can set mtime back, but not ctime.
Fingerprint = tuple[int, int, int, int, int]
# By relative path. A folder's ends in "/", and only its mode is noted.
Listing = dict[str, Fingerprint]

# What git rewrites in ordinary use, even for `git status`, and what steers nothing.
_GIT_CHURN = frozenset(
    {"AUTO_MERGE", "COMMIT_EDITMSG", "FETCH_HEAD", "ORIG_HEAD", "gc.log", "gc.pid", "index"}
    | {"lfs", "logs", "rr-cache", "fsmonitor--daemon", "fsmonitor--daemon.ipc"}
)
_COARSE_CLOCK_TICK_NS = 2_000_000_000


def walk(root: Path, skip: Collection[Path] = ()) -> Listing:
    """Everything under `root` but the folders in `skip`. Links are not followed."""
    skipped = {f"{p.relative_to(root).as_posix()}/" for p in skip if p.is_relative_to(root)}
    listing: Listing = {}
    folders = [] if "./" in skipped else [""]
    while folders:
        folder = folders.pop()
        try:
            folders += _scan(f"{root}/{folder}", folder, skipped, listing)
        except (FileNotFoundError, NotADirectoryError):
            listing.pop(folder, None)
        except OSError:
            if not folder:
                raise
            listing[folder] = _closed(f"{root}/{folder}", listing[folder])
    return listing


def _scan(path: str, folder: str, skipped: set[str], listing: Listing) -> list[str]:
    inside_git = "/.git/" in f"/{folder}" and "/hooks/" not in folder and "/refs/" not in folder
    # Git's objects are too many to list. Their folders' times show one that came or went.
    holds_objects = inside_git and folder.endswith("/objects/")
    children = []
    with scandir(path) as entries:
        for entry in entries:
            if inside_git and _is_churn(entry.name):
                continue
            try:
                s = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            name = folder + entry.name
            if holds_objects or not stat.S_ISDIR(s.st_mode):
                listing[name] = (s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino)
            elif (name := f"{name}/") not in skipped:
                listing[name] = (s.st_mode, 0, 0, 0, 0)
                children.append(name)
    return children


def _is_churn(name: str) -> bool:
    return name in _GIT_CHURN or name.endswith(".lock") or name.startswith("sharedindex.")


def _closed(path: str, known: Fingerprint) -> Fingerprint:
    try:
        changed = lstat(path).st_ctime_ns
    except OSError:
        changed = 0
    return (known[0], -1, 0, changed, 0)


def is_closed(fingerprint: Fingerprint) -> bool:
    """Whether this is a folder that could not be listed, so that its content is unknown."""
    return fingerprint[1] < 0


def differing(old: Mapping[str, object], new: Mapping[str, object]) -> set[str]:
    return {path for path, mark in new.items() if old.get(path) != mark} | old.keys() - new.keys()


def respelt(root: Path, gone: Iterable[str], now: Listing) -> dict[str, str]:
    """Where the disk folds names: the paths that only have a new spelling, with that."""
    spellings = Spellings(root)
    return {path: new for path in gone if path not in now and (new := spellings.of(path)) in now}


def settle(marks: Iterable[Fingerprint]) -> None:
    """Wait for the filesystem's clock to pass the newest change.

    Within one tick, a second write to a file can leave its fingerprint as it was.
    """
    newest = max(map(itemgetter(3), marks), default=0)
    tick = CLOCK_TICK_NS if newest % 1_000_000_000 else _COARSE_CLOCK_TICK_NS
    time.sleep(max(0, min(tick, newest + tick - time.time_ns())) / 1e9)


def parents_of(path: str) -> list[str]:
    """The folders above a listed path, outermost first."""
    return list(accumulate(f"{name}/" for name in path[:-1].split("/")[:-1]))


def without_implied_folders(paths: Collection[str]) -> list[str]:
    """Drop each folder that a changed path inside it already accounts for."""
    implied = {parent for path in paths for parent in parents_of(path)}
    return sorted(path for path in paths if path not in implied)
