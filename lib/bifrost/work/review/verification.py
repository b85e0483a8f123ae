"""A task's verify commands and tests, before and after, as a person is shown them."""

from itertools import zip_longest
from typing import TypedDict

from bifrost.spool import stored
from bifrost.spool.records.verification import (
    Baseline,
    CommandStatus,
    TestCounts,
    TestOutcomes,
    TestStatus,
)
from bifrost.work.review import output, words
from bifrost.work.review.loaded import LoadedTask

_WORST_FIRST = ("failed", "not run", "skipped", "passed")


class ShownOutcome(TypedDict):
    status: str
    text: str


class ShownRun(TypedDict):
    command: str
    before: ShownOutcome | None
    after: ShownOutcome
    exit_code: int | None
    output: str


class TestChange(TypedDict):
    name: str
    before: TestStatus | None
    after: str


def runs(task: LoadedTask) -> list[ShownRun]:
    baseline, records = (
        task.evidence(stored.BASELINE),
        task.verify["commands"] if task.verify else [],
    )
    before = baseline["commands"] if baseline else []
    earlier = {run["command"]: _outcome(run["status"], run["outcomes"]) for run in before}
    unrun = ShownOutcome(status="not run", text="not run" if task.ended else "to be run")
    return [
        {
            "command": command or record["command"],
            "before": earlier.get(command),
            "after": _outcome(record["status"], record.get("tests")) if record else unrun,
            "exit_code": record["exit_code"] if record else None,
            "output": output.plain(record["stdout_tail"] + record["stderr_tail"]) if record else "",
        }
        for command, record in zip_longest(task.request.verify_commands, records)
    ]


def _outcome(result: CommandStatus, counts: TestCounts | None) -> ShownOutcome:
    text = words.tests(counts) if counts else result.replace("_", " ")
    if counts and result != "passed" and not counts["failed"]:
        text = f"{text}, the command {result.replace('_', ' ')}"
    return {"status": result, "text": text}


def changes(task: LoadedTask) -> list[TestChange]:
    """The tests that do not pass now, or whose result the task changed."""
    old, new = (
        _by_name(task.evidence(stored.BASELINE)),
        _by_name(task.evidence(stored.TEST_OUTCOMES)),
    )
    found: list[TestChange] = [
        {"name": name, "before": old.get(name), "after": new.get(name) or "not run"}
        for name in (new | old if new else ())
        if new.get(name) != "passed" or (old and old.get(name) != "passed")
    ]
    # A test that was skipped all along is no news, and with no baseline each may have been.
    known = ("skipped",) if old else (None,)
    news = (test for test in found if test["after"] != "skipped" or test["before"] not in known)
    return sorted(news, key=lambda test: _WORST_FIRST.index(test["after"]))


def _by_name(outcomes: TestOutcomes | Baseline | None) -> dict[str, TestStatus]:
    results = (run["outcomes"] for run in (outcomes["commands"] if outcomes else ()))
    return {name: result for each in results if each for name, result in each["tests"].items()}
