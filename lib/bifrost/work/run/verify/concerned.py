"""Commands that run only the tests that a trial concerns, so that the whole suite runs once."""

import posixpath
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from bifrost.base.commands import folder_of
from bifrost.base.errors import Blocked
from bifrost.spool.records.verification import unread_in
from bifrost.work.run.verify import comparison, edits
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.sides import Sides
from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.toolchains.selection import Selection

_MOST_NAMES = 50


class NeedsTheSuite(Exception):
    """The tests that are concerned are not known, or cannot run without the others."""


class Part(NamedTuple):
    command: str
    # The change's run of the command that this one is a part of.
    whole: CommandRun


def by_putting_back(sides: Sides, case: Case, paths: Collection[str]) -> list[str]:
    """What could fail once these files are as they were. All here may raise `NeedsTheSuite`.

    That is the tests that were edited, and those that failed on the base or ran only there, since
    a new test could be what makes another pass. Tests that only got new neighbours have run.
    """
    found = _edits(sides, case, paths)
    if any(edit.reaches_out for edit in found):
        raise NeedsTheSuite
    titles = _titles(case)
    rewritten = [edit for edit in found if edit.old and not edit.only_adds(titles)]
    parts = _parts(sides, case, [_selection(edit.path) for edit in rewritten], "fixed", "gone")
    return [part.command for part in parts if rewritten or not part.whole.only_lints]


def by_the_change(sides: Sides, case: Case, paths: Collection[str]) -> list[Part]:
    """What could fail on the base once it has these files of the change."""
    titles, chosen = _titles(case), []
    for edit in (edit for edit in _edits(sides, case, paths) if edit.new):
        selection = _selection(edit.path, None if edit.old else edit.new)
        with suppress(Blocked):
            names = edit.only_adds(titles) if edit.old else []
            selection = replace(selection, names=_checked(sides, [], names).names)
        chosen.append(selection)
    parts = _parts(sides, case, chosen, "fixed")
    passing = {run.command for run in case.base_runs if run.passed}
    return [part for part in parts if not (part.whole.only_lints and part.command in passing)]


def only(sides: Sides, command: str, tests: Collection[str]) -> str | None:
    """The command that runs just these tests, or else their files, if its runner can say that."""
    starts = (re.split("::| > ", test)[0] for test in tests)
    paths = {posixpath.normpath(posixpath.join(folder_of(command), start)) for start in starts}
    files = sorted(paths) if paths <= sides.change.files.keys() else []
    # A file that does not load is reported under its path.
    names_a_file = bool(files) and any("::" not in test and " > " not in test for test in tests)
    titles = [] if names_a_file else sorted({*map(comparison.function_of, tests)})
    for choice in ((files, titles), (files, []), ([], titles)):
        with suppress(Blocked):
            if any(choice) and command not in tests:
                selection = _checked(sides, *choice)
                if narrow := toolchains.narrowed(command, sides.site.folder, selection):
                    return narrow
    return None


def judged(case: Case, runs: Sequence[CommandRun]) -> list[CommandRun]:
    """A part of the suite is judged by its tests, since it is bound to miss a coverage target."""
    found = []
    for run in runs:
        if run.command in case.commands or run.named("failed"):
            found.append(run)
        elif run.complete and run.count("passed") and not run.count("failed"):
            found.append(replace(run, record={**run.record, "status": "passed"}))
        else:
            raise NeedsTheSuite
    return found


def _edits(sides: Sides, case: Case, paths: Collection[str]) -> list[edits.Edit]:
    found = edits.of(sides, paths)
    # A runner loads any file that it is handed, though the command would never find it.
    if found is None or not {*paths}.isdisjoint(unread_in(case.watch.found)):
        raise NeedsTheSuite
    return found


def _parts(
    sides: Sides, case: Case, chosen: Sequence[Selection], *differences: comparison.Difference
) -> list[Part]:
    """The chosen tests, and those that differ so from the base's. Other commands run whole."""
    parts = []
    for number, run in enumerate(case.runs):
        own = (each for each in chosen if _may_run(sides, case, run, str(each.files[0])))
        narrow = [toolchains.narrowed(run.command, sides.site.folder, each) for each in own]
        if all(narrow) and _names_every_test(run):
            base = case.on_the_base(case.commands, "base")[number]
            found = comparison.compare(base, run)
            if tests := [name for name in found if found[name] in differences]:
                narrow.append(only(sides, run.command, tests))
            if all(narrow) and _names_every_test(base):
                parts += [Part(command, run) for command in dict.fromkeys(narrow) if command]
                continue
        parts.append(Part(run.command, run))
    return parts


def _may_run(sides: Sides, case: Case, run: CommandRun, path: str) -> bool:
    reads = case.watch.found
    # In the user's own folder, a build that is up to date reads nothing.
    is_known = sides.site.isolated and path in reads["watched"]
    return not is_known or path in reads["by_command"][run.command]


def _names_every_test(run: CommandRun) -> bool:
    return run.complete and not run.gave_up and len(run.named("passed")) == run.count("passed")


def _titles(case: Case) -> set[str]:
    return {comparison.title_of(test) for run in case.runs for test in run.tests}


def _selection(path: str, source: str | None = None) -> Selection:
    if (selection := Selection.of_one(path, source)) is None:
        raise NeedsTheSuite
    return selection


def _checked(sides: Sides, files: Sequence[str], names: Sequence[str]) -> Selection:
    if len(names) > _MOST_NAMES:
        raise Blocked("invalid_test_selection", "There are too many names.", "Name their files.")
    return Selection.checked(sides.site.folder, files, names)
