"""Go through the undecided tasks, oldest first, with one key for each.

a accepts, p also opens a pull request, r rejects, f queues a retry with your feedback, d shows the
diff, e shows all of the evidence, s skips, b takes back the last decision, and q quits. Typed text
decides nothing.

example: bifrost review
example: bifrost review --into main
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import counted
from bifrost.cli import main
from bifrost.cli.terminal import card, deciding, prompt
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.screen import Screen
from bifrost.evidence import decisions, placement
from bifrost.spool.layout import Spool
from bifrost.work.queue import presence, retries, submit
from bifrost.work.review import readiness, reopen
from bifrost.work.review.deciding import consent, reject
from bifrost.work.review.deciding.accept import Options
from bifrost.work.review.details import Details
from bifrost.work.review.loaded import Tasks
from bifrost.work.task.ids import short_id

_KEYS = {"a": "accept", "p": "open PR", "r": "reject", "f": "feedback"}
_KEYS |= {"d": "diff", "e": "evidence", "s": "skip"}


@dataclass
class _Done:
    task_id: str
    what: str
    lines: list[str]
    was_undone: bool = False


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
        with suppress(prompt.Quit):
            at = 0
            while at < len(names):
                # An earlier key may have settled it.
                place = f"{at + 1} of {len(names)}"
                back_to = review.decide(names[at], place) if awaiting([names[at]]) else None
                at = names.index(back_to) if back_to else at + 1
    finally:
        review.sum_up(left=len(awaiting(names)))
    return 0


class _Review:
    def __init__(self, config: Config, console: Console, into: str | None) -> None:
        self._config, self._console, self._into = config, console, into
        self._screen = Screen(console)
        self._done: list[_Done] = []
        # What the last key did, for the top of the next screen.
        self._news: list[str] = []
        # The last accept that was tried, which `!` and `y` insist on.
        self._asked = Options("terminal")

    def decide(self, name: str, position: str) -> str | None:
        """Returns the task to go back to, if its decision was taken back."""
        shown = Details.of(self._config, name)
        self._screen.rich.clear()
        self._screen.lines([(line, "dim")] for line in self._news)
        card.draw(self._screen, self._console, shown, position, rows_taken=len(self._news))
        offered, onto = _KEYS | ({"b": "take back"} if self._done else {}), ""
        offer: dict[str, str] = {}
        while (key := prompt.key(self._screen, offered | offer, at_once="des")) != "s":
            try:
                if key == "b":
                    return self._take_back()
                if done := self._act(key, name, onto):
                    done.lines[0] = f"{shown.task.title}: {done.lines[0]}"
                    self._done.append(done)
                    if key == "r":
                        self._offer_undo(done)
                    self._news = done.lines
                    break
            except BifrostError as refusal:
                self._console.say(f"\n{refusal}")
                offer = {} if key in ("a", "p") else offer
                if isinstance(refusal, Blocked) and (onto := refusal.details.get("onto", "")):
                    offer = {"o": f"queue a task that fits it onto {onto}"}
                elif refusal.reason == "needs_force":
                    offer = {"!": "accept by force"}
                elif refusal.reason == consent.NEEDED:
                    offer = {"y": "push anyway"}
        return None

    def _take_back(self) -> str:
        last = self._done[-1]
        self._news = reopen.reopen(self._config, last.task_id, redo=last.was_undone)
        return self._done.pop().task_id

    def _act(self, key: str, name: str, onto: str) -> _Done | None:
        """None if the task is still to be decided."""
        if key in ("d", "e"):
            self._run("diff" if key == "d" else "show", name)
            return None
        if key == "f":
            with suppress(EOFError):
                if feedback := input("What should it do differently? ").strip():
                    return self._send_back(name, None, feedback, None)
            return None
        if key == "o":
            return self._send_back(name, self._resolver(name), None, onto)
        self._require_undecided(name)
        if key == "r":
            decision = reject.reject(self._config, name, "terminal")
            return _Done(name, "rejected", decisions.with_notes(decision))
        self._asked = {
            "a": Options("terminal", into=self._into),
            "p": Options("terminal", pr=True),
            "!": replace(self._asked, force=True),
            "y": replace(self._asked, agreed=True),
        }[key]
        decision = deciding.try_accept(self._config, name, self._asked, self._console.line)
        return _Done(
            name, "pushed" if self._asked.pr else "accepted", decisions.with_notes(decision)
        )

    def _require_undecided(self, name: str) -> None:
        if decision := decisions.of(Spool(self._config.spool_dir).get(name)):
            message = "Nothing was done, since it was decided elsewhere meanwhile."
            raise BifrostError(f"{message} {decisions.sentence(decision)}", "Skip it.")

    def _offer_undo(self, done: _Done) -> None:
        if placement.is_in_the_folder(task := Spool(self._config.spool_dir).get(done.task_id)):
            self._console.line("Its change is still in your folder.")
            if prompt.key(self._screen, {"u": "undo it", "s": "skip that"}) == "u":
                self._run("undo", task.id, "--yes")
                shown = Details.of(self._config, task.id)
                done.lines = [f"{shown.task.title}: Rejected.", shown.why]
                done.was_undone = shown.task.placement.operation == "undo"

    def _resolver(self, name: str) -> str | None:
        able = retries.resolvers(self._config)
        if not able or Tasks.of(self._config).get(name).agent in able:
            return None
        self._console.line("Its own agent cannot resolve a conflict. Which one should?")
        numbered = dict(zip("123456789", able, strict=False))
        return numbered[prompt.key(self._screen, numbered)]

    def _send_back(
        self, name: str, agent: str | None, feedback: str | None, onto: str | None
    ) -> _Done:
        self._require_undecided(name)
        again = submit.retry_task(self._config, name, agent, feedback, onto=onto, by_a_person=True)
        said = f"Sent back as {short_id(again.task_id)}.", presence.summon(self._config)
        return _Done(name, "sent back", [*filter(None, said)])

    def _run(self, *words: str) -> None:
        self._console.say()
        main.main([*words, "--config", str(self._config.path)])

    def sum_up(self, left: int) -> None:
        self._screen.rich.clear()
        self._screen.lines([line] for done in self._done for line in done.lines)
        if self._done and self._done[-1].what != "pushed":
            command = f"bifrost reopen {short_id(self._done[-1].task_id)}"
            self._screen.line((f"To take back the last decision: {command}", "dim"))
        counts = [f"{n} {what}" for what, n in Counter(done.what for done in self._done).items()]
        rest = f"{counted(left, 'task')} undecided" if left else "nothing left to decide"
        self._screen.line((", ".join([*counts, rest]).capitalize() + ".", "bold"))
