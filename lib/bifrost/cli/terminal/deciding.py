"""Accepting and rejecting in the terminal, for `accept`, `reject` and `review`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TextIO

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable
from bifrost.evidence import decisions
from bifrost.spool.records.decision import Decision
from bifrost.work.review.deciding import accept, consent, outcome, reject, turn
from bifrost.work.review.deciding.accept import Options


def try_accept(
    config: Config, task_id: str, options: Options, say: Callable[[str], None]
) -> Decision:
    """A refusal is recorded too, so that the lists can say why the task did not land."""
    task = turn.decidable(config, task_id)
    try:
        return accept.accept(config, task_id, options, say)
    except BifrostError as refusal:
        if not decisions.of(task):
            outcome.refused(task, refusal)
        raise


def accepts(
    config: Config, console: Console, task_id: str, options: Options, file: TextIO | None = None
) -> bool:
    say = partial(console.line, file=sys.stderr)

    def asking() -> Decision:
        try:
            return try_accept(config, task_id, options, say)
        except BifrostError as refusal:
            question = f"{console.safe(refusal.message)} Push anyway?"
            if refusal.reason != consent.NEEDED or not console.agrees(question, sys.stderr):
                raise
        return try_accept(config, task_id, replace(options, agreed=True), say)

    return _reported(console, asking, file)


def rejects(config: Config, console: Console, name: str, why: str | None, *, force: bool) -> bool:
    return _reported(console, lambda: reject.reject(config, name, "terminal", why, force=force))


def _reported(console: Console, decide: Callable[[], Decision], file: TextIO | None = None) -> bool:
    """False if it was refused."""
    try:
        lines = decisions.with_notes(decide())
    except BifrostError as refusal:
        console.say(runnable(str(refusal)), file=sys.stderr)
        return False
    for line in lines:
        console.line(line, file)
    return True
