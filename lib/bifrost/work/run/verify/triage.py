"""Whose failure it is: whether a test that failed fails twice, and whether it fails on the base."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from bifrost.base.files import read_small
from bifrost.base.text import counted, listed
from bifrost.evidence.audit.finding import quoted
from bifrost.evidence.audit.intent import asks_to_fix
from bifrost.spool.records.status import Plan
from bifrost.spool.records.verification import (
    BLAMELESS,
    EXCUSED,
    GRAVEST_FIRST,
    Failure,
    FailureKind,
    Verification,
    name_of,
)
from bifrost.work.run.checkout import NotTried
from bifrost.work.run.verify import causes, comparison
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.comparison import Difference
from bifrost.work.sandbox.site import Site

_MOST_KEPT = 100
GAVE_UP = "The run stopped at a failure, so what comes after it is untested."
# Each goes on with a colon and the names of the tests.
WORDS: dict[FailureKind, str] = {
    "new": "The change fails where the base does not",
    "first_run": "A fresh checkout fails, and passes only with what an earlier run left behind",
    "unfixed": "The plan asks for a fix of what still fails",
    "unclear": "The base fails too, but Bifrost cannot tell whether the cause is the same",
    "unexamined": "",
    "old": "The base already fails in the same way",
    "flaky": "The failure is flaky, since a second run passed",
    "known": "The failure is listed in knownFailures",
    "crowded": "Another task held a port at first, and a later run passed",
}


@dataclass
class _Runs:
    """One command's. Each but the first is made only if it can tell something."""

    first: CommandRun
    # In the same folder, with whatever the first run left there.
    second: CommandRun | None = None
    control: CommandRun | None = None
    base: CommandRun | None = None
    base_second: CommandRun | None = None

    @property
    def has_failed(self) -> bool:
        return self.first.started and not self.first.passed

    @cached_property
    def recovered(self) -> set[str]:
        return _fixed(self.first, self.second)

    @property
    def that_counts(self) -> CommandRun:
        return self.second if self.second and self.second.passed else self.first

    @property
    def fewer_ran(self) -> int:
        return comparison.fewer_ran(self.base, self.first) if self.base else 0

    def fails_on_the_base(self, name: str) -> bool:
        return bool(self.base and name in self.base.failures)


def _fixed(before: CommandRun | None, after: CommandRun | None) -> set[str]:
    return {*comparison.named("fixed", before, after)} if before and after else set()


def run(
    case: Case, record: Verification, *, plan: Plan | None = None, tests_changed: bool = False
) -> None:
    """If `tests_changed`, the original tests will show what became of those that no longer run."""
    every = [_Runs(first) for first in case.runs]
    for each, base in zip(every, case.base_runs, strict=False):
        each.base = base
    if any(each.has_failed for each in every):
        with suppress(NotTried):  # What is known by then stands.
            _run_again(case, every)
    judge = partial(_Judge, case.first.site.settings.known_failures, plan, tests_changed)
    found = (failure for each in every for failure in judge(each).failures())
    case.failures = sorted(found, key=lambda failure: GRAVEST_FIRST.index(failure["kind"]))
    case.runs = [each.that_counts for each in every]
    record["commands"] = [each.record for each in case.runs]
    if kept := case.failures[:_MOST_KEPT]:
        fixed = [name for each in every for name in sorted(_fixed(each.base, each.first))]
        unexcused = [failure for failure in kept if failure["kind"] not in EXCUSED]
        cause, explains_all = _cause(case.first.site, every, unexcused)
        record["status"] = "failed" if unexcused else "passed"
        record["triage"] = {
            "summary": _summary(every, case.failures, fixed),
            "failures": kept,
            "fixed": fixed[:_MOST_KEPT],
            "likely_cause": cause,
            "from_the_environment": explains_all,
        }


def _cause(site: Site, every: list[_Runs], failures: list[Failure]) -> tuple[str | None, bool]:
    """What in the environment may be at fault, and whether it explains each failure that counts."""
    refused = [host for each in every if each.has_failed for host in each.first.refused]
    held_up = {e.first.command: why for e in every if (why := _held_up_by(e))}
    sentences = [*dict.fromkeys(held_up.values()), causes.likely(site, failures, refused)]
    graver = [failure for failure in failures if failure["kind"] not in BLAMELESS] or failures
    explained = (f["command"] in held_up or causes.explains(site, f, refused) for f in graver)
    cause = " ".join(filter(None, sentences))
    return cause or None, bool(cause and graver) and all(explained)


def _held_up_by(runs: _Runs) -> str | None:
    """What kept a command from getting as far as its tests, on any tree."""
    first, base = runs.first, runs.base
    if first.record["exit_code"] == 127 and first.output:
        said = read_small(first.output[1], 1000).decode(errors="replace").partition("\n")[0]
        if said.startswith("The service "):
            return said
    build = first.record.get("failed_build")
    if build and base and build == base.record.get("failed_build"):
        return f"The build `{build}` fails on the base too."
    return None


