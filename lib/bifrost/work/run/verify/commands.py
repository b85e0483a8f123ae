"""Running one verify command, and reading what its tests did."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import get_args

from bifrost.base import clock
from bifrost.base.commands import folder_of, split_command
from bifrost.base.files import remove_tree, write_text
from bifrost.base.text import tail_of, without_colours
from bifrost.evidence.outcomes import Outcomes, instrument, read_last_error, read_outcomes
from bifrost.evidence.outcomes.commands import is_a_linter
from bifrost.process.command import Exit, Stop
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.verification import (
    CommandOutcomes,
    CommandRecord,
    CommandStatus,
    Failure,
    FailureKind,
    TestCounts,
    TestFault,
    TestResults,
    TestStatus,
)
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify import causes, turns
from bifrost.work.sandbox.site import Site

TAIL_BYTES = 4000
_MOST_NAMED = 20


@dataclass(frozen=True)
class CommandRun:
    """A command that has ended. If no named test explains its failure, it counts as a test."""

    # Its entry in verify.json.
    record: CommandRecord
    results: TestResults | None
    last_error: str = ""
    # None for a run that was stored.
    output: tuple[Path, Path] | None = None
    stop: Stop | None = None
    # It failed for want of a port, while another task may have been running tests.
    crowded: bool = False
    used_git: bool = False
    # The hosts that the sandbox kept it from.
    refused: Sequence[str] = ()
    # It did not run, since the recipe's build failed. The output is the build's.
    is_unbuilt: bool = False

    @property
    def command(self) -> str:
        return self.record["command"]

    @property
    def started(self) -> bool:
        # A shell's codes for a program that is missing or cannot be run.
        return self.record["exit_code"] not in (None, 126, 127)

    @property
    def tests(self) -> Mapping[str, TestStatus]:
        return self.results["tests"] if self.results else {}

    def named(self, status: TestStatus) -> Sequence[str]:
        return self._by_status[status]

    @cached_property
    def _by_status(self) -> dict[TestStatus, list[str]]:
        tests = self.tests.items()
        return {each: [name for name, its in tests if its == each] for each in get_args(TestStatus)}

    def count(self, status: TestStatus) -> int:
        """With those that the runner did not name."""
        return self.results[status] if self.results else 0

    @property
    def complete(self) -> bool:
        return bool(self.results and self.results["complete"])

    @property
    def gave_up(self) -> bool:
        return bool(self.results and self.results.get("gave_up"))

    @property
    def only_lints(self) -> bool:
        does_more = self.results or self.is_unbuilt or re.search(r"\b(test|build)\b", self.command)
        return not does_more and is_a_linter(self.command)

    @cached_property
    def failures(self) -> dict[str, None]:
        """Their names, in order. A script that ends in `| tee` exits with 0 all the same."""
        named = dict.fromkeys(self.named("failed"))
        if self.record["status"] == "passed":
            is_explained = bool(named) or not self.count("failed")
        else:
            is_explained = bool(named) and self.complete
        return named if is_explained else named | {self.command: None}

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def retried(self) -> list[str]:
        """The tests that passed when the command itself ran them again."""
        faults = self.results.get("faults", {}) if self.results else {}
        return [name for name in faults if self.tests[name] == "passed"]

    def fault(self, name: str) -> TestFault:
        found = self.results.get("faults", {}).get(name) if self.results else None
        return found or plain_fault(self.last_error if name == self.command else "")

    def failure(self, name: str, kind: FailureKind) -> Failure:
        test, message = None if name == self.command else name, self.fault(name)["message"]
        return {"command": self.command, "test": test, "kind": kind, "message": message}

    def as_outcomes(self) -> CommandOutcomes:
        """Its entry in test-outcomes.json or baseline.json."""
        return {
            "command": self.command,
            "status": self.record["status"],
            "exit_code": self.record["exit_code"],
            "outcomes": self.results,
        }


def as_unbuilt(build: CommandRun, command: str) -> CommandRun:
    """A build that failed, as the run of the command that needed it."""
    cause = f"The build `{build.command}` failed.\n"
    record = build.record.copy()
    record.pop("tests", None)
    record["failed_build"] = build.command
    record["command"], record["stderr_tail"] = command, record["stderr_tail"] + cause
    record["status"] = "failed" if record["status"] == "passed" else record["status"]
    if build.output:
        with build.output[1].open("a", encoding="utf-8") as log:
            log.write(cause)
    error = build.last_error if not build.started else cause + build.last_error
    return replace(build, record=record, results=None, last_error=error, is_unbuilt=True)


def plain_fault(message: str) -> TestFault:
    return {"message": message, "parts": [], "whole_suite": False}


def runs_of(task: Task) -> list[CommandRun]:
    """Those on which an ended task's verdict rests."""
    verify, tests = task.load_if_sound(stored.VERIFY), task.load_if_sound(stored.TEST_OUTCOMES)
    pairs = zip(verify["commands"], tests["commands"], strict=False) if verify and tests else ()
    return [CommandRun(record, each["outcomes"]) for record, each in pairs]


