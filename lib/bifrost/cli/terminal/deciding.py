"""Accepting and rejecting in the terminal, for `accept`, `reject` and `review`."""

import sys
from collections.abc import Callable
from typing import TextIO

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable
from bifrost.evidence import decisions
from bifrost.spool.records.decision import Decision
from bifrost.work.review.deciding import accept, outcome, reject, turn
from bifrost.work.review.deciding.accept import Wish


def try_accept(config: Config, task_id: str, wish: Wish, say: Callable[[str], None]) -> Decision:
    """A refusal is recorded too, so that the lists can say why the task did not land."""
    task = turn.decidable(config, task_id)
    try:
        return accept.accept(config, task_id, wish, say)
    except BifrostError as refusal:
        if not decisions.of(task):
            outcome.refused(task, refusal)
        raise


def accepts(
    config: Config, console: Console, task_id: str, wish: Wish, file: TextIO | None = None
) -> Decision | None:
    """None if it was refused."""
    try:
        decision = try_accept(config, task_id, wish, lambda step: console.line(step, sys.stderr))
    except BifrostError as refusal:
        console.say(runnable(str(refusal)), file=sys.stderr)
        return None
    _say(console, decision, file)
    return decision


def rejects(
    config: Config, console: Console, task_id: str, reason: str | None, *, force: bool = False
) -> Decision | None:
    try:
        decision = reject.reject(config, task_id, "terminal", reason, force=force)
    except BifrostError as refusal:
        console.say(runnable(str(refusal)), file=sys.stderr)
        return None
    _say(console, decision, None)
    return decision


def told(decision: Decision) -> list[str]:
    return [decisions.sentence(decision), *decision.get("notes", ())]


def _say(console: Console, decision: Decision, file: TextIO | None) -> None:
    for line in told(decision):
        console.line(line, file)
