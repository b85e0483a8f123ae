"""The verify commands on the base, and what the agent's work changed about them."""

from bifrost.spool import stored
from bifrost.spool.records.verification import Baseline, BaselineComparison, name_of
from bifrost.work.run.checkout import NotTried
from bifrost.work.run.verify import comparison
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.sides import Sides


def take(sides: Sides, case: Case) -> list[CommandRun]:
    try:
        runs = case.on_the_base(case.commands, "baseline")
    except NotTried:
        return []
    commands = [run.as_outcomes() for run in runs]
    record = Baseline(tree=sides.base.tree, cached=_is_cached(runs), commands=commands)
    sides.task.save(stored.BASELINE, record)
    return runs


def _is_cached(runs: list[CommandRun]) -> bool:
    return all(run.output is None for run in runs)


def compare(before: list[CommandRun], case: Case) -> BaselineComparison:
    flaky = {name_of(f) for f in case.failures if f["kind"] in ("flaky", "crowded")}
    found = [comparison.compare(old, new) for old, new in zip(before, case.runs, strict=True)]

    def names(*differences: comparison.Difference) -> list[str]:
        # Two commands may run the same test.
        alike = {name: None for each in found for name in each if each[name] in differences}
        return [name for name in alike if name not in flaky]

    fixed, broke, failing = names("fixed"), names("new"), names("unclear", "altered", "same")
    # A command that broke off has not lost the tests that it did not reach.
    gone = [] if any(run.command in run.failures for run in case.runs) else names("gone")
    summary = f"fixed {len(fixed)}, broke {len(broke)}"
    # "0 were failing already" would deny a failure that was fixed, or is no longer run.
    for tests, what in ((failing, "failing already"), (gone, "no longer run")):
        if tests:
            summary += f", {len(tests)} {'was' if len(tests) == 1 else 'were'} {what}"
    return {
        "summary": summary,
        "fixed": fixed,
        "broke": broke,
        "failing_already": failing,
        "no_longer_run": gone,
        "cached": _is_cached(before),
    }
