"""Requests to other processes: markers that stop a task, and the FIFO that wakes the watcher."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from bifrost.base import clock
from bifrost.base.system import wakeups
from bifrost.spool import stalls
from bifrost.spool.layout import Spool

Signal = Literal["cancel", "kill"]


def _marker(spool: Spool, task_id: str, signal: Signal) -> Path:
    return spool.root / "signals" / f"{task_id}.{signal}"


def send(spool: Spool, task_id: str, signal: Signal) -> None:
    # Empty, so that it can be made on a full disk and by `touch`.
    with suppress(FileExistsError):
        _marker(spool, task_id, signal).touch(mode=0o600, exist_ok=False)
    wake_watcher(spool)


def sent_at(spool: Spool, task_id: str, signal: Signal) -> str | None:
    try:
        return clock.at(_marker(spool, task_id, signal).stat().st_mtime)
    except FileNotFoundError:
        return None


def strongest(spool: Spool, task_id: str) -> Signal | None:
    if sent_at(spool, task_id, "kill"):
        return "kill"
    return "cancel" if sent_at(spool, task_id, "cancel") else None


def marked(spool: Spool) -> set[str]:
    """The tasks that someone has asked to stop."""
    paths = (spool.root / "signals").iterdir()
    return {path.stem for path in paths if path.suffix[1:] in get_args(Signal)}


def clear(spool: Spool, task_id: str) -> None:
    stalls.clear(spool, task_id)
    for signal in get_args(Signal):
        _marker(spool, task_id, signal).unlink(missing_ok=True)


def _fifo(spool: Spool) -> Path:
    # Among the locks, which hold nothing that is worth reading or copying.
    return spool.root / "locks" / "wake.fifo"


def wake_watcher(spool: Spool) -> None:
    """Best effort: the watcher also polls, so a lost wake-up costs only time."""
    wakeups.ring(_fifo(spool))


def listen(spool: Spool) -> int | None:
    """A descriptor that turns readable on a wake-up, or None where FIFOs do not work."""
    return wakeups.listen(_fifo(spool))


def stop_listening(spool: Spool, descriptor: int) -> None:
    os.close(descriptor)
    _fifo(spool).unlink(missing_ok=True)
