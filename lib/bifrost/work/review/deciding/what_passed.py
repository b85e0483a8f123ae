"""What passed for a task and does not pass on the commit that is to land."""

import re
from collections import Counter
from collections.abc import Callable

from bifrost.base.text import listed
from bifrost.spool.records.verification import TestStatus, UnseenTests
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.comparison import title_of

# What can differ between two runs of one test's parameters: a position, a time, a temporary path.
_INCIDENTAL = re.compile(r"/tmp/\S+|\d+")

# The command's run on the task's start or on the commit's parent. It is made only if asked for.
Lazy = Callable[[], CommandRun]


def had_passed(name: str, then: CommandRun, at_the_start: Lazy) -> bool:
    """If the runner names only its failures, that is known only of a test that the task fixed."""
    if name in then.failures or then.named("passed"):
        return then.tests.get(name) == "passed"
    return name in at_the_start().failures


def not_run(
    then: CommandRun, now: CommandRun, at_the_start: Lazy, on_the_parent: Lazy
) -> list[str]:
    """The tests that are missing or skipped now, or the command if its runner names no passes.

    Those are excused that moved, or that passed before the task too and that the parent lacks. The
    branch may have removed them since, or they may be the user's uncommitted work.
    """
    if passes := then.named("passed"):
        lost = [name for name in passes if now.tests.get(name, "skipped") == "skipped"]
    else:
        fewer = _ran(now)[""] < _ran(then)[""]
        lost = [then.command] if fewer or now.count("skipped") > then.count("skipped") else []
    if not lost or now.gave_up or not now.complete:
        return lost
    start, parent = at_the_start(), on_the_parent()
    dropped, gained = _tally(start, "passed") - _ran(parent), _ran(parent) - _ran(start)
    short = _ran(then) + gained - dropped - _ran(now)
    return [name for name in lost if short[_group(name) if passes else ""]]


def _ran(run: CommandRun) -> Counter[str]:
    return _tally(run, "passed", "failed")


def _tally(run: CommandRun, *statuses: TestStatus) -> Counter[str]:
    """How many tests of each group ended so. Under "" is the number of all, named or not."""
    groups = Counter(_group(name) for name, status in run.tests.items() if status in statuses)
    return groups + Counter({"": sum(map(run.count, statuses))})


def _group(name: str) -> str:
    """What stays of a test's name when its file is renamed, or its cases are numbered anew."""
    return title_of(name) + _INCIDENTAL.sub("", name.partition("[")[2])


def unseen(then: UnseenTests, now: UnseenTests) -> str | None:
    """A sentence on held-back or checker's tests that no longer pass, if there are any."""
    lost = sorted({*then["proving"], *then["guarding"]} - {*now["proving"], *now["guarding"]})
    if now["status"] != "passed":
        return now["detail"] if lost or then["status"] == "passed" else None
    return f"Passing for the task, but not run here: {listed(lost)}." if lost else None
