"""File locks. The kernel frees them when their holder dies, so a held lock proves life."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import lock_descriptor, unlock_descriptor

from bifrost.base.errors import BifrostError
from bifrost.spool.layout import Spool


class Lock:
    """A held lock. A child that inherits `fd` keeps it held after we are gone."""

    def __init__(self, path: Path, fd: int) -> None:
        self.path = path
        self.fd = fd

    def release(self) -> None:
        os.close(self.fd)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _path(spool: Spool, name: str) -> Path:
    return spool.root / "locks" / f"{name}.lock"


def _open(spool: Spool, name: str) -> Lock:
    path = _path(spool, name)
    return Lock(path, os.open(path, os.O_RDWR | os.O_CREAT, 0o600))


def lock(spool: Spool, name: str) -> Lock:
    """Wait for a lock."""
    held = _open(spool, name)
    try:
        lock_descriptor(held.fd, poll_interval=0.002)
    except BaseException:
        held.release()
        raise
    return held


def try_lock(spool: Spool, name: str) -> Lock | None:
    """Take a lock, or return None if someone owns it."""
    with lock(spool, "gate"):
        held = _open(spool, name)
        if lock_descriptor(held.fd, blocking=False):
            return held
        held.release()
        return None


def require_inherited(spool: Spool, name: str, fd: int) -> None:
    """Check that a descriptor, which a parent is said to have passed down, is this lock."""
    with suppress(OSError):
        is_the_file = os.path.samestat(os.fstat(fd), _path(spool, name).stat())
        if is_the_file and lock_descriptor(fd, blocking=False):
            return
    raise BifrostError(f"Descriptor {fd} does not hold the lock of {name}.", "Leave out --lock-fd.")


def is_held(spool: Spool, name: str) -> bool:
    try:
        fd = os.open(_path(spool, name), os.O_RDWR)
    except FileNotFoundError:
        return False
    # Looking means taking it for a moment. The gate keeps others from mistaking us for an owner.
    with Lock(_path(spool, name), fd), lock(spool, "gate"):
        if not lock_descriptor(fd, blocking=False):
            return True
        unlock_descriptor(fd)
        return False


def launch_name(task_id: str) -> str:
    """The lock that says a runner for this task is on its way, or at work."""
    return f"{task_id}.launch"


def discard(spool: Spool, task_id: str) -> None:
    """Remove an ended task's lock files. They guard nothing now, so a race on them is harmless."""
    for name in (task_id, launch_name(task_id)):
        _path(spool, name).unlink(missing_ok=True)


def launched(spool: Spool) -> set[str]:
    """The tasks whose launch lock is held."""
    names = (path.stem for path in (spool.root / "locks").glob(f"{launch_name('*')}.lock"))
    return {name.rpartition(".")[0] for name in names if is_held(spool, name)}
