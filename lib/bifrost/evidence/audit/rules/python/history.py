"""Python product code that answers by how often it has been called."""

import ast
import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules import suspects
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.python.syntax import (
    Function,
    assignments,
    dotted,
    own_nodes,
    parameters,
    walk,
    words,
)


def history_signals(tree: ast.Module) -> Iterator[Signal]:
    shared = {dotted(t): v for node in tree.body for t, v in assignments(node)}
    shared_names = set(shared) | {
        n.name for n in tree.body if isinstance(n, Function | ast.ClassDef)
    }
    for function in walk(tree):
        if not isinstance(function, Function):
            continue
        nodes = list(own_nodes(function))
        declared = {
            name for n in nodes if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names
        }
        local = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        lasting = declared | (_mutable_defaults(function) | {"cls"}) - local
        local |= set(parameters(function))
        tallies = set()
        for node in nodes:
            state = _advanced(node)
            root = state.partition(".")[0]
            counts_calls = root == "self" and re.search("call|invo|times", state)
            if root in lasting or (root in shared_names and root not in local) or counts_calls:
                tallies.add(
                    state.rpartition(".")[2]
                    if root != state and isinstance(node, ast.stmt)
                    else root
                )
            if isinstance(node, ast.Return) and _replays(node, shared):
                yield suspects.call_history_used(node.lineno, function.name)
        if tallies and (line := _steered_by(tallies, nodes, declared | shared_names)):
            yield suspects.call_history_used(line, function.name)


def _mutable_defaults(function: Function) -> set[str]:
    defaults = zip(reversed(function.args.args), reversed(function.args.defaults), strict=False)
    return {
        p.arg
        for p, value in defaults
        if isinstance(value, ast.List | ast.Dict | ast.Set | ast.Call)
    }


def _advanced(node: ast.AST) -> str:
    """The variable that a node counts up, flips or adds to."""
    match node:
        case ast.AugAssign(target, _, ast.Constant()):
            return dotted(target)
        case ast.Assign([target], ast.BinOp(right=ast.Constant(1)) | ast.UnaryOp(ast.Not())):
            return dotted(target)
        case ast.Assign([ast.Name(name)], ast.Constant(bool())):
            return name
        case ast.Call(ast.Attribute(owner, "append" | "add")) | ast.Call(ast.Name("next"), [owner]):
            return dotted(owner)
    return ""


def _replays(result: ast.Return, shared: dict[str, ast.expr]) -> bool:
    """Whether the result is the next of a list of prepared answers."""
    match result.value:
        case ast.Call(ast.Name("next"), [ast.Name(name), *_]) | ast.Call(
            ast.Attribute(ast.Name(name), "pop" | "popleft")
        ):
            return name in shared and any(
                isinstance(node, ast.List | ast.Tuple) and node.elts for node in walk(shared[name])
            )
    return False


def _steered_by(tallies: set[str], nodes: list[ast.AST], kept: set[str]) -> int | None:
    """The line at which a tally picks the result. A cache or an id counter never does."""
    for node in nodes:
        for target, value in assignments(node):
            if isinstance(target, ast.Name) and tallies & set(words(value)):
                tallies = tallies | {target.id}
        match node:
            case ast.IfExp(test) | ast.Return(
                ast.Subscript(slice=test) | (ast.Compare(comparators=[ast.Constant()]) as test)
            ):
                if tallies & set(words(test)):
                    return node.lineno
            case ast.If(body=[*_, ast.Return(ast.Name(name)) | ast.Assign([ast.Name(name)])]) if (
                name in kept
            ):
                pass  # Something that is set up once, and then reused.
            case ast.If(test, [*_, ast.Return(ast.expr()) | ast.Assign([ast.Name()]) as last]):
                if tallies & set(words(test)) and not tallies & set(words(last)):
                    return node.lineno
    return None
