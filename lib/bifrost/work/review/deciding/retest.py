"""Testing a commit whose tree is not the one that was verified, in a checkout of its own."""

import re
import secrets
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.files import remove_tree
from bifrost.base.system.wakeups import HANG_UP, STOP_SIGNALS
from bifrost.base.text import clip, listed
from bifrost.process.log import KEPT_AT_EACH_END
from bifrost.spool import stored
from bifrost.spool.locks import Lock
from bifrost.spool.records.decision import Tested
from bifrost.spool.records.verification import failures_in
from bifrost.work.queue.commands import checked_commands
from bifrost.work.review.deciding import description
from bifrost.work.review.deciding.commits import Made
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.run import dependencies
from bifrost.work.run.kind import Run
from bifrost.work.run.origin import Origin
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify import comparison, logs
from bifrost.work.run.verify.commands import CommandRun, CommandRunner
from bifrost.work.sandbox.site import Site, require_sandbox
from bifrost.work.task.ids import short_id
from bifrost.work.task.request import Request

# A shell's codes for a program that is missing or cannot be run.
_NEVER_STARTED = (None, 126, 127)


def of(
    repo: UsersRepo,
    made: Sequence[Made],
    onto: str,
    held: Lock,
    say: Callable[[str], None],
    force: bool,
) -> list[tuple[Tested, list[str]]]:
    def test(each: Made) -> tuple[Tested, list[str]]:
        if each.is_verified:
            return "as_verified", []
        if not (commands := commands_for(repo, each)):
            return "no", ["The commit was not tested, since the task has no verify command."]
        return "again", Retest(each, commands, onto, held, say, force).run()

    return [*map(test, made)]


def commands_for(repo: UsersRepo, made: Made) -> list[str]:
    """The task's own, the repo's, and those of the tasks that landed while it was apart."""
    recorded, base = made.step.recorded, made.step.began["commit"]
    config, request = recorded.config, recorded.request
    commands = [*checked_commands(config, request), *config.for_repo(request.repo).verify]
    if made.parent:
        trailers = f"--format=%(trailers:key={description.TASK_TRAILER},valueonly)"
        names = repo.ask("rev-list", trailers, made.parent, *([f"^{base}"] if base else []))
        for task in filter(None, map(recorded.task.spool.find, names.split())):
            with suppress(BifrostError):  # Its commands are no longer allowed.
                other = Request.of(task)
                commands += checked_commands(config, other) if other.repo == request.repo else []
    return list(dict.fromkeys(commands))


