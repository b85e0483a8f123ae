"""What passed for a task and does not pass on the commit that is to land."""

from collections.abc import Iterable, Sequence

from bifrost.base.text import counted, listed
from bifrost.spool.records.verification import Failure, UnseenTests
from bifrost.work.run.verify import comparison
from bifrost.work.run.verify.commands import CommandRun


def failing(then: CommandRun, now: CommandRun, failures: Iterable[Failure]) -> list[Failure]:
    """Of the failures that the parent has too, those that the task's own run did not have."""
    # If the runner names only failures, any other test may have passed.
    names_passes = bool(then.named("passed"))
    return [
        failure
        for failure in failures
        if failure["command"] == now.command and (name := failure["test"])
        if failure["kind"] == "old" or (failure["kind"] == "known" and name in now.failures)
        if then.tests.get(name, "skipped" if names_passes else "passed") == "passed"
    ]


def not_run(before: CommandRun, after: CommandRun) -> Sequence[str] | range:
    """What is now missing or skipped. If the runner names no passes, only how many."""
    if not before.named("passed"):
        ran = after.count("passed") + after.count("failed") - before.count("failed")
        return range(before.count("passed") - ran)
    # A test's parameters may hold a path or a time, and so differ from run to run.
    stems = {name.partition("[")[0] for name in after.tests if name not in before.tests}
    gone = comparison.named("gone", before, after)
    return [n for n in gone if before.tests[n] == "passed" and n.partition("[")[0] not in stems]


def in_words(tests: Sequence[str] | range, command: str) -> str:
    if isinstance(tests, range):
        return f"{counted(len(tests), 'test')} of `{command}`"
    return listed(tests)


def unseen(then: UnseenTests, now: UnseenTests) -> str | None:
    """A sentence on held-back or checker's tests that no longer pass, if there are any."""
    lost = sorted({*then["proving"], *then["guarding"]} - {*now["proving"], *now["guarding"]})
    if now["status"] != "passed":
        return now["detail"] if lost or then["status"] == "passed" else None
    return f"Passing for the task, but not run here: {listed(lost)}." if lost else None