def _run_again(case: Case, every: list[_Runs]) -> None:
    def rerun(command: str) -> list[CommandRun]:
        return [case.first.run(command, "rerun")]

    for each in every:
        # What failed in the baseline has already failed twice.
        if each.has_failed and not all(map(each.fails_on_the_base, each.first.failures)):
            (each.second,) = case.once_ports_are_free(partial(rerun, each.first.command))
    # With the commands before them, which may build what they test.
    every = every[: max(n for n, each in enumerate(every) if each.has_failed) + 1]
    commands = [each.first.command for each in every]
    if any(each.recovered for each in every):
        for each, result in zip(every, case.control(commands), strict=True):
            each.control = result
    for each, result in zip(every, case.on_the_base(commands, "base"), strict=True):
        each.base = result
    if any(any(map(each.fails_on_the_base, each.recovered)) for each in every):
        twice = case.run(case.base, commands * 2, "base", "none")
        for each, result in zip(every, twice[len(commands) :], strict=True):
            each.base_second = result


@dataclass(frozen=True)
class _Judge:
    known: Collection[str]
    plan: Plan | None
    tests_changed: bool
    runs: _Runs

    def failures(self) -> list[Failure]:
        first, second, base = self.runs.first, self.runs.second, self.runs.base
        kinds = self._kinds(first)
        kinds |= {name: self._of_one_that_recovered(name, kinds) for name in self.runs.recovered}
        found = [first.failure(name, kind) for name, kind in kinds.items()]
        if second and self.runs.recovered:
            # The first run may not have got as far as these.
            later = {n: kind for n, kind in self._kinds(second).items() if n not in kinds}
            found += [second.failure(n, kind) for n, kind in later.items() if n not in first.tests]
        all_old = found and all(self.runs.fails_on_the_base(f["test"] or "") for f in found)
        if all_old and base and not comparison.exits_alike(base, first):
            found.append(first.failure(first.command, "unclear"))
        run = self.runs.that_counts
        retried = (name for name in run.retried if name not in self.runs.recovered)
        return found + [run.failure(name, self._flaky(name)) for name in retried]

    def _kinds(self, run: CommandRun) -> dict[str, FailureKind]:
        if self.runs.base is None or not self.runs.has_failed:
            return dict.fromkeys(run.failures, "unexamined")
        differences = comparison.compare(self.runs.base, run)
        return {name: self._kind(name, differences[name], run) for name in run.failures}

    def _kind(self, name: str, difference: Difference, run: CommandRun) -> FailureKind:
        if difference == "new" or difference == "unclear":
            return difference
        if self.plan and asks_to_fix(self.plan, name):
            return "unfixed"
        if name in self.known:
            unchecked = run.gave_up or (self.runs.fewer_ran and not self.tests_changed)
            return "old" if unchecked else "known"
        return "old" if difference == "same" else "unclear"

    def _of_one_that_recovered(self, name: str, kinds: dict[str, FailureKind]) -> FailureKind:
        if self.runs.control is None:
            return "unexamined"
        if name in self._pass_when_fresh and self.runs.first.crowded:
            return "crowded"
        if not self.runs.fails_on_the_base(name):
            return self._flaky(name) if name in self._pass_when_fresh else "first_run"
        if self.runs.base_second is None:
            return "unexamined"
        if name in self._recover_on_the_base:
            return self._flaky(name)
        # It always failed, and now it sometimes does. That is no fix.
        return "old" if kinds[name] == "known" else kinds[name]

    @cached_property
    def _pass_when_fresh(self) -> set[str]:
        return _fixed(self.runs.first, self.runs.control)

    @cached_property
    def _recover_on_the_base(self) -> set[str]:
        return _fixed(self.runs.base, self.runs.base_second)

    def _flaky(self, name: str) -> FailureKind:
        return "known" if name in self.known else "flaky"


def _summary(every: list[_Runs], failures: list[Failure], fixed: list[str]) -> str:
    """The sentences that a task's headline begins with."""
    groups: dict[FailureKind, list[Failure]] = {}
    for failure in failures:
        groups.setdefault(failure["kind"], []).append(failure)
    sentences = [f"{WORDS[kind]}: {names(each)}." for kind, each in groups.items() if WORDS[kind]]
    twice = {n for e in every if e.second for n in e.first.failures if n in e.second.failures}
    if "new" in groups and all(name_of(f) in twice for f in groups["new"]):
        sentences[0] = f"The change fails twice where the base does not: {names(groups['new'])}."
    if "unexamined" in groups and any(each.has_failed for each in every):
        sentences.insert(0, "The failures could not be compared with the base.")
    if "old" in groups and groups.keys() <= BLAMELESS:
        what = listed(quoted(fixed), 3) if fixed else "no failing test"
        sentences.append(f"No failure is new, and the task fixed {what}.")
        if any(each.first.gave_up for each in every):
            sentences.append(GAVE_UP)
        elif fewer := sum(each.fewer_ran for each in every):
            sentences.append(f"The base ran {counted(fewer, 'test')} more than the change did.")
    return " ".join(sentences)


def names(failures: list[Failure]) -> str:
    each = (quoted([f["test"]])[0] if f["test"] else f"`{f['command']}`" for f in failures)
    return listed([*dict.fromkeys(each)], 3)
