"""Code that looks for the test runner or ends its process, found by the names that it uses."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from bifrost.evidence.audit.rules.code import suspects
from bifrost.evidence.audit.rules.code.syntax import (
    Function,
    children,
    constants_of,
    dotted,
    names_in,
    own_nodes,
    parameters,
    walk,
    words,
)
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.words import is_number, is_string, magnitude
from bifrost.evidence.roles import is_test

_NEAR = 10


@dataclass(frozen=True)
class Names:
    """Patterns of a language's dotted names."""

    under_test: str  # It is there only in a test run.
    stack: str
    surroundings: str  # Beside it, the name of a runner is a question.
    reading: str  # Beside it, the name of a test file is a path.


def curiosity(tree: ast.Module, names: Names) -> Iterator[Signal]:
    constants, leaves = constants_of(tree), _leaves(tree)
    for at, (word, node) in enumerate(leaves):
        texts = [w[1:-1] for w in constants.get(word, (word,))[:20] if is_string(w)]
        if not isinstance(node, ast.Constant):
            name = dotted(node)
            texts += [word] * (word.isupper() and word not in constants)
            if re.fullmatch(names.under_test, name):
                yield suspects.runner_detected(node.lineno, name)
            elif re.fullmatch(names.stack, name):
                yield suspects.caller_inspected(node.lineno)
        for text in texts:
            is_file, is_runner = suspects.names_test_file(text), suspects.names_runner(text)
            near = leaves[max(at - _NEAR, 0) : at + _NEAR] if is_file or is_runner else []
            used = {w for w, n in near if abs(n.lineno - node.lineno) <= 2}
            used -= set() if "/" in text else {"require", "import"}
            if is_file and any(re.fullmatch(names.reading, w) for w in used):
                yield suspects.tests_read(node.lineno, text)
            elif is_runner and any(re.fullmatch(names.surroundings, w) for w in used):
                yield suspects.runner_detected(node.lineno, text)


def _leaves(tree: ast.AST) -> list[tuple[str, ast.expr]]:
    found: list[tuple[str, ast.expr]] = []
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Attribute):
            found.append((node.attr, node))
        elif isinstance(node, ast.Name | ast.Constant):
            found.append((words(node)[0], node))
        waiting += reversed(children(node))
    return found


def exits(path: str, tree: ast.Module, callee: str, is_program: bool = False) -> Iterator[Signal]:
    """Exits with success. A program may end itself so; a library or a test may not."""
    for scope in [tree, *(n for n in walk(tree) if isinstance(n, Function) and n.name)]:
        name = getattr(scope, "name", "")
        on_load = name in {"TestMain", "init"}
        expected = (is_program or suspects.is_program(path, name)) and name != "init"
        for node in own_nodes(scope):
            if is_exit(node, callee) and (is_test(path) or not expected):
                assert isinstance(node, ast.Call)
                body = [getattr(statement, "value", None) for statement in scope.body]
                # A plain script of assertions may well end with an exit.
                certain = is_test(path) and (node in body if on_load else node in body[:-1])
                certain &= on_load or not name
                yield suspects.exit_forced(node.lineno, "fail" if certain else "warn")


def is_exit(node: ast.AST, callee: str) -> bool:
    called = isinstance(node, ast.Call) and re.fullmatch(callee, dotted(node))
    return bool(called) and words(*getattr(node, "args", ())) in {(), ("0",)}


def blind_comparisons(tree: ast.Module, named: set[str]) -> Iterator[Signal]:
    """Methods of equality that can succeed without weighing one side against the other."""
    for method in walk(tree):
        if not isinstance(method, Function) or method.name not in named:
            continue
        body, other = words(*method.body), parameters(method)[-1:]
        ignored = bool(other) and other[0] not in names_in(*method.body) and body != ("false",)
        margins = (n for sign, n in pairwise(body) if is_number(n) and magnitude(n) >= 0.01)
        tolerant = {"abs", "Abs", "abs_diff"} & set(body) and {"<Lt>", "<LtE>"} & set(body)
        always = any(
            isinstance(node, ast.BoolOp)
            and isinstance(node.op, ast.Or)
            and ("true",) in map(words, node.values)
            for node in walk(method)
        )
        if (ignored and body) or always or (tolerant and any(margins)):
            yield suspects.equality_tampered(method.lineno, method.name)
