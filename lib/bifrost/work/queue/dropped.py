"""Task files that a person or a script put in pending/ by hand."""

import time
from collections.abc import Iterator
from pathlib import Path

from bifrost.base import documents
from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError, InvalidFile, NotJson
from bifrost.spool.intake import Intake, intake, was_interrupted
from bifrost.spool.layout import Spool
from bifrost.spool.records.status import Plan
from bifrost.work.queue import submit
from bifrost.work.task import plans

MAX_FILE_BYTES = 8_000_000
# A file that does not parse may still be being written.
GRACE_SECONDS = 5


def adopt_all(config: Config, spool: Spool) -> Iterator[str]:
    """Make a task of each dropped file, or set it aside. Yields a line on each that failed."""
    names = (spool.root / "pending").glob("*.[jJ][sS][oO][nN]")
    paths = sorted(path for path in names if not path.name.startswith("."))
    if not paths and not was_interrupted(spool):
        return
    with intake(spool) as writer:
        for path in paths:
            try:
                _adopt(config, writer, path)
            except NotJson as error:
                if not 0 <= time.time() - path.stat().st_mtime < GRACE_SECONDS:
                    yield _reject(writer, path, error)
            except BifrostError as error:
                yield _reject(writer, path, error)


def _reject(writer: Intake, path: Path, error: BifrostError) -> str:
    reason = f"{error.reason}: {error}" if error.reason else str(error)
    return f"set aside {writer.set_aside(path, reason)}: {reason}"


def _adopt(config: Config, writer: Intake, path: Path) -> None:
    try:
        document = documents.parse(path, MAX_FILE_BYTES)
    except OSError as error:
        if not path.is_symlink() and not path.exists():
            return
        raise InvalidFile(f"{path} cannot be read: {error.strerror}.") from None
    known = documents.schema("dropped-task")["properties"]
    if isinstance(document, dict) and (slip := documents.misspelling(document, known)):
        raise InvalidFile(f"In {path}: {slip}")
    arguments = documents.check(document, "dropped-task", path)
    plan = _plan(config, writer, arguments, path)
    request = submit.checked(config, arguments, plan)
    if "plan" in arguments:
        writer.add_plan(plan)
    submit.enqueue(writer, request, plan, dropped=path)


def _plan(config: Config, writer: Intake, arguments: Json, path: Path) -> Plan:
    if ("plan" in arguments) == ("plan_id" in arguments):
        raise InvalidFile(
            f"{path} needs exactly one of plan and plan_id.",
            'Write "plan": {"title": "...", "content": "..."}, or give the id of a saved plan.',
        )
    if "plan_id" in arguments:
        return plans.find_plan(config, arguments["plan_id"])[0]
    return plans.new_plan(config, writer, arguments["plan"]["title"], arguments["plan"]["content"])
