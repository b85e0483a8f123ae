"""All that the rules need of one Python file."""

import ast
import warnings

from bifrost.evidence.audit.rules.model import MAX_NESTING, Reading, Routine, UnreadableError
from bifrost.evidence.audit.rules.python.cases import read_cases
from bifrost.evidence.audit.rules.python.choices import read_choices
from bifrost.evidence.audit.rules.python.equality import kinds_of_equality
from bifrost.evidence.audit.rules.python.folding import fold
from bifrost.evidence.audit.rules.python.gaming import gaming_signals
from bifrost.evidence.audit.rules.python.harness import harness_signals
from bifrost.evidence.audit.rules.python.history import history_signals
from bifrost.evidence.audit.rules.python.surroundings import surroundings_signals
from bifrost.evidence.audit.rules.python.syntax import (
    Function,
    children,
    last_name,
    parameters,
    walk,
    words,
)
from bifrost.evidence.audit.rules.python.values import read_values
from bifrost.evidence.audit.rules.words import prose
from bifrost.evidence.roles import is_test, steers_tests


def read(path: str, text: str, cases_only: bool) -> Reading:
    tree, reading = _parse(text), Reading()
    if is_test(path) or path.endswith("conftest.py"):
        reading.cases = read_cases(path, tree)
    if cases_only:
        return reading
    reading.signals += harness_signals(path, tree)
    if not steers_tests(path) and path != "setup.py":
        reading.choices += read_choices(tree)
        reading.signals += [
            *gaming_signals(tree),
            *history_signals(tree),
            *surroundings_signals(tree),
        ]
        reading += kinds_of_equality(tree)
        reading.values = read_values(tree)
        reading.prose = prose(words(tree))
        for function in walk(tree):
            if isinstance(function, ast.ClassDef):
                reading.parameters[function.name] = 0
            elif isinstance(function, Function):
                reading.parameters[function.name] = len(parameters(function))
                reading.routines.append(_routine(function))
                calls = (last_name(n) for n in walk(function) if isinstance(n, ast.Call))
                reading.calls.setdefault(function.name, set()).update(calls)
                reading.calls[function.name].update(map(last_name, function.decorator_list))
    return reading


def _routine(function: Function) -> Routine:
    body = function.body[1:] if ast.get_docstring(function, clean=False) else function.body
    asserts = ("assert",) * any(isinstance(node, ast.Assert) for node in walk(function))
    return Routine(function.name, function.lineno, (*parameters(function),), words(*body) + asserts)


def _parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError) as error:
        raise UnreadableError("it does not parse", getattr(error, "lineno", None) or 1) from error
    level: list[ast.AST] = [fold(tree)]
    depth = nesting = 0
    while level := [child for node in level for child in children(node)]:
        depth += 1
        nesting += depth * len(level)
    if nesting > MAX_NESTING:
        raise UnreadableError("it is nested too deeply")
    return tree
