"""Gives each file to the readers that know its kind."""

import re
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from bifrost.evidence.audit.finding import FileChange
from bifrost.evidence.audit.rules import config, languages
from bifrost.evidence.audit.rules.code.choices import read_choices
from bifrost.evidence.audit.rules.code.outline import Outline, open_differences
from bifrost.evidence.audit.rules.config import reader
from bifrost.evidence.audit.rules.data_values import data_values
from bifrost.evidence.audit.rules.languages import javascript
from bifrost.evidence.audit.rules.model import Case, Check, Choice, Reading, Signal, UnreadableError
from bifrost.evidence.roles import is_paperwork, is_source, is_test, steers_tests

T = TypeVar("T")
MAX_CHARACTERS = 500_000

_DATA = re.compile(r"\.(jsonl?|ya?ml|toml|ini|cfg|[ct]sv|txt|xml)$")
_ASSERTING = re.compile(r"(?i)assert|expect|should|require_|check|exit 1|-eq |\bdiff ")
_SKIPPING = re.compile(
    r"\s*(@(\w+\.)*(Disabled|Ignore)|\[Ignore|skip\b|pending\b|xit\b|.{0,9}markTestSk)"
)


def is_read(path: str) -> bool:
    is_code = path.endswith(".json") or languages.language_of(path) or is_test(path)
    return bool(is_code or config.kind_of(path) or _is_plain_product(path))


def _is_plain_product(path: str) -> bool:
    """Whether it is the product's data, or its code in a language that has no reader."""
    has_reader = languages.language_of(path) or config.kind_of(path)
    is_product = not (steers_tests(path) or is_paperwork(path))
    return not has_reader and is_product and bool(_DATA.search(path) or is_source(path))


def read_change(change: FileChange) -> tuple[Reading, Reading]:
    """Both sides of a file. Of functions that are the same on both, only the outline is read."""
    old = _Source(change.old_path or change.path, change.before)
    new = _Source(change.path, change.after)
    if old.outline and new.outline:
        new.attempt(partial(open_differences, old.outline, new.outline))
    else:
        old.open(bool)
        new.open(bool)
    return old.read(), new.read()


def read_tests(path: str, text: str, wanted: Callable[[str], object]) -> list[Case]:
    """The cases of a file. A function is read if its text is `wanted`."""
    source = _Source(path, text)
    source.open(wanted)
    return source.read(cases_only=True).cases


class _Source:
    def __init__(self, path: str, text: str | None) -> None:
        self.path, self.text = path, text
        self.language = languages.language_of(path) if text else None
        self.error: UnreadableError | None = None
        self.outline: Outline | None = None
        if text and len(text) > MAX_CHARACTERS:
            self.error = UnreadableError("it is too large")
        elif text and self.language:
            self.outline = self.attempt(partial(self.language.parse, path, text))

    def attempt(self, step: Callable[[], T]) -> T | None:
        try:
            return None if self.error else step()
        except UnreadableError as error:
            self.error = error
        except (RecursionError, MemoryError):
            self.error = UnreadableError("it is nested too deeply")
        return None

    def open(self, wanted: Callable[[str], object]) -> None:
        if self.outline:
            self.attempt(partial(self.outline.opened, wanted))

    def read(self, cases_only: bool = False) -> Reading:
        if self.text is None:
            return Reading()
        reading = self.attempt(partial(self._read, self.text, cases_only))
        return unread(self.path, self.text, self.error) if self.error else reading or Reading()

    def _read(self, text: str, cases_only: bool) -> Reading:
        path, reading = self.path, Reading()
        if self.language and self.outline:
            tree = self.outline.finished()
            reading.cases = self.language.cases(path, tree)
            if not cases_only:
                reading += self.language.harness(path, tree)
            if not (cases_only or steers_tests(path) or path == "setup.py"):
                reading += self.language.product(tree)
        elif _is_plain_product(path):
            entries = _json_entries(text) if path.endswith(".json") else []
            reading = Reading(choices=entries, values=list(data_values(text)))
        elif is_test(path):
            reading.cases = [_any_language(path, text)]
        kind = None if cases_only else config.kind_of(path)
        return reading + reader.read(kind, text) if kind else reading


def unread(path: str, text: str, error: UnreadableError) -> Reading:
    if _is_plain_product(path) or (path.endswith(".json") and not config.kind_of(path)):
        return Reading()
    detail = f"This file was not reviewed, because {error}."
    return Reading(signals=[Signal("unreadable_code", error.line, detail, hash(text))], whole=False)


def _json_entries(text: str) -> list[Choice]:
    is_small = len(text) < MAX_CHARACTERS // 25  # Bulk data is no table of answers.
    return list(read_choices(javascript.parse("a.js", f"({text})").opened())) if is_small else []


def _any_language(path: str, text: str) -> Case:
    """A test file of a language that has no reader: its lines that look like assertions."""
    case = Case(path, path, 1)
    for number, line in enumerate(text.splitlines(), 1):
        words = tuple(re.findall(r'"[^"]*"|\w+', line[:500]))
        if line.lstrip().startswith(("#", "//")):
            continue
        case.words += words
        if _SKIPPING.match(line[:500]):
            case.skips[f"a skip mark\n{len(case.skips)}"] = number
        elif _ASSERTING.search(line):
            case.checks.append(Check(number, words))
    return case
