"""From what an agent printed to its report, and to the steps that it took."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bifrost.base.clock import Countdown
from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.text import clip, end_of, tail_of
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.spool.layout import Task
from bifrost.spool.records.run import MAX_MESSAGE_BYTES
from bifrost.work.agents import registry
from bifrost.work.agents.profile import Reader, Report
from bifrost.work.agents.steps import Step, joined
from bifrost.work.task import status

# A job that ends within this time wakes the agent for another turn.
_IDLE_SECONDS = 40
_DOCUMENT_START = re.compile(r"^[{\[]\s*$", re.M)
# It goes on the next command line, where it must not pass for an option.
_SESSION_ID = re.compile(r"\w[\w-]{0,127}", re.A)
# As against an edit that was merely wrong, such as one whose old text is not in the file.
_REFUSAL = re.compile(
    r"permission|denied|not (?:allowed|permitted|executed)|rejected|cancell?ed|policy|"
    r"read-only|EROFS|EACCES|(?:no such|unavailable) tool|tool_not_registered|not in workspace",
    re.I,
)


def events_in(stdout: Path) -> list[Json]:
    """JSON objects: one on each line, or a list of them, or one spread over many lines."""
    text = tail_of(stdout, 2 * MAX_LOG_BYTES)
    start = _DOCUMENT_START.search(text)
    spread = list(_objects(text[start.start() :])) if start else []
    return spread or [event for line in text.split("\n") for event in _objects(line)]


def _objects(text: str) -> Iterator[Json]:
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.JSONDecoder().raw_decode(text)[0]
            items = value if isinstance(value, list) else [value]
            yield from (item for item in items if isinstance(item, dict))


def _steps(reader: Reader, events: Sequence[Json]) -> list[Step]:
    return list(joined(step for event in events for step in reader.steps(event)))


def read(reader: Reader | None, stdout: Path, *, whole: bool = False) -> tuple[Report, list[Step]]:
    """The message is the agent's last one, or with `whole` all that it said, from the start.

    Output that the reader makes nothing of is kept, as the message.
    """
    report, steps = Report(), []
    if reader:
        events = events_in(stdout)
        for event in events:
            reader.note(event, report)
        steps = _steps(reader, events)
    if report == Report() and not steps:
        return Report(message=tail_of(stdout, MAX_MESSAGE_BYTES)), []
    said = [step.text for step in steps if step.kind == "says" and step.text.strip()]
    if whole:
        report.message = clip("\n\n".join(said) or report.message, MAX_MESSAGE_BYTES)
    else:
        report.message = end_of(report.message or "".join(said[-1:]), MAX_MESSAGE_BYTES)
    if not _SESSION_ID.fullmatch(report.session_id or ""):
        report.session_id = None
    report.refused_edit = refused_edit(steps, mended_by=("edits",))
    return report, steps


def idleness(reader: Reader | None, stdout: Path) -> Callable[[], bool]:
    """A test of whether the agent has ended its turn, and has stayed on in silence since."""
    size, quiet = 0, Countdown(_IDLE_SECONDS)

    def is_idle() -> bool:
        nonlocal size, quiet
        before, size = size, stdout.stat().st_size if stdout.exists() else 0
        if size == before and not quiet.is_over:
            return False
        quiet = Countdown(_IDLE_SECONDS)
        return size == before and reader is not None and read(reader, stdout)[0].is_idle

    return is_idle


def refused_edit(steps: Sequence[Step], mended_by: Sequence[str]) -> str | None:
    """The last edit that was refused, unless a later step of one of these kinds succeeded."""
    failures = {str(step.call_id): step.text for step in steps if step.kind == "failed"}
    for step in reversed(steps):
        failure = failures.get(str(step.call_id))
        if step.kind == "edits" and failure and _REFUSAL.search(failure):
            return clip(f"{step.text}: {failure}", 600)
        if step.kind in mended_by and failure is None:
            break
    return None


def reader_of(config: Config, task: Task) -> Reader | None:
    name = status.request_or_stand_in(task).agent
    agent = config.agents.get(name)
    # A Grok job needs no agent in the config.
    profile = registry.needs_of(agent) if agent else registry.PROFILES.get(name)
    return profile.reader if profile else None


def steps_so_far(config: Config, task: Task) -> list[Step] | None:
    """None if the agent has printed no events."""
    reader = reader_of(config, task)
    if reader and (events := events_in(task.path / "stdout.log")):
        return [step for step in _steps(reader, events) if step.text.strip()]
    return None