def run(
    site: Site,
    supervisor: Supervisor,
    command: str,
    output: tuple[Path, Path],
    variables: Mapping[str, str],
) -> CommandRun:
    reports = site.scratch / "reports"
    remove_tree(reports)
    reports.mkdir()
    words, inside = split_command(command), folder_of(command)
    files, cwd = site.files / inside, site.cwd / inside
    trace = reports / "git-trace"
    env = {**site.environment(), **variables, "GIT_TRACE": str(trace)}
    argv, env = instrument(words, env, files, reports)
    for log in output:
        log.unlink(missing_ok=True)
    with turns.take(site, supervisor):
        had_company = turns.has_company(site)
        started_ns, began = time.time_ns(), time.monotonic_ns()
        ended = supervisor.run(site.test_command(argv, env, output, reports, inside))
        finished_ns = started_ns + time.monotonic_ns() - began  # The clock may have been set.
    if ended.start_error:
        cause = f"{words[0]!r} could not be started in {cwd}: {ended.start_error}.\n"
        write_text(output[1], cause)
    ran, failed = ended.code is not None and not ended.stop, _status(ended) == "failed"
    outcomes = None
    if ran:
        outcomes = read_outcomes(words, *output, files, reports, started_ns, not failed, cwd)
    record: CommandRecord = {
        "command": command,
        "cwd": str(cwd),
        "exit_code": None if ended.stop else ended.code,
        "stdout_tail": without_colours(tail_of(output[0], TAIL_BYTES)),
        "stderr_tail": without_colours(tail_of(output[1], TAIL_BYTES)),
        "started_at": clock.at(started_ns / 1e9),
        "finished_at": clock.at(finished_ns / 1e9),
        "duration_ms": (finished_ns - started_ns) // 1_000_000,
        "status": _status(ended),
    }
    if outcomes:
        record["tests"] = {**_counts(outcomes), "failing": outcomes.named("failed")[:_MOST_NAMED]}
    last_error = read_last_error(*output) if failed else ""
    crowded = failed and _wants_a_port(output) and (had_company or turns.has_company(site))
    results = _results(outcomes) if outcomes else None
    facts = ended.stop, crowded, trace.exists(), ended.hosts("refused")
    return CommandRun(record, results, last_error, output, *facts)


def _results(outcomes: Outcomes) -> TestResults:
    return {
        **_counts(outcomes),
        "tests": outcomes.tests,
        "faults": {
            name: {"message": f.message, "parts": [*f.parts], "whole_suite": f.whole_suite}
            for name, f in outcomes.faults.items()
        },
        "gave_up": outcomes.gave_up,
    }


def _counts(outcomes: Outcomes) -> TestCounts:
    return {
        "runner": outcomes.runner,
        "passed": outcomes.passed,
        "failed": outcomes.failed,
        "skipped": outcomes.skipped,
        "complete": outcomes.complete,
    }


def _wants_a_port(output: tuple[Path, Path]) -> bool:
    return any(causes.PORT_IN_USE.search(tail_of(path, MAX_LOG_BYTES)) for path in output)


def _status(ended: Exit) -> CommandStatus:
    if ended.stop:
        return "timed_out" if ended.stop is Stop.TIMEOUT else "canceled"
    return "passed" if ended.code == 0 else "failed"
