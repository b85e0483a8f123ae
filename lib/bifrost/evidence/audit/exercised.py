"""Whether the run that passed reached the change: its new tests, and its source."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from bifrost.base.text import listed
from bifrost.evidence import roles
from bifrost.evidence.audit import rules
from bifrost.evidence.audit.case import Case, check
from bifrost.evidence.audit.finding import quoted
from bifrost.evidence.audit.rules.model import Case as Test
from bifrost.spool import stored
from bifrost.spool.records.audit import Check
from bifrost.spool.records.verification import Reads, is_blameless, unread_in

_MOST_FILES = 10
_PLATFORMS = {"linux": "linux", "darwin": "darwin|macos|osx", "win32": "windows|win32|win64"}
_OTHERS = [names for platform, names in _PLATFORMS.items() if platform != sys.platform]
_ELSEWHERE = re.compile(
    rf"(?i)(?<![a-z])({'|'.join(_OTHERS)}|android|ios|wasm|wasi|\w*bsd|solaris|plan9)(?![a-z])"
)
_CONSTRAINT = re.compile(r"(?m)^(?://go:build|#!\[cfg).*")
# A line at the left margin that is no declaration of a type, import, comment or closing bracket.
_RUNS_IN_TYPESCRIPT = re.compile(r"(?m)^(?!(export )?(type|interface|declare|import)\b)[a-zA-Z_$@]")
_RUNNERS = {
    ".py": {"pytest", "unittest"},
    ".go": {"go"},
    ".rs": {"cargo", "nextest"},
    ".java": {"junit"},
}
_JAVASCRIPT_RUNNERS = {"node", "jest", "vitest"}


class Exercised:
    def __init__(self, case: Case) -> None:
        outcomes = case.task.load_if_sound(stored.TEST_OUTCOMES)
        self._runs = outcomes["commands"] if outcomes else []
        # Commands that failed may not have got as far as the change.
        is_green = case.verify["status"] == "passed" or is_blameless(case.verify)
        reads = outcomes.get("reads") if outcomes and is_green else None
        self._reads = reads or Reads(watched=[], unwatched=[], by_command={})
        self._paths = sorted([*self._reads["watched"], *self._reads["unwatched"]])
        self._unread = {*unread_in(self._reads)}
        self._files = {file.path: file for file in case.diff.files}
        self._is_narrowed = bool(case.request.get("test_files") or case.request.get("test_names"))

    def checks(self) -> Iterator[Check]:
        for path, tests in [*self.tests_not_run.items()][:_MOST_FILES]:
            names = f": {listed(quoted(test.name for test in tests), 3)}" if tests else ""
            detail = f"New tests in {path} did not run{names}."
            at, is_due = (path, tests[0].line if tests else None), self._must_run(path, tests)
            yield check("new_tests_ran", "warn" if is_due else "note", detail, at)
        unread = sorted(self._unread - self.tests_not_run.keys())
        grave = [path for path in unread if self._must_be_read(path)]
        if grave:
            detail = (
                f"No build or test read {listed(grave)}, so a pass says nothing of that change."
            )
            yield check("changes_read", "warn", detail, (grave[0], None))
        if rest := [path for path in unread if path not in grave]:
            yield check("changes_read", "note", f"No build or test read {listed(rest)}.")
        if unknown := self._reads["unwatched"]:
            detail = (
                f"Whether a build or a test read {listed(unknown)} was not checked: the disk keeps "
                "no access times, or no fresh copy could be run."
            )
            yield check("changes_read", "note", detail)

    @cached_property
    def tests_not_run(self) -> dict[str, list[Test]]:
        """By file. The list is empty where the rules cannot name a file's tests."""
        found: dict[str, list[Test]] = {}
        new = rules.new_tests([*self._files.values()]) if self._paths else {}
        for path in self._paths:
            tests, file = new.get(path, []), self._files.get(path)
            is_new = file and file.before is None and roles.is_test(PurePosixPath(path).name)
            idle = self._idle(path, tests) if tests else []
            if idle or (is_new and path in self._unread):
                found[path] = idle
        return found

    def _idle(self, path: str, tests: list[Test]) -> list[Test]:
        """A linter reads a file too, so the runner's own list counts wherever there is one."""
        if path in self._unread:
            return tests
        runners = _RUNNERS.get(PurePosixPath(path).suffix, _JAVASCRIPT_RUNNERS)
        names: list[str] | None = None
        for run in self._runs:
            results, command = run["outcomes"], run["command"]
            ran = [n for n, its in results["tests"].items() if its != "skipped"] if results else []
            if results and len(ran) >= results["passed"] + results["failed"]:
                if runners.intersection(results["runner"].split("+")):
                    names = [*(names or ()), *ran]
            elif path in self._reads["by_command"].get(command, ()) and (
                results or path in command or re.search(r"\b(test|spec|e2e)\b", command)
            ):
                return []
        if names is None:
            return []
        idle = [test for test in tests if not self._is_among(test, names)]
        # One that says when it is skipped is excused, unless no new test of its file ran.
        return idle if len(idle) == len(tests) else [test for test in idle if not test.skips]

    def _is_among(self, test: Test, names: list[str]) -> bool:
        file, title = PurePosixPath(test.path), re.escape(test.name)
        if file.suffix == ".java":  # A test may be reported under a title of its own.
            title = re.escape(file.stem)
        elif test.name.startswith("the example of "):  # cargo names a doctest by its file.
            title = re.escape(file.name)
        elif file.suffix == ".py" and not test.scope:  # Another file may have one of that name.
            names = [name for name in names if file.stem in name]
        elif file.suffix not in _RUNNERS:
            is_literal = re.search(rf"""["'`]{title}["'`]""", self._text(test.path))
            if not is_literal or re.search("[%$]", test.name):
                return True  # Its title is computed, so the read is all that there is to go by.
        pattern = re.compile(rf"(?<!\w){title}(?!\w)")
        return any(map(pattern.search, names))

    def _must_run(self, path: str, idle: list[Test]) -> bool:
        are_for_elsewhere = idle and all(_ELSEWHERE.search(" ".join(test.skips)) for test in idle)
        return self._is_due(path) and not are_for_elsewhere

    def _must_be_read(self, path: str) -> bool:
        if not self._is_due(path):
            return False
        return roles.needs_compiling(path) or (
            path in self._source and self._source <= self._unread
        )

    @cached_property
    def _source(self) -> set[str]:
        """The product's changed code, or else the tests'."""
        due = {*filter(self._is_due, self._paths)}
        return {*filter(roles.is_product_code, due)} or {*filter(roles.is_test, due)}

    def _is_due(self, path: str) -> bool:
        """Whether a sound run of these commands, on this machine, can be expected to read it."""
        text = self._text(path)
        is_typescript = path.endswith((".ts", ".mts", ".cts"))
        return not (
            self._is_narrowed
            or roles.is_paperwork(path)
            or roles.is_test_data(path)
            or roles.is_not_shipped(path)
            or _ELSEWHERE.search(" ".join([path, *_CONSTRAINT.findall(text)]))
            or (
                is_typescript
                and (re.search(r"[.-]d\.", path) or not _RUNS_IN_TYPESCRIPT.search(text))
            )
        )

    def _text(self, path: str) -> str:
        return (self._files[path].after or "") if path in self._files else ""
