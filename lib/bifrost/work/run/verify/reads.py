"""Which changed files the build and the tests read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bifrost.base.files import read_small
from bifrost.evidence import access_times, roles
from bifrost.evidence.laying import obstacle_above
from bifrost.spool.records.verification import Purpose, Reads
from bifrost.work.run import dependencies
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.trial import Trial


@dataclass
class Watch:
    """Runs a trial's commands, and notes which of `paths` each one reads."""

    paths: Sequence[str] = ()
    found: Reads = field(default_factory=lambda: Reads(watched=[], unwatched=[], by_command={}))

    def run(self, trial: Trial, command: str, purpose: Purpose | None = None) -> CommandRun:
        folder, found = trial.site.files, self.found
        is_first = not found["by_command"]
        # None to which a link leads.
        paths = [path for path in self.paths if not obstacle_above(folder, path)]
        if is_first:
            paths = [p for p in paths if read_small(f"{folder}/{p}", 1, follow_links=False)]
            found["watched"] = watched = access_times.reset(folder, paths)
            found["unwatched"] = sorted({*paths}.difference(watched))
        else:
            watched = access_times.reset(folder, {*paths} & {*found["watched"]})
        by_the_set_up = dependencies.read_by_the_set_up(trial.site)
        read = {path for path in watched if roles.needs_compiling(path) and path in by_the_set_up}

        def note() -> None:
            read.update(access_times.were_read(folder, watched))

        trial.after_the_build = note
        run = trial.run(command, purpose)
        trial.after_the_build = lambda: None
        if not run.only_lints:
            note()
        found["by_command"][command] = sorted(read)
        return run
