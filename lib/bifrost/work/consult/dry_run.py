"""A client's held-back tests, tried on the base before any agent is paid.

They run as they will for the task, in a process of their own, and one set at a time. Only each
test's name and outcome leave it, as lines of a file that the next call takes away.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import write_text
from bifrost.base.text import printable
from bifrost.process.spawn import disown
from bifrost.spool import locks
from bifrost.spool.layout import Spool
from bifrost.work.queue.commands import without_selection
from bifrost.work.run import checkout
from bifrost.work.run.origin import Origin
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.trial import Trial
from bifrost.work.run.verify.unseen import examples
from bifrost.work.run.verify.unseen.suite import FileRun, Suite
from bifrost.work.sandbox import digest, trust
from bifrost.work.sandbox.site import Site
from bifrost.work.task import status
from bifrost.work.task.request import Request

_NAME = "dry-run"
# The base may have changed since an answer that nobody fetched.
_FRESH_SECONDS = 120


class Tried(TypedDict):
    path: str
    test: str
    # A test's status, or did_not_load or not_collected.
    outcome: str


def start(config: Config, request: Request) -> bool:
    """False if a dry run is under way, whether this one or another, or has just answered."""
    spool, name = Spool(config.spool_dir).prepare(), request.from_task
    if name and not (status.in_its_place(spool, name) or spool.get(name)).ended:
        raise BifrostError(
            f"{name} has not ended, so there is no base to try the tests on yet.",
            "Wait for it first, or leave dry_run out.",
        )
    if (held := locks.try_lock(spool, _NAME)) is None:
        return False
    # The tests are too long for an argument, and a file with no name cannot be left behind.
    with held, tempfile.TemporaryFile(dir=spool.root / "tmp") as order:
        if _answer(config, request).exists():
            return False
        order.write(json.dumps(vars(request)).encode())
        order.seek(0)
        words = [str(config.path), str(order.fileno())]
        disown("dry_run", words, keep_fds=[held.fd, order.fileno()], errors=spool.error_log)
    return True


def is_running(config: Config) -> bool:
    return locks.is_held(Spool(config.spool_dir), _NAME)


def take(config: Config, request: Request) -> list[Tried] | None:
    """The answer, once. None if there is none yet."""
    path = _answer(config, request)
    with suppress(FileNotFoundError):
        age, text = time.time() - path.stat().st_mtime, path.read_text("utf-8")
        path.unlink()
        if age < _FRESH_SECONDS:
            trouble, *lines = text.split("\n")
            if trouble:
                raise BifrostError(f"The tests were not tried: {trouble}.", "Nothing was queued.")
            rows = (line.split("\t") for line in lines)
            return [Tried(path=file, test=test, outcome=outcome) for file, test, outcome in rows]
    return None


def _answer(config: Config, request: Request) -> Path:
    return config.spool_dir / "tmp" / f"{_NAME}-{digest.of(vars(request))}"


def carry_out(config: Config, request: Request) -> None:
    """In the process that `start` began."""
    checkout.remove_leftovers(Spool(config.spool_dir), _NAME)
    try:
        runs = _run(config, request)
        rows = [("",), *((path, *row) for path, run in runs.items() for row in _outcomes(run))]
    except (checkout.NotTried, BifrostError, OSError) as error:
        rows = [(" ".join(str(error).split()).rstrip("."),)]
    write_text(_answer(config, request), "\n".join("\t".join(map(printable, r)) for r in rows))


def _run(config: Config, request: Request) -> dict[str, FileRun]:
    repo, seconds = request.repo, request.timeout_seconds
    commands, supervisor = without_selection(config, request), Supervisor(seconds)
    site = Site(config, _NAME, repo, repo, repo, trust.backend(config).NAME, seconds).guarding(
        request
    )
    base = checkout.FromOrigin(site, Origin.named_by(Spool(config.spool_dir), request), commands)
    # The run without them tells which commands are tests, and which tests are new.
    with (
        base.checkout(supervisor) as plain,
        Trial(plain, supervisor, lambda *_: None, "any").begun() as trial,
    ):
        usual = [trial.run(command, None) for command in commands]
    case = Case(trial, commands, change=base)
    return Suite(case, commands, usual, request.held_back_tests, "held-back").run(base, "none")


def _outcomes(run: FileRun) -> Iterator[tuple[str, str]]:
    for name, outcome in run.tests.items():
        ran = outcome != "failed" or examples.is_a_verdict(run.faults[name])
        yield name, outcome if ran else "did_not_load"
    # Many runners name only the tests that fail.
    yield from (("", outcome) for outcome in +run.unnamed)
    if run.trouble or not (run.tests or +run.unnamed):
        yield "", "did_not_load" if run.trouble else "not_collected"
