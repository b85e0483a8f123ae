"""The little that the lists keep of each task, to count and search many thousands of them."""

import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass

from bifrost.evidence import decisions, history
from bifrost.spool.layout import Spool, Task
from bifrost.work.review import readiness
from bifrost.work.review.loaded import LoadedTask, Tasks
from bifrost.work.review.night import Facts

_CHECKED_MARKS = 50
_SHORTEST_ID = 6
_SEARCHED_OF_A_PLAN = 2_000


@dataclass(slots=True)
class Entry:
    id: str
    is_open: bool
    stacked_on: str | None
    agent: str
    # Its standing is by its stored verdict, until its row has been shown and its seal checked.
    facts: Facts
    # In lower case, for a search.
    title: str
    text: str

    def rank(self, terms: list[str]) -> tuple[bool, ...] | None:
        """How well it answers a search, or None. A short number is no part of an id."""
        unnamed = [t for t in terms if len(t) < _SHORTEST_ID or t not in self.id.casefold()]
        if not all(term in self.text for term in unnamed):
            return None
        words = [rf"(?<!\w){re.escape(term)}(?!\w)" for term in terms]
        tests = ([r"\W+".join(words)], words)
        places = (self.title, self.text)
        whole = (all(re.search(w, place) for w in each) for place in places for each in tests)
        return not unnamed, *whole, all(term in self.title for term in terms)


class Index:
    def __init__(self, spool: Spool) -> None:
        self.spool, self.tasks = spool, Tasks(spool)
        self._unchecked = Tasks(spool, checks_seals=False)
        self._kept: dict[str, tuple[list[str], Entry]] = {}
        # A request waits for a reading that is under way, and does not repeat it.
        self._reading = threading.Lock()

    def undecided(self) -> list[Entry]:
        """Newest first."""
        found = self.entries(sorted(self.tasks.unmarked(_CHECKED_MARKS), reverse=True))
        return [entry for entry in found if entry.is_open]

    def entries(self, names: Iterable[str]) -> list[Entry]:
        with self._reading:
            return [entry for entry in map(self._entry, names) if entry]

    def _entry(self, name: str) -> Entry | None:
        # Once a task has ended, only its history changes, and that is not in its folder.
        events = history.names(Task(self.spool, name, "done"))
        if (kept := self._kept.get(name)) and kept[0] == events:
            return kept[1]
        entry = next(self._unchecked.views([name], _entry_of), None)
        # A stacked task's standing changes with those beneath it.
        if entry and entry.facts.standing not in ("waiting", "running") and not entry.stacked_on:
            self._kept[name] = events, entry
        return entry


def _entry_of(task: LoadedTask) -> Entry:
    facts = [task.title, task.agent, task.repo_path, task.status["status"]]
    facts += [decisions.sentence(task.decision)] if task.decision else []
    facts += [reason["detail"] for reason in task.reasons]
    # An opinion is shown with the task that it is about, and needs no decision of its own.
    is_closed = task.decision or (task.ended and task.request.kind == "opinion")
    text = " ".join([*facts, task.plan[:_SEARCHED_OF_A_PLAN]]).casefold()
    known = task.agent, Facts.of(task, readiness.standing(task)), task.title.casefold(), text
    return Entry(task.id, not is_closed, task.stacked_on, *known)
