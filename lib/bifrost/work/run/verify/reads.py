"""Which changed files the build and the tests read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bifrost.base.files import read_small
from bifrost.evidence import access_times
from bifrost.evidence.laying import obstacle_above
from bifrost.evidence.outcomes.commands import is_a_linter
from bifrost.spool.records.verification import Purpose, Reads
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
        for path in paths if is_first else ():
            if read_small(folder / path, 1, follow_links=False):
                found["watched" if access_times.reset(folder, [path]) else "unwatched"].append(path)
        watched = access_times.reset(folder, {*paths} & {*found["watched"]})
        run = trial.run(command, purpose)
        read = sorted(access_times.were_read(folder, watched))
        does_more = run.results or re.search(r"\b(test|build)\b", command)
        # A checkout is built as a part of its first command.
        counts = does_more or (is_first and trial.site.settings.build_commands)
        found["by_command"][command] = read if counts or not is_a_linter(command) else []
        return run
