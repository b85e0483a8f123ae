"""File locks. The kernel frees them when their holder dies, so a held lock proves life."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from bifrost.base.errors import BifrostError
from bifrost.base.system import locks as system
from bifrost.base.system.files import unlink_while_open
from bifrost.spool.layout import Spool, Task


class Lock:
    """A held lock. A child that inherits `fd` keeps it held after we are gone."""

    def __init__(self, fd: int) -> None:
        self.fd = fd

    def release(self) -> None:
        system.release(self.fd)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _path(spool: Spool, name: str) -> Path:
    return spool.root / "locks" / f"{name}.lock"


def _take(spool: Spool, name: str, *, wait: bool) -> Lock | None:
    fd = system.take(_path(spool, name), wait=wait)
    return None if fd is None else Lock(fd)


def lock(spool: Spool, name: str) -> Lock:
    """Wait for a lock."""
    held = _take(spool, name, wait=True)
    assert held
    return held


def try_lock(spool: Spool, name: str) -> Lock | None:
    """Take a lock, or return None if someone owns it."""
    with lock(spool, "gate"):
        return _take(spool, name, wait=False)


def require_inherited(spool: Spool, name: str, fd: int) -> Lock:
    """Check that a descriptor, which a parent is said to have passed down, is this lock."""
    with suppress(OSError):
        if system.holds(fd, _path(spool, name)):
            return Lock(fd)
    raise BifrostError(f"Descriptor {fd} does not hold the lock of {name}.", "Leave out --lock-fd.")


def is_held(spool: Spool, name: str) -> bool:
    if _path(spool, name).exists():
        # Looking takes it for a moment. The gate keeps others from mistaking us for an owner.
        with suppress(FileNotFoundError), lock(spool, "gate"):
            return system.is_taken(_path(spool, name))
    return False


def is_orphan(spool: Spool, task_id: str) -> bool:
    """Whether a task lies in running/ with no live runner."""
    running = Task(spool, task_id, "running").path
    return running.is_dir() and not is_held(spool, task_id) and running.is_dir()


def launch_name(task_id: str) -> str:
    """The lock that says a runner for this task is on its way, or at work."""
    return f"{task_id}.launch"


def deciding_name(task_id: str) -> str:
    """The lock that says that this task is being accepted or rejected."""
    return f"{task_id}.deciding"


def discard(spool: Spool, task_id: str) -> None:
    """Remove an ended task's lock files. They guard nothing now, so a race on them is harmless."""
    for name in (task_id, launch_name(task_id)):
        unlink_while_open(_path(spool, name))


def launched(spool: Spool) -> set[str]:
    """The tasks whose launch lock is held."""
    names = (path.stem for path in (spool.root / "locks").glob(f"{launch_name('*')}.lock"))
    return {name.rpartition(".")[0] for name in names if is_held(spool, name)}
