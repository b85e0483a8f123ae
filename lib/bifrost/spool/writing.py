"""Which of the user's folders are being written now. As everywhere, a held lock is the proof."""

import os
from pathlib import Path

from bifrost.base.files import name_for
from bifrost.spool import locks
from bifrost.spool.layout import Spool

_PREFIX = "writing-"


def announce(spool: Spool, folder: Path) -> locks.Lock:
    """Call with the queue lock, and only for a folder that is not among `folders`."""
    name = _PREFIX + name_for(folder)
    (spool.root / "locks" / f"{name}.folder").write_bytes(os.fsencode(folder))
    return locks.lock(spool, name)


def folders(spool: Spool) -> list[Path]:
    notes = (spool.root / "locks").glob(f"{_PREFIX}*.folder")
    return [Path(os.fsdecode(n.read_bytes())) for n in notes if locks.is_held(spool, n.stem)]


def overlaps(folder: Path, others: list[Path]) -> bool:
    return any(folder.is_relative_to(other) or other.is_relative_to(folder) for other in others)
