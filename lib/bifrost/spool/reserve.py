"""Disk space kept back, so that a task which fills the disk can still say so."""

import os
from contextlib import suppress

from bifrost.base.files import write_bytes
from bifrost.spool.layout import Spool

RESERVE_BYTES = 1 << 20


def keep(spool: Spool) -> None:
    path = spool.root / "tmp" / "reserve"
    if not path.exists():
        with suppress(OSError):
            # Random, because zeros take no room on a filesystem that compresses.
            write_bytes(path, os.urandom(RESERVE_BYTES))


def release(spool: Spool) -> None:
    (spool.root / "tmp" / "reserve").unlink(missing_ok=True)
