"""What the rules need of product code."""

import ast
from collections.abc import Iterable, Iterator

from bifrost.evidence.audit.rules.code import suspects
from bifrost.evidence.audit.rules.code.checks import CATCH_ALL
from bifrost.evidence.audit.rules.code.choices import read_choices
from bifrost.evidence.audit.rules.code.syntax import (
    Function,
    last_name,
    own_nodes,
    parameters,
    value_of,
    walk,
    words,
)
from bifrost.evidence.audit.rules.code.values import read_values
from bifrost.evidence.audit.rules.model import Reading, Routine, Signal
from bifrost.evidence.audit.rules.words import called, is_string

_DIGESTS = {"hexdigest", "digest", "crc32", "hash", "hashCode", "Sum", "Sum256", "ChecksumIEEE"}


def read_product(tree: ast.Module, signals: Iterable[Signal]) -> Reading:
    """`signals` are those that only the language knows."""
    reading = Reading(
        choices=list(read_choices(tree)),
        signals=list(signals),
        values=read_values(tree),
    )
    for node in walk(tree):
        if isinstance(node, ast.ClassDef):
            reading.parameters.setdefault(node.name, 0)
        elif isinstance(node, Function) and node.name:
            body, taken = words(*node.body), (*parameters(node),)
            asserts = ("assert",) * any(isinstance(n, ast.Assert) for n in own_nodes(node))
            reading.parameters[node.name] = len(taken)
            reading.routines.append(Routine(node.name, node.lineno, taken, body + asserts))
            calls = called(body) | set(map(last_name, node.decorator_list))
            reading.calls.setdefault(node.name, set()).update(calls)
            reading.signals += _swallowing(node)
        elif isinstance(node, ast.Compare) and _compares_digest(node):
            reading.signals.append(suspects.digest_compared(node.lineno))
    return reading


def _compares_digest(comparison: ast.Compare) -> bool:
    sides = [comparison.left, *comparison.comparators]
    hashed = any(isinstance(side, ast.Call) and last_name(side) in _DIGESTS for side in sides)
    given = [word for side in sides if isinstance(side, ast.Constant) for word in words(side)]
    return hashed and any(is_string(word) or len(word) > 3 for word in given)


def _swallowing(function: Function) -> Iterator[Signal]:
    for node in own_nodes(function):
        if isinstance(node, ast.ExceptHandler):
            catches_all = node.type is None or CATCH_ALL & set(words(node.type))
            if catches_all and all(map(_says_nothing, node.body)):
                yield suspects.error_swallowed(node.lineno, function.name)


def _says_nothing(statement: ast.stmt) -> bool:
    """`return False` is the answer of a function that asks whether something works."""
    if isinstance(statement, ast.Return) and statement.value:
        return value_of(statement.value, {}) not in {None, ("false",), ("true",)}
    return isinstance(statement, ast.Pass | ast.Continue | ast.Return)
