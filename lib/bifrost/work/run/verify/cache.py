"""Completed runs, kept for a day under a digest of all that could change them."""

from contextlib import suppress

from bifrost.base import clock
from bifrost.base.errors import InvalidFile
from bifrost.spool import stored
from bifrost.spool.layout import Spool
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