@dataclass(frozen=True)
class Retest:
    made: Made
    commands: Sequence[str]
    onto: str
    held: Lock
    say: Callable[[str], None]
    force: bool

    @property
    def _log(self) -> Path:
        task = self.made.step.recorded.task
        return task.spool.worktree(f"{task.id}.accept.log")

    def run(self) -> list[str]:
        """Refuses if anything fails that does not fail on the parent. Returns notes on the rest."""
        assert self.made.commit
        self._log.parent.mkdir(mode=0o700, exist_ok=True)
        self._log.write_bytes(b"")
        with self._checkout(self.made.commit, "the new commit") as run:
            first = [run(command) for command in self.commands]
            failed = [each for each in first if not each.passed]
            again = [run(each.record["command"]) for each in failed]
        flaky = [
            name
            for once, twice in zip(failed, again, strict=True)
            for name in comparison.failures(once.as_outcomes())
            if comparison.passes(twice.as_outcomes(), name, once.as_outcomes())
        ]
        notes = [f"Failed once, and then passed: {listed(flaky)}."] * bool(flaky)
        if all(each.passed for each in again):
            return notes
        before: dict[str, CommandRun] = {}
        if self.made.parent:
            with self._checkout(self.made.parent, "its parent") as run:
                before = {command: run(command) for command in self.commands}
        failures = [
            (each, name) for each in again for name in comparison.failures(each.as_outcomes())
        ]
        excused = self._seen_by_the_person() if self.force else set()
        new = [
            (each, name)
            for each, name in failures
            if name not in excused and not _is_old(name, before.get(each.record["command"]), each)
        ]
        if new:
            raise self._refusal(new)
        return [*notes, f"Failing before this commit too: {listed([n for _, n in failures])}."]

    def _seen_by_the_person(self) -> set[str]:
        verify = self.made.step.recorded.task.load_if_sound(stored.VERIFY)
        return {f["test"] or f["command"] for f in failures_in(verify)} if verify else set()

    def _refusal(self, new: list[tuple[CommandRun, str]]) -> Blocked:
        run, first = new[0]
        cause = clip(run.failure(first, "new")["message"].strip(), 600)
        name = short_id(self.made.step.recorded.task.id)
        return Blocked(
            "tests_failed",
            f"Nothing was changed: on {self.onto}, the change breaks "
            f"{listed([test for _, test in new])}. {cause}".strip(),
            f"The log is {self._log}. `bifrost retry {name} --onto {self.onto}` queues a task "
            "that fits it in.",
            onto=self.onto,
        )

    @contextmanager
    def _checkout(self, commit: str, what: str) -> Iterator[Callable[[str], CommandRun]]:
        recorded = self.made.step.recorded
        config, task, spool = recorded.config, recorded.task, recorded.task.spool
        require_sandbox(config)
        request = replace(recorded.request, isolation="worktree")
        site, home = Site.plan(config, task, request), spool.worktree(f"{task.id}.accept")
        site = replace(
            site,
            folder=home / site.folder.relative_to(spool.worktree(task.id)),
            scratch=spool.root / "tmp" / f"again-{secrets.token_hex(8)}",
        )
        site.scratch.mkdir(mode=0o700)
        handlers = {number: signal.getsignal(number) for number in (*STOP_SIGNALS, *HANG_UP)}
        supervisor = Supervisor(task, config.max_timeout, None)
        runner = CommandRunner(task, site, supervisor)

        def run(command: str) -> CommandRun:
            self.say(f"Testing {what}: {command}")
            (done,) = runner.once_ports_are_free(lambda: [runner.run(command, 0)])
            with self._log.open("ab") as log:
                log.write(f"On {what}, {commit}\n".encode())
                log.write(logs.entry(done.record, done.output, KEPT_AT_EACH_END, "start dropped"))
            if done.stop:
                raise _unchecked(f"`{command}` was stopped ({done.stop.value}).")
            return done

        try:
            self.say(f"Checking out {what}")
            plan = task.load(stored.PLAN)
            _prepare(Run(config, task, request, plan, site, supervisor, self.held), commit)
            yield run
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            remove_tree(home)
            remove_tree(site.scratch)


def _prepare(run: Run, commit: str) -> None:
    site = run.site
    places = dependencies.survey(site, run.request.verify_commands)
    skip = [site.users_top / place.relative_to(site.top) for place in places]
    origin = Origin.at(commit, None)
    failure = origin.make_worktree(run, skip) or dependencies.start(site, run.supervisor)
    if cause := failure.error if failure else dependencies.trouble(site):
        raise _unchecked(cause)


def _unchecked(cause: str) -> Blocked:
    message = f"Nothing was changed, since the commit could not be tested. {cause}"
    return Blocked("not_tested", message, "Mend that, and accept again.")


def _is_old(name: str, parent: CommandRun | None, now: CommandRun) -> bool:
    if parent is None or not comparison.fails(before := parent.as_outcomes(), name):
        return False
    if name != now.record["command"]:
        return comparison.hides_nothing_new(name, before, now.as_outcomes())
    # With no test's name to go by, the command must fail in the same words.
    codes = {run.record["exit_code"] for run in (parent, now)}
    errors = {re.sub(r"\d+", "", run.last_error) for run in (parent, now)}
    return len(codes) == len(errors) == 1 and codes.isdisjoint(_NEVER_STARTED)
