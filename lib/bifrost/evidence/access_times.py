"""Which files a program read and which folders it listed, by their access times."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bifrost.base.files import read_small

_LONG_AGO_NS = 1_000_000_000


def reset(folder: Path, names: Iterable[str]) -> list[str]:
    """Returns the files among them that can now tell. On a disk with `noatime`, that is none."""
    done = [name for name in names if _reset(f"{folder}/{name}")]
    sample = next((name for name in done if read_small(folder / name, 1)), None)
    if sample is None:
        return done
    return done if were_read(folder, [sample]) and _reset(f"{folder}/{sample}") else []


def _reset(path: str) -> bool:
    with suppress(OSError):
        if stat.S_IFMT((status := os.lstat(path)).st_mode) in (stat.S_IFREG, stat.S_IFDIR):
            os.utime(path, ns=(_LONG_AGO_NS, status.st_mtime_ns))
            return True
    return False


def were_read(folder: Path, names: Iterable[str]) -> list[str]:
    found = []
    for name in names:
        with suppress(OSError):
            found += [name] * (os.lstat(f"{folder}/{name}").st_atime_ns != _LONG_AGO_NS)
    return found
