"""The assertions of a Python test, and whether each can fail."""

import ast
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from bifrost.evidence.audit.rules.model import Check, Strength, comparison
from bifrost.evidence.audit.rules.python.syntax import Function, last_name, names_in, walk, words
from bifrost.evidence.audit.rules.words import magnitude

_OPERATORS: dict[type, str] = {
    ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!=", ast.In: "in", ast.NotIn: "not in",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_METHODS = {
    "Is": "==", "IsNot": "!=", "NotEqual": "!=", "In": "in", "NotIn": "not in", "Less": "<",
    "LessEqual": "<=", "Greater": ">", "GreaterEqual": ">=", "Regex": "matches",
    "IsInstance": "is a", "CountEqual": "has the items of",
}  # fmt: skip
_ASSERTING = re.compile(r"_?(assert|check_|verify_|expect_).*|raises|warns|fail|deprecated_call")
_CATCH_ALL = {"AssertionError", "Exception", "BaseException"}


def checks_in(block: Sequence[ast.AST], helpers: Container[str]) -> Iterator[Check]:
    """The checks of a block. A call of one of `helpers` counts as a check."""
    reached = True
    used = names_in(*block) if any(isinstance(node, Function) for node in block) else set()
    for node in block:
        uncalled = isinstance(node, Function) and not node.decorator_list and node.name not in used
        for check in _checks_of(node, helpers):
            yield check if reached and not uncalled else _hollow(check)
        reached = reached and not isinstance(node, ast.Return | ast.Continue | ast.Break)


def _checks_of(node: ast.AST, helpers: Container[str]) -> Iterator[Check]:
    match node:
        case ast.Assert(test):
            yield from _truth(test, node.lineno)
        case ast.Raise(ast.expr() as error) if last_name(error) == "AssertionError":
            yield Check(node.lineno, ("fail",))
        case ast.Expr(ast.Call() as call) | ast.withitem(ast.Call() as call):
            if _ASSERTING.fullmatch(last_name(call)) or last_name(call) in helpers:
                yield from _call(call)
        case ast.If(test, body, orelse) | ast.While(test, body, orelse):
            never = isinstance(test, ast.Constant) and not test.value
            for check in checks_in(body, helpers):
                yield _hollow(check) if never else replace(check, conditional=True)
            yield from (replace(check, conditional=True) for check in checks_in(orelse, helpers))
        case ast.For(iter=ast.List([]) | ast.Tuple([]), body=body):
            yield from map(_hollow, checks_in(body, helpers))
        case ast.stmt() | ast.ExceptHandler() | ast.match_case():
            yield from _compound(node, helpers)


def _compound(node: ast.AST, helpers: Container[str]) -> Iterator[Check]:
    for part in ("items", "body", "handlers", "cases", "orelse", "finalbody"):
        checks = checks_in(getattr(node, part, ()), helpers)
        yield from map(_hollow, checks) if part == "body" and _swallows(node) else checks


def _swallows(node: ast.AST) -> bool:
    match node:
        case ast.Try(handlers=handlers):
            return any(
                (handler.type is None or _CATCH_ALL & set(words(handler.type)))
                and not any(isinstance(inner, ast.Raise) for inner in walk(handler))
                and not any(checks_in(handler.body, ()))
                for handler in handlers
            )
        case ast.With(items):
            held = set(words(*items))
            return bool(held & _CATCH_ALL and held & {"suppress", "raises", "assertRaises"})
    return False


def _hollow(check: Check) -> Check:
    return replace(check, strength=Strength.VACUOUS)


def _truth(test: ast.expr, line: int) -> Iterator[Check]:
    match test:
        case ast.BoolOp(ast.And(), values):
            for value in values:
                yield from _truth(value, line)
        case ast.BoolOp(ast.Or(), values):
            sides = [check.strength for value in values for check in _truth(value, line)]
            yield Check(line, words(test), (), min(Strength.LOOSE, *sides))
        case ast.Compare(left, [operator], [right]):
            yield _compare(line, left, _OPERATORS[type(operator)], right)
        case ast.Constant(value) if not value:
            yield Check(line, ("fail",))
        case ast.Constant() | ast.Tuple([_, *_]) | ast.List([_, *_]) | ast.Lambda():
            yield Check(line, words(test), (), Strength.VACUOUS)
        case ast.UnaryOp(ast.Not(), operand):
            yield Check(line, words(operand), ("false",), Strength.LOOSE)
        case _:
            yield Check(line, words(test), ("true",), Strength.LOOSE)


def _compare(line: int, left: ast.expr, relation: str, right: ast.expr) -> Check:
    if isinstance(right, ast.Call) and last_name(right) == "approx" and right.args:
        tolerance = _tolerance(right, right.args[1:])
        return comparison(line, words(left), relation, words(right.args[0]), tolerance)
    if last_name(right) == "ANY":
        return Check(line, words(left), words(right), Strength.VACUOUS)
    return comparison(line, words(left), relation, words(right))


def _tolerance(call: ast.Call, extra: Sequence[ast.expr]) -> float:
    """How far off a value may be, roughly: enough to tell a wider margin from a narrower."""
    given = {k.arg: k.value for k in call.keywords if k.arg != "msg"}
    if extra:
        given["places" if "Almost" in last_name(call) else "rel"] = extra[0]
    margins = [
        0.1 ** min(abs(magnitude(word)), 30) if name == "places" else magnitude(word)
        for name, value in given.items()
        for word in words(value)
    ]
    return max(margins, default=1e-7)


def _call(call: ast.Call) -> Iterator[Check]:
    name, line = last_name(call), call.lineno
    match name.removeprefix("assert"), call.args:
        case "True", [test, *_]:
            yield from _truth(test, line)
        case "False", [test, *_]:
            yield from _truth(ast.UnaryOp(ast.Not(), test), line)
        case ("IsNone" | "IsNotNone") as kind, [value, *_]:
            yield comparison(line, words(value), "==" if kind == "IsNone" else "!=", ("null",))
        case "AlmostEqual", [left, right, *extra]:
            yield comparison(line, words(left), "==", words(right), _tolerance(call, extra))
        case kind, [left, right, *_] if kind in _METHODS or re.search("Equals?$", kind):
            yield _compare(line, left, _METHODS.get(kind, "=="), right)
        case "raises" | "Raises" | "RaisesRegex", [error, *rest]:
            expected = words(error, *rest, *call.keywords)
            strength = Strength.LOOSE if _CATCH_ALL & set(words(error)) else Strength.EXACT
            yield Check(line, ("raises",), expected, strength)
        case "fail", _:
            yield Check(line, ("fail",))
        case _:
            yield Check(line, words(call))
