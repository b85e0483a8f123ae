"""Go through the undecided tasks, oldest first, and decide on each with one key.

a accepts, g also opens a pull request, r rejects, f queues a retry with your feedback, d shows the
diff, e shows all of the evidence, s skips, b takes back the last decision, and q quits. Typed text
decides nothing.

example: bifrost review
example: bifrost review --into main
"""

import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import counted
from bifrost.cli import main
from bifrost.cli.terminal import card, deciding, prompt
from bifrost.cli.terminal.command import Command, Parser
from bifrost.evidence import decisions, placement
from bifrost.work.queue import presence, retries, submit
from bifrost.work.review import readiness, reopen
from bifrost.work.review.deciding import consent, reject
from bifrost.work.review.deciding.accept import Options
from bifrost.work.review.details import Details
from bifrost.work.task.ids import short_id

_KEYS = {"a": "accept", "g": "open PR", "r": "reject", "f": "feedback"}
_KEYS |= {"d": "diff", "e": "evidence", "s": "skip"}
# The key that overrules a refusal, by its reason.
_INSISTING = {"needs_force": {"!": "accept by force"}, consent.NEEDED: {"y": "push anyway"}}


@dataclass
class _Done:
    task_id: str
    what: str
    lines: list[str]
    was_undone: bool = False


def declare(parser: Parser) -> None:
    parser.add_argument("--into", metavar="BRANCH", help="accept onto this branch, not new ones")


def run(cli: Command) -> None:
    def awaiting(names: Iterable[str]) -> list[str]:
        return [task.id for task in cli.tasks.each(names) if readiness.awaits_a_decision(task)]

    if not (names := awaiting(sorted(cli.tasks.unmarked()))):
        cli.console.line("Nothing is left to decide.")
        return
    if not (sys.stdin.isatty() and cli.screen.is_terminal):
        remedy = "In a script, use `bifrost accept` and `bifrost reject`."
        raise BifrostError("`bifrost review` needs a terminal.", remedy)
    review, at = _Review(cli), 0
    try:
        with suppress(prompt.Quit):
            while at < len(names):
                # An earlier key may have settled it.
                place = f"{at + 1} of {len(names)}"
                back_to = review.decide(names[at], place) if awaiting([names[at]]) else None
                at = names.index(back_to) if back_to else at + 1
    finally:
        review.sum_up(left=len(awaiting(names)))


class _Review:
    def __init__(self, cli: Command) -> None:
        self._cli, self._config, self._screen = cli, cli.config, cli.screen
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
        card.draw(self._cli, shown, position, rows_taken=len(self._news))
        offered, onto = _KEYS | ({"b": "take back"} if self._done else {}), ""
        offer: dict[str, str] = {}
        while (key := prompt.key(self._screen, offered | offer, at_once="des")) != "s":
            try:
                if key == "b":
                    last = self._done[-1]
                    self._news = reopen.reopen(self._config, last.task_id, redo=last.was_undone)
                    return self._done.pop().task_id
                if key in ("d", "e"):
                    self._run("diff" if key == "d" else "show", name)
                elif outcome := self._act(key, name, onto):
                    what, (first, *rest) = outcome
                    self._done.append(_Done(name, what, [f"{shown.task.title}: {first}", *rest]))
                    self._offer_undo(self._done[-1])
                    self._news = self._done[-1].lines
                    break
            except BifrostError as refusal:
                self._cli.console.say(f"\n{refusal}")
                offer = {} if key in ("a", "g") else offer
                offer = _INSISTING.get(refusal.reason or "", offer)
                if isinstance(refusal, Blocked) and (onto := refusal.details.get("onto", "")):
                    offer = {"o": f"queue a task that fits it onto {onto}"}
        return None

    def _act(self, key: str, name: str, onto: str) -> tuple[str, list[str]] | None:
        """What became of the task, in a word and in lines. None if it is still to be decided."""
        agent, feedback = self._resolver(name) if key == "o" else None, None
        with suppress(EOFError):
            feedback = input("What should it do differently? ").strip() if key == "f" else None
        if key == "f" and not feedback:
            return None
        if decision := self._cli.tasks.get(name).decision:
            message = "Nothing was done, since it was decided elsewhere meanwhile."
            raise BifrostError(f"{message} {decisions.sentence(decision)}", "Skip it.")
        if key in ("f", "o"):
            branch = onto if key == "o" else None
            again = submit.retry_task(
                self._config, name, agent, feedback, onto=branch, by_a_person=True
            )
            said = f"Sent back as {short_id(again.task_id)}.", presence.summon(self._config)
            return "sent back", [*filter(None, said)]
        if key == "r":
            return "rejected", decisions.with_notes(reject.reject(self._config, name, "terminal"))
        self._asked = {
            "a": Options("terminal", into=self._cli.into),
            "g": Options("terminal", pr=True),
            "!": replace(self._asked, force=True),
            "y": replace(self._asked, agreed=True),
        }[key]
        decision = deciding.try_accept(self._config, name, self._asked, self._cli.console.line)
        return "pushed" if self._asked.pr else "accepted", decisions.with_notes(decision)

    def _offer_undo(self, done: _Done) -> None:
        name = done.task_id
        if done.what == "rejected" and placement.is_in_the_folder(self._cli.spool.get(name)):
            self._screen.line("Its change is still in your folder.")
            if prompt.key(self._screen, {"u": "undo it", "s": "skip that"}) == "u":
                self._run("undo", name, "--yes")
                shown = Details.of(self._config, name)
                done.lines = [f"{shown.task.title}: Rejected.", shown.why]
                done.was_undone = shown.task.placement.operation == "undo"

    def _resolver(self, name: str) -> str | None:
        able = retries.resolvers(self._config)
        if not able or self._cli.tasks.get(name).agent in able:
            return None
        self._screen.line("Its own agent cannot resolve a conflict. Which one should?")
        numbered = dict(zip("123456789", able, strict=False))
        return numbered[prompt.key(self._screen, numbered)]

    def _run(self, *words: str) -> None:
        self._screen.line()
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
