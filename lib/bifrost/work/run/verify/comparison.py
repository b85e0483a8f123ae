"""Two runs of one command, compared test by test."""

import re
from typing import Literal

from bifrost.spool.records.verification import TestFault
from bifrost.work.run.verify.commands import CommandRun

# Of a test that fails now: it did not before; it did, but this may stand for more failures; it did,
# with another kind of error; it did in the same way. Of any other: it failed, or it ran, before.
Difference = Literal["new", "unclear", "altered", "same", "fixed", "gone"]

_NUMBER = re.compile(r"0x[\da-f]+|-?\d+")
_KIND_OF_ERROR = re.compile(r"(?:\w+\.)*(\w*(?:Error|Exception))\b")


def compare(before: CommandRun, after: CommandRun) -> dict[str, Difference]:
    """Each test that fails now, that was fixed, or that no longer runs."""
    ran = (name for name, status in before.tests.items() if status != "skipped")
    gone = (name for name in ran if after.tests.get(name, "skipped") == "skipped")
    found: dict[str, Difference] = dict.fromkeys(gone, "gone")
    names_passes = bool(after.named("passed"))
    for name in before.failures:
        if name not in after.failures and _passes(name, before, after, names_passes):
            found[name] = "fixed"
    hides_more = _unnamed_failures(after) > _unnamed_failures(before)
    return found | {name: _failure(name, before, after, hides_more) for name in after.failures}


def named(difference: Difference, before: CommandRun, after: CommandRun) -> list[str]:
    return [name for name, its in compare(before, after).items() if its == difference]


def _passes(name: str, before: CommandRun, after: CommandRun, names_passes: bool) -> bool:
    if name == after.command:
        return after.passed
    if status := after.tests.get(name):
        return status == "passed"
    # A file that loads has no entry of its own, and some runners name only what fails.
    is_unnamed = before.fault(name)["whole_suite"] or not names_passes
    ran_all = after.complete and not after.gave_up
    return is_unnamed and ran_all and after.count("passed") > before.count("passed")


def _failure(name: str, before: CommandRun, after: CommandRun, hides_more: bool) -> Difference:
    if name not in before.failures:
        return "new"
    old, new = before.fault(name), after.fault(name)
    if new["whole_suite"]:
        is_no_worse = bool(after.count("passed")) and _first_line(old) == _first_line(new)
    else:
        is_no_worse = {*new["parts"]} <= {*old["parts"]}
    if name == after.command or hides_more or not is_no_worse:
        return "unclear"
    # By the kind of error alone, since an honest change can alter the values in a message.
    return "same" if _kind_of_error(old) == _kind_of_error(new) else "altered"


def says_the_same(name: str, before: CommandRun, after: CommandRun) -> bool:
    """But for its numbers. Stricter than "same", which a test's other assertion also is."""
    return len({_NUMBER.sub("", run.fault(name)["message"]) for run in (before, after)}) == 1


def exits_alike(before: CommandRun, after: CommandRun) -> bool:
    """If not, something besides its failing tests has changed. Some runners exit with a count."""
    codes = [run.record["exit_code"] for run in (before, after)]
    return codes[0] == codes[1] or codes == [before.count("failed"), after.count("failed")]


def fewer_ran(before: CommandRun, after: CommandRun) -> int:
    """By number, since a test that was renamed is no loss."""
    old, new = (run.count("passed") + run.count("failed") for run in (before, after))
    return max(0, old - new) if after.results else 0


def title_of(test: str) -> str:
    """Without its file, its class and its parameters."""
    return re.split(r"::| > |\.(?=test\w*$)", test.partition("[")[0])[-1]


def function_of(test: str) -> str:
    """Without its case too, where that follows a slash."""
    return title_of(test).partition("/")[0] if "::" in test or "." not in test else title_of(test)


def _unnamed_failures(run: CommandRun) -> int:
    return run.count("failed") - len(run.named("failed"))


def _first_line(fault: TestFault) -> str:
    return _NUMBER.sub("", fault["message"].partition("\n")[0])


def _kind_of_error(fault: TestFault) -> str:
    found = _KIND_OF_ERROR.match(fault["message"])
    return found[1] if found else "AssertionError"
