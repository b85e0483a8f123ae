"""Completed runs, kept for a day under a digest of all that could change them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bifrost.base import clock
from bifrost.base.errors import InvalidFile
from bifrost.spool import locks, stored
from bifrost.spool.layout import Spool
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify import causes
from bifrost.work.run.verify.commands import CommandRun

# No digest covers the whole machine, or the date.
SECONDS = 86_400


def get(spool: Spool, key: str) -> CommandRun | None:
    with suppress(OSError, InvalidFile):
        saved = stored.CACHED_RUN.load(spool.cache / f"{key}.json")
        if 0 <= clock.seconds_between(saved["record"]["started_at"]) < SECONDS:
            return CommandRun(saved["record"], saved["results"], saved["last_error"])
    return None


def put(spool: Spool, key: str, run: CommandRun) -> None:
    """The latest run replaces any earlier one."""
    path = spool.cache / f"{key}.json"
    # A missing program or a server that is down says nothing about the tree.
    said = (run.fault(name)["message"] for name in run.failures)
    if not run.started or causes.is_from_outside(said) or (run.refused and not run.passed):
        path.unlink(missing_ok=True)
        return
    spool.cache.mkdir(mode=0o700, exist_ok=True)
    stored.CACHED_RUN.save(
        path, {"record": run.record, "results": run.results, "last_error": run.last_error}
    )


@contextmanager
def one_at_first(spool: Spool, key: str, supervisor: Supervisor) -> Iterator[None]:
    """Wait while another task makes the same runs, to find them in the cache afterwards.

    Those who waited go on together, so that they take no turns at runs that cannot be kept.
    """
    name = f"run-{key}"
    if held := locks.try_lock(spool, name):
        with held:
            try:
                yield
            finally:
                locks.discard(spool, name)
        return
    with supervisor.not_counting():
        locks.lock(spool, name).release()
    locks.discard(spool, name)
    yield
