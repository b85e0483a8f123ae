"""A trial: these files, these commands, a fresh checkout."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bifrost.base.commands import split_command
from bifrost.base.files import remove_tree
from bifrost.evidence import laying
from bifrost.spool.layout import Spool
from bifrost.spool.records.verification import Purpose
from bifrost.work.run.checkout import NotTried
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify import cache, commands, logs
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.sandbox import digest
from bifrost.work.sandbox.site import Site

# Which cached runs may stand in for a new one.
Reuse = Literal["none", "passes", "any"]
# What to write in the checkout before a command, by path. None removes a file.
Files = Mapping[str, str | None]
# Is given each run. With no purpose, it is one of the change's first.
Log = Callable[[Purpose | None, CommandRun], None]


class Stopped(NotTried):
    def __init__(self, run: CommandRun) -> None:
        super().__init__("the time ran out, or the task was stopped")
        self.run = run


@dataclass
class Trial:
    """Runs commands one after another. Each is cached by the checkout and all the steps so far."""

    site: Site
    supervisor: Supervisor
    log: Log
    reuse: Reuse
    variables: dict[str, str] = field(default_factory=dict)
    # Is called between the recipe's build and the command.
    after_the_build: Callable[[], None] = lambda: None
    _key: str | None = None
    # The steps so far, for as long as the cache has answered all of them.
    _skipped: list[tuple[str, Files]] = field(default_factory=list)
    _executed: int = 0
    _is_built: bool = False

    @contextmanager
    def begun(self) -> Iterator["Trial"]:
        self._key = digest.of_checkout(self.site)
        remove_tree(self.site.services_data)
        if self.site.sandboxed or self.site.files == self.site.repo:
            yield self
            return
        # As in the sandbox, it gets a /tmp of its own. Not in the spool: a socket's path is short.
        temporary = tempfile.mkdtemp(prefix="bifrost-")
        self.variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temporary)
        try:
            yield self
        finally:
            remove_tree(Path(temporary))

    def run_all(self, commands: Sequence[str], purpose: Purpose) -> list[CommandRun]:
        """Tasks that start together share a base, so only one of them is to run it."""
        with ExitStack() as stack:
            if self._key and self.reuse == "any":
                spool, key = Spool(self.site.config.spool_dir), digest.of(self._key, [*commands])
                stack.enter_context(self.supervisor.one_at_first(spool, key))
            return [self.run(command, purpose) for command in commands]

    def run(self, command: str, purpose: Purpose | None, files: Files | None = None) -> CommandRun:
        spool, files = Spool(self.site.config.spool_dir), files or {}
        if self._key:
            program = digest.of_program(split_command(command)[0])
            self._key = digest.of(self._key, command, program, files)
        may_reuse = self.reuse != "none" and not self._executed
        run = cache.get(spool, self._key) if self._key and may_reuse else None
        if run and (run.passed or self.reuse == "any"):
            self._skipped.append((command, files))
        else:
            while self._skipped:  # They may build what this one tests.
                self._execute(*self._skipped.pop(0), purpose)
            run = self._execute(command, files, purpose)
            if self._key and not run.stop:
                cache.put(spool, self._key, run)
        self.log(purpose, run)
        if run.stop:
            raise Stopped(run)
        return run

    def _execute(self, command: str, files: Files, purpose: Purpose | None) -> CommandRun:
        for path, text in files.items():
            if text is None:
                laying.remove(self.site.files, path)
            else:
                laying.put(self.site.files, path, text.encode())
        output = logs.in_scratch(self.site.scratch, self._executed, purpose)
        self._is_built &= not files
        unbuilt = self.build(command, purpose)
        self._executed += 1
        return unbuilt or self._start(command, output, purpose)

    def start_over(self) -> None:
        """Call it when the checkout's files were changed by other means."""
        self._key, self._is_built = None, False

    def build(self, command: str, purpose: Purpose | None) -> CommandRun | None:
        """Run the recipe's build, if that is due. Returns a failure as the run of `command`."""
        if self._is_built:
            return None
        output = logs.in_scratch(self.site.scratch, self._executed, purpose)
        for step in self.site.settings.build_commands:
            if not (built := self._start(step, output, purpose)).passed:
                return commands.as_unbuilt(built, command)
        self._is_built = True
        self.after_the_build()
        return None

    def _start(
        self, command: str, output: tuple[Path, Path], purpose: Purpose | None
    ) -> CommandRun:
        self.supervisor.enter("running_tests", for_a_person(command, purpose))
        run = commands.run(self.site, self.supervisor, command, output, self.variables)
        if run.used_git:
            # Git answers otherwise once the files are committed, as to a linter of tracked files.
            self._key = None
        return run


def for_a_person(step: str, purpose: Purpose | None) -> str:
    return f"{step} ({purpose.replace('-', ' ')})" if purpose else step
