"""The tests as they were before the agent, run against the agent's code."""

import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from bifrost.base.commands import split_command
from bifrost.base.text import listed
from bifrost.evidence import manifests, roles
from bifrost.evidence.audit.finding import quoted
from bifrost.evidence.audit.named_data import NamedData, could_be_data
from bifrost.evidence.audit.stored import StoredTexts
from bifrost.evidence.outcomes.commands import working_folder
from bifrost.evidence.store import Blob
from bifrost.spool.records.verification import (
    OriginalStatus,
    Verification,
    log_name,
)
from bifrost.work.run.checkout import NotTried
from bifrost.work.run.verify import concerned
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.sides import Sides

_MOST_NAMED = 50
_CHECKING_SCRIPT = re.compile(r"(.*[-_])?(check|verif|validat|smoke|assert|test).*\.(py|.?js|sh)")
# As unittest, Maven and cargo name a file of tests.
_TEST_MODULE = re.compile(r"\btest_\w+|\b\w+(?:_test|Tests?|IT)\b|(?<=--test[ =])[\w-]+")
# The status, its sentences, and the tests that fail.
_Finding = tuple[OriginalStatus, str, list[str]]


@dataclass(frozen=True)
class _Reversal:
    """How to put the files that steer the tests back as they were."""

    restored: dict[str, Blob]
    removed: list[str]
    had_tests: bool


def run(sides: Sides, case: Case, record: Verification) -> None:
    """Does nothing if the task left the tests alone."""
    if (reversal := _plan(sides, case.commands)) is None:
        return
    try:
        status, detail, failing = _examine(sides, case, reversal)
    except NotTried as error:
        status, detail, failing = "inconclusive", f"The original tests did not run: {error}.", []
    record["original_tests"] = {
        "status": status,
        "detail": detail,
        "restored": list(reversal.restored),
        "removed": reversal.removed,
        "failing": failing[:_MOST_NAMED],
    }


def _words_of(commands: Sequence[str]) -> set[str]:
    """Each as a path from the repo."""
    return {
        posixpath.normpath(posixpath.join(working_folder(command), word.partition("::")[0]))
        for command in commands
        for word in (each.replace(os.sep, "/") for each in split_command(command))
    }


def scripts_named_in(commands: Sequence[str]) -> set[str]:
    """Those that check, by their names."""
    return {w for w in _words_of(commands) if _CHECKING_SCRIPT.fullmatch(PurePosixPath(w).name)}


def _plan(sides: Sides, commands: Sequence[str]) -> _Reversal | None:
    changed, words, scripts = sides.changed, _words_of(commands), scripts_named_in(commands)

    def steers(path: str) -> bool:
        return path in scripts or roles.steers_tests(path)

    files = changed["changed_files"]
    touched = {p for c in files for p in (c["path"], c.get("old_path")) if p}
    paths = set(filter(steers, touched))
    # An ignored conftest.py is in no patch, and steers the run all the same.
    hidden = [
        change["path"]
        for change in changed["changes_not_in_patch"]
        if change["change"] == "added" and change.get("sways_tests") == [change["path"]]
    ]
    if not paths and not hidden and not any(map(could_be_data, touched)):
        return None
    before, after = sides.base.files, sides.change.files
    with sides.change.store.reader() as blobs:
        was, now = StoredTexts(before, blobs), StoredTexts(after, blobs)
        data = NamedData(was)
        # A new file that a test names may be the very thing that the task was to make.
        paths |= {path for path in touched & before.keys() if path in data}
        # The agent's code may need its new dependencies, whichever tests it meets.
        edited = paths & before.keys() & after.keys()
        paths -= {p for p in edited if manifests.only_adds_or_bumps(p, was[p], now[p])}
    # A new file that the command names is what the user asked to have run.
    modules = {found for command in commands for found in _TEST_MODULE.findall(command)}
    asked_for = words | {path for path in paths if PurePosixPath(path).stem in modules}
    removed = sorted({*paths, *hidden} - before.keys() - asked_for)
    restored = {path: before[path] for path in sorted(paths & before.keys())}
    if not removed and not restored:
        return None
    had_tests = any(roles.is_test(path) or (path in words and steers(path)) for path in before)
    return _Reversal(restored, removed, had_tests)


def _examine(sides: Sides, case: Case, reversal: _Reversal) -> _Finding:
    with suppress(concerned.NeedsTheSuite, NotTried):
        commands = concerned.by_putting_back(sides, case, [*reversal.restored, *reversal.removed])
        found = _try(sides, case, reversal, commands)
        # Otherwise they may fail only for want of the other tests.
        if found[0] in ("passed", "failed") or commands == [*case.commands]:
            return found
    return _try(sides, case, reversal, case.commands)


def _try(sides: Sides, case: Case, reversal: _Reversal, commands: Sequence[str]) -> _Finding:
    def failed(runs: list[CommandRun]) -> dict[str, CommandRun]:
        return {run.command: run for run in concerned.judged(case, runs) if case.faults(run)}

    original = replace(sides.change, instead=reversal.restored, without={*reversal.removed})
    if not (first := failed(case.run(original, commands, "original-tests"))):
        return "passed", "The original tests pass too.", []
    suspects = {command for command, run in first.items() if not _found_no_tests(run, reversal)}
    if not suspects:
        return "none", "Before the task there were no tests for these commands to run.", []
    if not (proven := suspects - failed(case.control(commands)).keys()):
        detail = "The commands fail in a copy even with the agent's tests, so it proves nothing."
        return "inconclusive", f"{detail} See {log_name('control')}.", []
    again = failed(case.run(original, commands, "original-tests", "none"))
    if not (runs := [run for command, run in again.items() if command in proven]):
        return "passed", "The original tests pass too, at the second try.", []
    failing = [name for run in runs for name in case.faults(run) if name != run.command]
    what = listed(quoted(failing) or [f"`{run.command}`" for run in runs], 3)
    return "failed", f"With the tests as they were, the agent's code fails {what}.", failing


def _found_no_tests(run: CommandRun, reversal: _Reversal) -> bool:
    if reversal.had_tests:
        return run.complete and not run.count("passed") and not run.count("failed")
    return not run.named("failed") or not reversal.restored
