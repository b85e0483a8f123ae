"""Finding tasks: by a part of an id, or newest first."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.spelling import folded
from bifrost.base.text import clip, listed
from bifrost.spool.layout import STATES, Spool
from bifrost.spool.records.common import Confinement, Verdict, part
from bifrost.spool.records.decision import Choice
from bifrost.spool.records.status import Status, StatusCore
from bifrost.spool.records.verification import ProofKind
from bifrost.work.review.loaded import LoadedTask, Tasks
from bifrost.work.task import status
from bifrost.work.task.ids import short_id

# Older tasks are listed by id, so that a list never reads more than this many.
_SORTED_BY_UPDATE = 300


class Listed(StatusCore):
    verdict: Verdict | None
    proof: ProofKind | None
    decision: Choice | None
    confinement: Confinement | None


def full_id(config: Config, given: str) -> str:
    """The id that a person means by a whole one, a unique prefix, or `last`."""
    every = Tasks.of(config)
    if found := every.spool.find(given):
        return found.id
    if given == "last":
        newest = every.each(sorted(every.ids(), reverse=True))
        # An opinion is shown with the task that it is about.
        matches = [*islice((task.id for task in newest if task.request.kind != "opinion"), 1)]
    else:
        starts = (folded(given), folded(f"task_{given}")) if given else ()
        matches = sorted(name for name in every.ids() if folded(name).startswith(starts))
        matches = [name for name in matches if short_id(name) == given] or matches
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise BifrostError(f"{given!r} could mean {listed(matches, 3)}.", "Give more of the id.")
    where = f"The tasks are in {config.spool_dir}."
    raise BifrostError(f"Task not found: {clip(given, 240)!r}.", where)


def tasks(
    config: Config, wanted: str | None = None, skip: int = 0, repo: Path | None = None
) -> Iterator[Listed]:
    """With `repo`, those in that folder or below it."""

    def is_there(state: Status) -> bool:
        return Path(state["resolved_repo_path"]).is_relative_to(repo or "")

    return map(as_listed, matching(config, wanted, skip, is_there if repo else None))


def matching(
    config: Config, wanted: str | None, skip: int = 0, where: Callable[[Status], bool] | None = None
) -> Iterator[LoadedTask]:
    """Those with the `wanted` status, or all, last updated first. Only a match is loaded whole."""
    every = Tasks.of(config)

    def is_wanted(name: str) -> bool:
        with suppress(BifrostError):  # Pruned meanwhile.
            state = every.spool.read(name, status.current)
            return wanted in (None, state["status"]) and (not where or where(state))
        return False

    states = [state for state in STATES if wanted in (None, state)] or ["failed"]
    names: Iterable[str] = _newest_first(every.spool, every.ids(states))
    if where or states == ["failed"]:  # Otherwise the folder tells all that is asked.
        names = filter(is_wanted, names)
    found = every.each(islice(names, min(skip, sys.maxsize), None))
    return (task for task in found if wanted in (None, task.status["status"]))


def undecided(config: Config) -> Iterator[LoadedTask]:
    """The tasks that nobody has accepted or rejected, last updated first."""
    every = Tasks.of(config)
    found = every.each(_newest_first(every.spool, every.unmarked()))
    return (task for task in found if not task.decision)


def as_listed(task: LoadedTask) -> Listed:
    proof = task.verify.get("proof") if task.verify else None
    return {
        **part(StatusCore, task.status),
        "verdict": task.verdict,
        "proof": proof["kind"] if proof else None,
        "decision": task.choice,
        "confinement": task.confinement,
    }


def _newest_first(spool: Spool, names: set[str]) -> list[str]:
    def updated(name: str) -> tuple[str, str]:
        with suppress(BifrostError):  # Pruned meanwhile.
            return spool.read(name, status.as_stored)["updated_at"], name
        return "", name

    by_id = sorted(names, reverse=True)
    recent = {*by_id[:_SORTED_BY_UPDATE], *names.intersection(spool.ids("running"))}
    return sorted(recent, key=updated, reverse=True) + [n for n in by_id if n not in recent]
