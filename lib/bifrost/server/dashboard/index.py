"""The little that the lists keep of each task, to count and search many thousands of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from bifrost.evidence import history
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.run import Usage
from bifrost.work.review import readiness
from bifrost.work.review.loaded import LoadedTask, Tasks

_CHECKED_MARKS = 50
_SEARCHED_OF_A_PLAN = 2_000


@dataclass(slots=True)
class Entry:
    id: str
    # By its stored verdict, until its row has been shown and its seal checked.
    standing: str
    is_open: bool
    stacked_on: str | None
    agent: str
    usage: Usage
    text: str


class Index:
    def __init__(self, spool: Spool) -> None:
        self.spool, self.tasks = spool, Tasks(spool)
        self._unchecked = Tasks(spool, checks_seals=False)
        self._kept: dict[str, tuple[list[str], Entry]] = {}

    def undecided(self) -> list[Entry]:
        """Newest first."""
        found = self.entries(sorted(self.tasks.unmarked(_CHECKED_MARKS), reverse=True))
        return [entry for entry in found if entry.is_open]

    def entries(self, names: Iterable[str]) -> list[Entry]:
        return [entry for entry in map(self._entry, names) if entry]

    def _entry(self, name: str) -> Entry | None:
        # Once a task has ended, only its history changes, and that is not in its folder.
        events = history.names(Task(self.spool, name, "done"))
        if (kept := self._kept.get(name)) and kept[0] == events:
            return kept[1]
        entry = next(self._unchecked.views([name], _entry_of), None)
        # A stacked task's standing changes with those beneath it.
        if entry and entry.standing not in ("waiting", "running") and not entry.stacked_on:
            self._kept[name] = events, entry
        return entry


def _entry_of(task: LoadedTask) -> Entry:
    facts = task.id, task.title, task.agent, task.repo_path, task.status["status"]
    # An opinion is shown with the task that it is about, and needs no decision of its own.
    is_closed = task.decision or (task.ended and task.request.kind == "opinion")
    text = " ".join([*facts, task.plan[:_SEARCHED_OF_A_PLAN]]).casefold()
    standing = readiness.standing(task)
    return Entry(task.id, standing, not is_closed, task.stacked_on, task.agent, task.usage, text)
