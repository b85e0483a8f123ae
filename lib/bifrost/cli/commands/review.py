"""Go through the undecided tasks, oldest first, with one key for each.

a accepts, r rejects, f queues a retry with your feedback, d shows the diff, e shows all of the
evidence, s skips, and q quits.

example: bifrost review
example: bifrost review --into main
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.system import keys
from bifrost.base.text import counted
from bifrost.cli import main
from bifrost.cli.terminal import card, deciding
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.screen import Piece, Screen
from bifrost.evidence import decisions, placement
from bifrost.spool.layout import Spool
from bifrost.work.queue import presence, submit
from bifrost.work.review import readiness
from bifrost.work.review.deciding import reject
from bifrost.work.review.deciding.accept import Options
from bifrost.work.review.details import Details
from bifrost.work.review.loaded import Tasks
from bifrost.work.task.ids import short_id
from bifrost.work.task.request import Request

_KEYS = {"a": "accept", "r": "reject", "f": "feedback", "d": "diff", "e": "evidence", "s": "skip"}
_ENDS = ("q", "\x04", "")


class _Quit(Exception):
    pass


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--into", metavar="BRANCH", help="accept onto this branch, not new ones")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    console, tasks = Console(config), Tasks.of(config)

    def awaiting(names: Iterable[str]) -> list[str]:
        return [task.id for task in tasks.each(names) if readiness.awaits_a_decision(task)]

    names = awaiting(sorted(tasks.unmarked()))
    if not names:
        console.line("Nothing is left to decide.")
        return 0
    if not (sys.stdin.isatty() and console.out.isatty()):
        raise BifrostError(
            "`bifrost review` needs a terminal.",
            "In a script, use `bifrost accept` and `bifrost reject`.",
        )
    review = _Review(config, console, args.into)
    try:
        with suppress(_Quit):
            for number, name in enumerate(names, 1):
                if awaiting([name]):  # An earlier key may have settled it.
                    review.decide(name, f"{number} of {len(names)}")
    finally:
        review.sum_up(left=len(awaiting(names)))
    return 0


class _Review:
    def __init__(self, config: Config, console: Console, into: str | None) -> None:
        self._config, self._console, self._into = config, console, into
        self._screen = Screen(console)
        # For each task that was dealt with: what was done, and the lines that say so.
        self._done: list[tuple[str, list[str]]] = []

    def decide(self, name: str, position: str) -> None:
        shown = Details.of(self._config, name)
        self._screen.rich.clear()
        last = self._done[-1][1] if self._done else []
        self._screen.lines([(line, "dim")] for line in last)
        card.draw(self._screen, self._console, shown, position, rows_taken=len(last))
        offer: dict[str, str] = {}
        onto = ""
        while (key := self._key(_KEYS | offer)) != "s":
            try:
                if outcome := self._act(key, name, onto):
                    what, (first, *rest) = outcome
                    self._done.append((what, [f"{shown.task.title}: {first}", *rest]))
                    return
            except BifrostError as refusal:
                self._console.say(f"\n{refusal}")
                if isinstance(refusal, Blocked) and (onto := refusal.details.get("onto", "")):
                    offer = {"o": f"queue a task that fits it onto {onto}"}
                elif refusal.reason == "needs_force":
                    offer = {"!": "accept by force"}

    def _act(self, key: str, name: str, onto: str) -> tuple[str, list[str]] | None:
        """None if the task is still to be decided."""
        config = self._config
        if key in ("a", "!"):
            options = Options("terminal", into=self._into, force=key == "!")
            return "accepted", decisions.with_notes(
                deciding.try_accept(config, name, options, self._console.line)
            )
        if key == "r":
            return "rejected", self._reject(name)
        if key == "o":
            return self._queued(submit.retry_task(config, name, None, None, onto=onto))
        if key == "f":
            with suppress(EOFError):
                if feedback := input("What should it do differently? ").strip():
                    return self._queued(submit.retry_task(config, name, None, feedback))
        else:
            self._run("diff" if key == "d" else "show", name)
        return None

    def _reject(self, name: str) -> list[str]:
        decision = reject.reject(self._config, name, "terminal")
        task = Spool(self._config.spool_dir).get(name)
        if placement.is_in_the_folder(task):
            self._console.line("Its change is still in your folder.")
            if self._key({"u": "undo it", "s": "leave it"}) == "u":
                self._run("undo", name, "--yes")
                return ["Rejected.", Details.of(self._config, name).why]
        return decisions.with_notes(decision)

    def _queued(self, request: Request) -> tuple[str, list[str]]:
        advice = presence.summon(self._config)
        return "sent back", [f"Sent back as {short_id(request.task_id)}.", *filter(None, [advice])]

    def _run(self, *words: str) -> None:
        self._console.say()
        main.main([*words, "--config", str(self._config.path)])

    def _key(self, offered: dict[str, str]) -> str:
        pieces: list[Piece] = []
        for key, meaning in (offered | {"q": "quit"}).items():
            pieces += [(key, "bold cyan"), f" {meaning}  "]
        with keys.singly():
            self._screen.lines([[], pieces])
            while (key := keys.read()) not in offered:
                if key in _ENDS:
                    raise _Quit
        return key

    def sum_up(self, left: int) -> None:
        self._screen.rich.clear()
        self._screen.lines([line] for _, lines in self._done for line in lines)
        counts = [f"{count} {what}" for what, count in Counter(w for w, _ in self._done).items()]
        rest = f"{counted(left, 'task')} undecided" if left else "nothing left to decide"
        self._screen.line((", ".join([*counts, rest]).capitalize() + ".", "bold"))
