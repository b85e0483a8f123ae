"""What the rules need of product code."""

import ast
from collections.abc import Iterable

from bifrost.evidence.audit.rules.code.choices import read_choices
from bifrost.evidence.audit.rules.code.syntax import Function, last_name, walk, words
from bifrost.evidence.audit.rules.model import Reading, Signal, Value
from bifrost.evidence.audit.rules.words import called


def read_product(tree: ast.Module, signals: Iterable[Signal]) -> Reading:
    """`signals` are those that only the language knows."""
    reading = Reading(
        choices=list(read_choices(tree)),
        signals=list(signals),
        values=[Value(words(n)[0], n.lineno) for n in walk(tree) if isinstance(n, ast.Constant)],
    )
    for node in walk(tree):
        if isinstance(node, Function | ast.ClassDef):
            reading.defined.add(node.name)
        if isinstance(node, Function) and node.name:
            calls = called(words(*node.body)) | set(map(last_name, node.decorator_list))
            reading.calls.setdefault(node.name, set()).update(calls)
    return reading
