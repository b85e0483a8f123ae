"""What passed for a task and does not pass on the commit that is to land."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bifrost.spool.records.verification import Failure, TestStatus, name_of
from bifrost.work.run.checkout import Tree
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.comparison import title_of

# What can differ between two runs of one test's parameters: a position, a time, a temporary path.
_INCIDENTAL = re.compile(r"/(tmp|var/folders)/\S+|\d+")


@dataclass
class Runs:
    """A task's run of a command, and the commit's."""

    case: Case
    then: CommandRun
    now: CommandRun
    # Whether `then` ran only a selection of the tests of `now`.
    is_narrowed: bool
    # The files that the task started with. They are checked out only if the two runs differ.
    start: Callable[[], Tree]

    def failing(self) -> Iterator[Failure]:
        """Those of the failures that the parent has too, whose tests passed for the task."""
        for failure in (each for each in self.case.failures if each["command"] == self.now.command):
            name, kind = name_of(failure), failure["kind"]
            is_old = kind == "old" or (kind == "known" and name in self.now.failures)
            if is_old and self._had_passed(name):
                yield failure

    def _had_passed(self, name: str) -> bool:
        if name in self.then.failures or self.then.named("passed"):
            return self.then.tests.get(name) == "passed"
        # Of a runner that names only its failures, that is known only where the task fixed one.
        return name in self._at_the_start.failures

    def not_run(self) -> list[str]:
        """The tests that are missing or skipped now, or the command if it names no passes."""
        then, now = self.then, self.now
        if passes := then.named("passed"):
            lost = [name for name in passes if now.tests.get(name, "skipped") == "skipped"]
        else:
            is_less = _ran(now)[""] < _ran(then)[""] or now.count("skipped") > then.count("skipped")
            lost = [then.command] if is_less else []
        if lost and now.complete and not now.gave_up:
            short = self._expected() - _ran(now)
            lost = [name for name in lost if short[_group(name) if passes else ""]]
        if lost and self.is_narrowed:  # It may name tests that the whole command does not find.
            (alone,) = self.case.run(self.case.change, [then.command], "rerun")
            lost = [name for name in lost if alone.tests.get(name) != "passed"]
        return lost

    def _expected(self) -> Counter[str]:
        """The task's tests, with those that the parent has gained and without those it lacks.

        The branch may have removed a test since, or it may be the user's uncommitted work.
        """
        start, parent = self._at_the_start, _ran(self.case.on_the_base(self._commands, "base")[-1])
        return _ran(self.then) + (parent - _ran(start)) - (_tally(start, "passed") - parent)

    @cached_property
    def _at_the_start(self) -> CommandRun:
        return self.case.run(self.start(), self._commands, "baseline")[-1]

    @property
    def _commands(self) -> Sequence[str]:
        """With those before it, which may build what it tests."""
        return self.case.commands[: self.case.commands.index(self.now.command) + 1]


def _ran(run: CommandRun) -> Counter[str]:
    return _tally(run, "passed", "failed")


def _tally(run: CommandRun, *statuses: TestStatus) -> Counter[str]:
    """How many tests of each group ended so. Under "" is the number of all, named or not."""
    groups = Counter(_group(name) for name, status in run.tests.items() if status in statuses)
    return groups + Counter({"": sum(map(run.count, statuses))})


def _group(name: str) -> str:
    """What stays of a test's name when its file is renamed, or its cases are numbered anew."""
    return title_of(name) + _INCIDENTAL.sub("", name.partition("[")[2])
