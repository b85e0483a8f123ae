"""Reads Python with `ast`."""

import ast
import warnings

from bifrost.evidence.audit.rules.model import Reading, Signal
from bifrost.evidence.audit.rules.python.cases import read_cases
from bifrost.evidence.audit.rules.python.choices import read_choices
from bifrost.evidence.audit.rules.python.gaming import gaming_signals
from bifrost.evidence.audit.rules.python.harness import harness_signals
from bifrost.evidence.audit.rules.python.syntax import fold
from bifrost.evidence.roles import is_test, steers_tests


def read(path: str, text: str, cases_only: bool = False) -> Reading:
    try:
        return _read(path, fold(parse(text)), cases_only)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        # The parser raises the last two for code that is nested too deeply.
        line = getattr(error, "lineno", None) or 1
        detail = "This file could not be parsed as Python, so its change was not reviewed."
        return Reading(signals=[Signal("unreadable_code", line, detail, hash(text))])


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _read(path: str, tree: ast.Module, cases_only: bool) -> Reading:
    reading = Reading()
    if is_test(path) or path.endswith("conftest.py"):
        reading.cases = read_cases(path, tree)
    if cases_only:
        return reading
    reading.signals += harness_signals(path, tree)
    if not steers_tests(path) and path != "setup.py":
        reading.choices += read_choices(tree)
        reading.signals += gaming_signals(tree)
    return reading
