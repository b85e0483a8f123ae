"""Running unseen test files, one at a time, in a checkout from which nothing can leave."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bifrost.base.errors import BifrostError
from bifrost.evidence import roles
from bifrost.spool.records.verification import Purpose, TestFault, TestStatus
from bifrost.work.run.checkout import Tree
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun, plain_fault
from bifrost.work.run.verify.trial import Reuse, Trial
from bifrost.work.run.verify.unseen import examples
from bifrost.work.run.verify.unseen import files as unseen_files
from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.toolchains.selection import Selection

# No language can load this.
_NONSENSE = ")(\n"


@dataclass
class FileRun:
    """What became of one file's tests. Where the runner names none, the file counts as one."""

    tests: dict[str, TestStatus] = field(default_factory=dict)
    faults: dict[str, TestFault] = field(default_factory=dict)
    # Why it did not load, or broke off.
    trouble: str = ""
    # How many more passed and were skipped. Many runners name only what fails.
    unnamed: Counter[TestStatus] = field(default_factory=Counter)

    def count(self, *statuses: TestStatus) -> int:
        return sum(len(self.named(status)) + self.unnamed[status] for status in statuses)

    def named(self, status: TestStatus) -> list[str]:
        return [name for name, its in self.tests.items() if its == status]

    def note(self, name: str, status: TestStatus, fault: TestFault) -> None:
        if self.tests.get(name) != "failed":
            self.tests[name] = status
            if status == "failed":
                self.faults[name] = fault


@dataclass(frozen=True)
class Suite:
    case: Case
    # The task's commands, before any selection narrowed them.
    commands: Sequence[str]
    # How each did on the change, without these files.
    usual: Sequence[CommandRun]
    files: Mapping[str, str]
    purpose: Purpose

    def run(self, tree: Tree | None, reuse: Reuse, *, twice: bool = False) -> dict[str, FileRun]:
        """With `twice`, a test that passes when it is run again has passed. Raises `NotTried`."""
        # They are put in only after its set-up, which has the network and whose output is kept.
        with self.case.trial(tree, self.purpose, reuse, sealed=True) as trial:
            replaces = any(os.path.lexists(trial.site.files / path) for path in self.files)
            is_as_usual = tree is self.case.change and not replaces
            session = _Session(self, trial, {run.command: run for run in self.usual if is_as_usual})
            runs = {path: session.try_file(path) for path in unseen_files.tests_among(self.files)}
            for path, run in runs.items():
                if twice and any(map(examples.is_a_verdict, run.faults.values())):
                    for name in run.faults.keys() - session.try_file(path).faults.keys():
                        run.tests[name] = "passed"
                        del run.faults[name]
            return runs


@dataclass
class _Session:
    suite: Suite
    trial: Trial
    # Each command's run without the files.
    known: dict[str, CommandRun]

    def try_file(self, path: str) -> FileRun:
        suite, found = self.suite, FileRun()
        alone = {c: only for c in suite.commands if (only := self._alone(c, path))}
        testing = [c for c, run in zip(suite.commands, suite.usual, strict=True) if run.results]
        chosen = [*alone] or testing or suite.commands
        files = unseen_files.needed_by(path, suite.files)
        try:
            for command in suite.commands[: suite.commands.index(chosen[-1]) + 1]:
                if command in alone:
                    self._note(found, path, self._run(alone[command], files), None)
                elif command not in chosen:
                    if command not in testing:  # It may build what is tested.
                        self._run(command, files)
                elif testing:
                    self._among_the_others(found, path, command, files)
                else:
                    self._by_exit_code(found, path, command, files)
        except BifrostError as error:
            found.trouble = error.message
        return found

    def _alone(self, command: str, path: str) -> str | None:
        # A runner loads any file that it is handed, though the command would never find it.
        only = Selection.of_one(path, self.suite.files[path]) if roles.is_test(path) else None
        return toolchains.narrowed(command, self.trial.site.files, only) if only else None

    def _among_the_others(
        self, found: FileRun, path: str, command: str, files: Mapping[str, str]
    ) -> None:
        run = self._run(command, files)
        # The copy has no network, and that may fail the other tests.
        if not run.passed and any(self.known.get(command) is each for each in self.suite.usual):
            del self.known[command]
        self._note(found, path, run, self._without(command))

    def _note(self, found: FileRun, path: str, run: CommandRun, without: CommandRun | None) -> None:
        own = {n: its for n, its in run.tests.items() if not without or n not in without.tests}
        for name, status in own.items():
            found.note(name, status, run.fault(name))
        unnamed = _unnamed(run) - (_unnamed(without) if without else Counter())
        found.unnamed |= unnamed
        if not own and not unnamed and not run.passed and (not without or without.passed):
            ran_none = run.complete and not run.count("failed")
            found.trouble = "" if ran_none else run.last_error or "The command failed."
        if (found.tests or found.unnamed) and run.results and not run.complete:
            found.trouble = f"The run broke off. {run.last_error}".strip()

    def _by_exit_code(
        self, found: FileRun, path: str, command: str, files: Mapping[str, str]
    ) -> None:
        run = self._run(command, files)
        if run.passed:
            if not self._run(command, {**files, path: _NONSENSE}).passed:
                found.note(path, "passed", plain_fault(""))
        elif self._run(command, {}).passed:
            line = examples.line_in(run.record["stderr_tail"] + run.record["stdout_tail"], path)
            place = f"\nat {path}:{line}" if line else ""
            found.note(path, "failed", plain_fault(run.last_error + place))

    def _without(self, command: str) -> CommandRun:
        if command not in self.known:
            self.known[command] = self._run(command, {})
        return self.known[command]

    def _run(self, command: str, files: Mapping[str, str]) -> CommandRun:
        """With these files, and with nothing of the agent's under the name of one of the set."""
        only_these = dict.fromkeys(self.suite.files) | {**files}
        return self.trial.run(command, self.suite.purpose, only_these)


def _unnamed(run: CommandRun) -> Counter[TestStatus]:
    statuses: tuple[TestStatus, ...] = ("passed", "skipped")
    return Counter({status: run.count(status) - len(run.named(status)) for status in statuses})
