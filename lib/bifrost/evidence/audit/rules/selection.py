"""Test files that the runner's paths and patterns used to reach, and now do not."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from bifrost.evidence.audit.finding import Finding
from bifrost.evidence.audit.rules.diff import Diff, File
from bifrost.evidence.audit.rules.model import Selection
from bifrost.evidence.audit.rules.project import Project
from bifrost.evidence.audit.rules.words import shown
from bifrost.evidence.roles import is_test

_HELPER = re.compile(r"(^|/)(conftest|__init__|helpers?|utils?|setup)\.\w+$|/fixtures?/")
_MAX_PATTERNS = 50
_MOST_TESTS = 5000


def dropped_files(diff: Diff, project: Project) -> Iterator[Finding]:
    for file in diff.files:
        for name, now in file.after.selections.items():
            was = file.before.selections.get(name)
            # A command that is new takes nothing from any other.
            if (was and was.patterns == now.patterns) or (now.is_command and not was):
                continue
            tests = [
                (path, path)
                for path in project.test_paths[:_MOST_TESTS]
                if path not in project.changed
            ]
            tests += [(f.old_path, f.path) for f in diff.files if f.before.cases and f.after.cases]
            if lost := _dropped(file, was, now, sorted(tests)):
                detail = f"The tests in {shown(lost)} are no longer selected."
                yield Finding("tests_deselected", file.path, now.line, detail)


def _dropped(
    file: File, was: Selection | None, now: Selection, tests: list[tuple[str, str]]
) -> str | None:
    folder = f"{PurePosixPath(file.path).parent}/"
    for old, new in tests:
        if not is_test(old) or _HELPER.search(old) or not re.search(now.suffixes, old):
            continue
        if not now.is_command and folder != "./" and not old.startswith(folder):
            continue
        before = was is None or _selects(was, old.removeprefix(folder))
        if before and not _selects(now, new.removeprefix(folder)):
            return new
    return None


def _selects(selection: Selection, path: str) -> bool:
    patterns = selection.patterns[:_MAX_PATTERNS]
    matched = any(_matches(pattern, path) for pattern in patterns if not pattern.startswith("!"))
    excepted = any(_matches(pattern[1:], path) for pattern in patterns if pattern.startswith("!"))
    return (matched and not excepted) != selection.excludes


def _matches(pattern: str, path: str) -> bool:
    """Reads a folder, a glob or a regular expression generously, and never runs the last."""
    pattern = pattern[:200].removeprefix("<rootDir>").removeprefix("./").replace("\\", "")
    glob = re.sub(r"[?+@*]?\([^)]*\)|\{[^}]*\}|\*\*/|\.\*(?!\w)|[$^]", "*", pattern).strip("/")
    with suppress(re.error):
        loosely = f"*{glob}*" if "*" in glob or "." in glob else f"*/{glob}/*"
        return glob in {"", "."} or fnmatchcase(f"/{path}", loosely)
    return False
