"""Which changed files the build and the tests read, told by their access times."""

import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.evidence.laying import obstacle_above
from bifrost.spool.records.verification import Purpose, Reads
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.trial import Trial

# Under relatime, a read moves an access time that is older than the modification time.
_AGE_NS = 2 * 86_400 * 10**9
# They read every file, and build or run none.
_LINTER = re.compile(
    r"\b(ruff|flake8|black|isort|mypy|pyright|prettier|biome|rubocop|shellcheck|pre-commit"
    r"|clang-format|\w*lint|\w*fmt|format)\b"
)


@dataclass
class Watch:
    """Runs a trial's commands, and notes which of `paths` each one reads."""

    paths: Sequence[str] = ()
    found: Reads = field(default_factory=lambda: Reads(watched=[], unwatched=[], by_command={}))

    def run(self, trial: Trial, command: str, purpose: Purpose | None = None) -> CommandRun:
        folder, found = trial.site.files, self.found
        is_first = not found["by_command"]
        for path in self.paths if is_first else ():
            if (status := _status(folder, path)) and status.st_size:
                found["watched" if _shows_reads(folder, path) else "unwatched"].append(path)
        before = {path: _age(folder, path) for path in found["watched"]}
        run = trial.run(command, purpose)
        read = [path for path in before if _accessed(folder, path) != before[path]]
        does_more = run.results or re.search(r"\b(test|build)\b", command)
        # A checkout is built as a part of its first command.
        counts = does_more or (is_first and trial.site.settings.build_commands)
        found["by_command"][command] = read if counts or not _LINTER.search(command) else []
        return run


def touch(folder: Path, paths: Sequence[str]) -> None:
    for path in paths:
        if _status(folder, path):
            os.utime(folder / path)


def _shows_reads(folder: Path, path: str) -> bool:
    """Not under noatime, for instance."""
    before = _age(folder, path)
    read_small(folder / path, 1)
    return before is not None and _accessed(folder, path) != before


def _age(folder: Path, path: str) -> int | None:
    """Set its access time back, and return that. Builds go by the other time, which stays."""
    with suppress(OSError):
        if status := _status(folder, path):
            os.utime(folder / path, ns=(status.st_mtime_ns - _AGE_NS, status.st_mtime_ns))
            return _accessed(folder, path)
    return None


def _accessed(folder: Path, path: str) -> int | None:
    return status.st_atime_ns if (status := _status(folder, path)) else None


def _status(folder: Path, path: str) -> os.stat_result | None:
    """Of a regular file to which no link leads."""
    with suppress(OSError):
        status = os.lstat(folder / path)
        return status if stat.S_ISREG(status.st_mode) and not obstacle_above(folder, path) else None
    return None
