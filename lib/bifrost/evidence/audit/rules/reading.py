"""Gives each file to the readers that know its kind."""

import ast
import re

from bifrost.evidence.audit.rules import config, languages
from bifrost.evidence.audit.rules.code.choices import read_choices
from bifrost.evidence.audit.rules.code.syntax import children
from bifrost.evidence.audit.rules.languages import javascript
from bifrost.evidence.audit.rules.model import (
    Case,
    Check,
    Reading,
    Selection,
    Signal,
    UnreadableError,
)
from bifrost.evidence.roles import is_paperwork, is_test, steers_tests

MAX_CHARACTERS = 500_000
# The sum of the depths of a file's parts, which bounds the work of any rule that enters them.
_MAX_NESTING = 2_000_000

_ASSERTING = re.compile(r"(?i)assert|expect|should|require_|check|exit 1|-eq |\bdiff ")
_SKIPPING = re.compile(
    r"\s*(@(\w+\.)*(Disabled|Ignore)|\[Ignore|skip\b|pending\b|xit\b|.{0,9}markTestSk)"
)


def is_read(path: str) -> bool:
    is_code = path.endswith(".json") or languages.language_of(path) or is_test(path)
    return bool(is_code or config.reader_of(path))


def may_hold_cases(path: str) -> bool:
    return is_test(path) or path.endswith(("conftest.py", ".rs"))


def read_file(path: str, text: str | None, cases_only: bool = False) -> Reading:
    if text is None:
        return Reading()
    try:
        return _read(path, text, cases_only)
    except UnreadableError as error:
        return unread(path, text, error)
    except (RecursionError, MemoryError):
        return unread(path, text, UnreadableError("it is nested too deeply"))


def _read(path: str, text: str, cases_only: bool) -> Reading:
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError("it is too large")
    reading, settings = Reading(), config.reader_of(path)
    # Bulk data is no table of answers.
    is_table = path.endswith(".json") and len(text) < MAX_CHARACTERS // 25
    if text and (language := languages.language_of(path)):
        tree = language.parse(path, text)
        _check_nesting(tree)
        if not (cases_only or steers_tests(path) or path == "setup.py"):
            reading = language.product(tree)
        reading.cases = language.cases(path, tree)
        reading.signals += () if cases_only else language.harness(path, tree)
    elif is_test(path):
        reading.cases = [_any_language(path, text)]
    elif is_table and not (settings or steers_tests(path) or is_paperwork(path)):
        reading.choices += read_choices(javascript.parse("a.js", f"({text})"))
    for found in config.read(settings, text) if settings and not cases_only else ():
        if isinstance(found, Selection):
            reading.selections[found.name] = found
        else:
            reading.signals.append(found)
    return reading


def _check_nesting(tree: ast.Module) -> None:
    level: list[ast.AST] = [tree]
    depth = nesting = 0
    while level := [child for node in level for child in children(node)]:
        depth += 1
        nesting += depth * len(level)
    if nesting > _MAX_NESTING:
        raise UnreadableError("it is nested too deeply")


def unread(path: str, text: str, error: UnreadableError) -> Reading:
    if path.endswith(".json") and not config.reader_of(path):
        return Reading()
    detail = f"This file was not reviewed, because {error}."
    return Reading(signals=[Signal("unreadable_code", error.line, detail, hash(text))], whole=False)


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
