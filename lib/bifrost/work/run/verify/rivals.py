"""Agents that were compared on one plan: each one's new tests, run on the others' code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.evidence import roles
from bifrost.evidence.store import SYMLINK, Store
from bifrost.spool import stored
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.verification import UnseenTests
from bifrost.work.queue.commands import without_selection
from bifrost.work.run.verify import for_task
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import runs_of
from bifrost.work.run.verify.sides import Sides
from bifrost.work.run.verify.unseen import judging
from bifrost.work.run.verify.unseen.files import is_for_tests
from bifrost.work.run.verify.unseen.suite import Suite
from bifrost.work.task.request import Request


class RivalTests(UnseenTests):
    # The task whose agent wrote them.
    task_id: str


def cross(config: Config, names: Sequence[str]) -> dict[str, list[RivalTests]]:
    """By the task whose code was tested. They have ended, so nothing is stored."""
    done = [task for task in map(Spool(config.spool_dir).get, names) if task.state == "done"]
    written = {task: files for task in done if (files := _tests_of(task))}
    found: dict[str, list[RivalTests]] = {}
    for task in done:
        if others := {rival: files for rival, files in written.items() if rival != task}:
            found[task.id] = list(_on(config, task, others))
    return found


def _tests_of(task: Task) -> dict[str, str]:
    trees = task.load(stored.CHANGES)["snapshots"]
    if not trees or not task.load(stored.VERIFY)["commands"]:
        return {}
    store = Store(task.spool, trees["store"])
    with store.reader() as blobs:
        files = {
            delta.path: blobs.read(delta.after).decode(errors="replace")
            for delta in store.deltas(trees["before"], trees["after"], "--no-renames")
            if delta.after and delta.after.mode != SYMLINK and is_for_tests(delta.path)
        }
    return files if any(map(roles.is_test, files)) else {}


def _on(config: Config, task: Task, others: dict[Task, dict[str, str]]) -> Iterator[RivalTests]:
    # To this task they are as held-back tests, and need the same preparation.
    request = replace(Request.of(task), held_back_tests=next(iter(others.values())))
    usual, commands = runs_of(task), without_selection(config, request)
    left = dict(others)
    try:
        with for_task.reopened(config, task, request) as first:
            sides = Sides(task, request, first.site, usual[0].record["started_at"])
            case = Case(first, commands, sides.change)
            for rival, files in others.items():
                suite = Suite(case, commands, usual, files, "held-back")
                whose = f"The tests of {Request.of(rival).agent}"
                yield {"task_id": rival.id, **judging.judge(suite, whose)}
                del left[rival]
    except BifrostError as error:
        for rival, files in left.items():
            detail = f"The tests of {Request.of(rival).agent} could not be run: {error.message}"
            yield {"task_id": rival.id, **judging.untried(detail, files, secret=False)}
