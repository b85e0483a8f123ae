"""A change that is being verified, and the runs that have been made of it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from bifrost.spool.records.verification import Failure, Purpose
from bifrost.work.run.checkout import NotTried, Tree
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.reads import Watch
from bifrost.work.run.verify.trial import Reuse, Trial, for_a_person

_PAUSES_SECONDS = (1, 2, 4, 8, 15, 30, 60)


@dataclass
class Case:
    # In a folder that holds the change. The commands run there first.
    first: Trial
    commands: Sequence[str]
    # None if it cannot be checked out.
    change: Tree | None = None
    base: Tree | None = None
    base_reuse: Reuse = "any"
    watch: Watch = field(default_factory=Watch)
    # For each command, the run that counts.
    runs: list[CommandRun] = field(default_factory=list)
    # Gravest first.
    failures: list[Failure] = field(default_factory=list)
    base_runs: list[CommandRun] = field(default_factory=list)
    _control_runs: list[CommandRun] = field(default_factory=list)

    @property
    def supervisor(self) -> Supervisor:
        return self.first.supervisor

    @contextmanager
    def trial(
        self, tree: Tree | None, purpose: Purpose, reuse: Reuse, *, sealed: bool = False
    ) -> Iterator[Trial]:
        """Raises `NotTried`, as does all below."""
        if tree is None:
            raise NotTried("Bifrost has no copy of one of its files")
        self.supervisor.enter("running_tests", for_a_person("a fresh checkout", purpose))
        with tree.checkout(self.supervisor) as site:
            trial = Trial(replace(site, sealed=sealed), self.supervisor, self.first.log, reuse)
            with trial.begun():
                yield trial

    def run(
        self, tree: Tree | None, commands: Sequence[str], purpose: Purpose, reuse: Reuse = "passes"
    ) -> list[CommandRun]:
        def attempt() -> list[CommandRun]:
            with self.trial(tree, purpose, reuse) as trial:
                return trial.run_all(commands, purpose)

        return self.once_ports_are_free(attempt) if commands else []

    def on_the_base(self, commands: Sequence[str], purpose: Purpose) -> list[CommandRun]:
        if not _begins_with(self.base_runs, commands):
            self.base_runs = self.run(self.base, commands, purpose, self.base_reuse)
        return self.base_runs[: len(commands)]

    def control(self, commands: Sequence[str]) -> list[CommandRun]:
        """The change again, in a fresh checkout. It shows what the checkout alone does to a run."""
        if not _begins_with(self._control_runs, commands):
            self._control_runs = self.run(self.change, commands, "control", "none")
        return self._control_runs[: len(commands)]

    def faults(self, run: CommandRun) -> list[str]:
        """What fails in a later run, other than the tests that have been accounted for."""
        known = {failure["test"] for failure in self.failures}
        return [name for name in run.failures if name not in known]

    def once_ports_are_free(self, attempt: Callable[[], list[CommandRun]]) -> list[CommandRun]:
        """Make the attempt again while another task may hold a port that it needs."""
        runs = attempt()
        for seconds in _PAUSES_SECONDS:
            if not any(run.crowded for run in runs):
                break
            with self.supervisor.not_counting():
                time.sleep(seconds)
            runs = attempt()
        return runs


def _begins_with(runs: Sequence[CommandRun], commands: Sequence[str]) -> bool:
    return [run.command for run in runs[: len(commands)]] == list(commands)
