"""The assertions of a test, and whether each can fail."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bifrost.evidence.audit.rules.code.syntax import (
    Block,
    Function,
    assignments,
    children,
    last_name,
    names_in,
    walk,
    words,
)
from bifrost.evidence.audit.rules.model import Check, Strength, comparison
from bifrost.evidence.audit.rules.words import magnitude

# The checks that a node makes in one language. It gives none for any other node.
Idiom = Callable[[ast.AST], Iterable[Check]]

_OPERATORS: dict[type, str] = {
    ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!=", ast.In: "in", ast.NotIn: "not in",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_OPPOSITE = {"==": "!=", "<": ">=", ">": "<=", "in": "not in"}
_OPPOSITE |= {other: one for one, other in _OPPOSITE.items()}
_EQUAL = re.compile(
    r"(is)?(not|ne)?(strict|deep|loose|array|iterable|json)*"
    r"(equal(s|values|to)?|same|is|be|eql?|(?<=ne))"
)
_TRUTH = {"", "ok", "true", "truthy", "betruthy", "istrue", "istruthy"}
_FALSEHOOD = {"notok", "false", "falsy", "befalsy", "isfalse"}
_NULL = re.compile(r"(is|be)?(null|nil|none|undefined)")
_VAGUE = {"anything", "any", "objectContaining", "arrayContaining"}
CATCH_ALL = {"AssertionError", "Exception", "BaseException", "Throwable", "Error"}
_LATER = {"setTimeout", "setImmediate", "nextTick", "spawn", "go"}
_EXPECTING_FAILURE = {"throws", "rejects", "catch_unwind", "assertThrows"}
_PASSING_ON = {"done", "reject", "fail", "exit", "exitCode"}


@dataclass(frozen=True)
class Checker:
    idiom: Idiom
    helpers: frozenset[str] = frozenset()  # A call of one of these counts as a check.

    @classmethod
    def with_helpers(cls, idiom: Idiom, tree: ast.Module) -> "Checker":
        plain = cls(idiom)
        functions = (node for node in walk(tree) if isinstance(node, Function) and node.name)
        return cls(idiom, frozenset(f.name for f in functions if any(plain.checks_in(f.body))))

    def checks_in(self, block: Sequence[ast.AST]) -> Iterator[Check]:
        reached = True
        local = [_local_function(node) for node in block]
        used = names_in(*block, loaded=True) if any(local) else set()
        for node, name in zip(block, local, strict=True):
            for check in self._checks_of(node):
                yield check if reached and (not name or name in used) else hollow(check)
            reached = reached and not isinstance(node, ast.Return | ast.Continue | ast.Break)

    def _checks_of(self, node: ast.AST) -> Iterator[Check]:
        if isinstance(node, ast.Name | ast.Constant | Block):
            return
        if own := list(self.idiom(node)):
            yield from own
            yield from self._within_check(node)
            return
        match node:
            case ast.Expr(ast.Call() as call) if last_name(call) in self.helpers:
                yield from list(self.idiom(call)) or [Check(call.lineno, words(call))]
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                yield from self._checks_of(test)
                yield from map(hollow if is_never(test) else _guarded, self.checks_in(body))
                yield from map(_guarded, self.checks_in(orelse))
            case ast.IfExp(first) | ast.BoolOp(_, [first, *_]):
                for part in children(node):
                    yield from map(replace if part is first else _guarded, self._checks_of(part))
            case ast.For(iter=ast.List([]) | ast.Tuple([])) | ast.Call(
                ast.Attribute(ast.List([]), "forEach")
            ):
                yield from map(hollow, self.checks_in(children(node)))
            case ast.Try(body) | ast.With(_, body):
                yield from map(hollow if self._swallows(node) else replace, self.checks_in(body))
                yield from self.checks_in([part for part in children(node) if part not in body])
            case ast.Call(ast.Attribute(promise, "catch"), [handler]) if self._ignores(handler):
                yield from map(hollow, self._checks_of(promise))
            case ast.Call() if last_name(node) in _LATER | _EXPECTING_FAILURE:
                weigh = _guarded if last_name(node) in _LATER else hollow
                yield from map(weigh, self.checks_in(children(node)))
            case _:
                yield from self.checks_in(children(node))

    def _within_check(self, node: ast.AST) -> Iterator[Check]:
        """The checks in the other branch of a guard, or in an assertion's callback."""
        if isinstance(node, ast.If):
            yield from self.checks_in(node.orelse)
        for part in node.args if isinstance(node, ast.Call) else ():
            if isinstance(part, Function):
                expected = last_name(node) in _EXPECTING_FAILURE
                yield from map(hollow if expected else replace, self.checks_in(part.body))

    def _swallows(self, node: ast.AST) -> bool:
        if isinstance(node, ast.With):
            held = set(words(*node.items))
            return bool(held & CATCH_ALL and held & {"suppress", "raises", "assertRaises"})
        return any(
            (handler.type is None or CATCH_ALL & set(words(handler.type)))
            and self._ignores(handler)
            for handler in getattr(node, "handlers", ())
        )

    def _ignores(self, handler: ast.AST) -> bool:
        return (
            isinstance(handler, Function | ast.ExceptHandler)
            and not any(isinstance(inner, ast.Raise) for inner in walk(handler))
            and _PASSING_ON.isdisjoint(words(handler))
            and not any(self.checks_in(handler.body))
        )


def _local_function(node: ast.AST) -> str:
    """The name of the function that a statement declares, unless a decorator takes it."""
    for target, value in assignments(node):
        return target.id if isinstance(value, Function) and isinstance(target, ast.Name) else ""
    return node.name if isinstance(node, Function) and not node.decorator_list else ""


def is_never(test: ast.AST) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return any(map(is_never, test.values))
    return isinstance(test, ast.Constant) and not test.value


def cannot_fail(function: Function) -> bool:
    return not any(isinstance(node, ast.Call | ast.Assert | ast.Raise) for node in walk(function))


def hollow(check: Check) -> Check:
    return replace(check, strength=Strength.VACUOUS)


def _guarded(check: Check) -> Check:
    return replace(check, conditional=True)


def truth(test: ast.expr, line: int, negated: bool = False) -> Iterator[Check]:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            yield from truth(operand, line, not negated)
        case ast.BoolOp(operator, values):
            parts = [check for value in values for check in truth(value, line, negated)]
            if isinstance(operator, ast.And) != negated:
                yield from parts
            else:
                yield Check(
                    line, words(test), (), min(Strength.LOOSE, *(c.strength for c in parts))
                )
        case ast.Compare(left, [operator], [right]):
            relation = _OPERATORS[type(operator)]
            yield compare(line, left, _OPPOSITE[relation] if negated else relation, right)
        case ast.Constant(value) if bool(value) == negated:
            yield Check(line, ("fail",))
        case ast.Constant() | ast.Tuple([_, *_]) | ast.List([_, *_]) | ast.Lambda():
            yield Check(line, words(test), (), Strength.VACUOUS)
        case _:
            yield Check(line, words(test), ("false" if negated else "true",), Strength.LOOSE)


def guard(node: ast.AST, fails: Callable[[ast.AST], object]) -> Iterator[Check]:
    """The check in `if got != 2 { fail }`."""
    if isinstance(node, ast.If) and any(fails(getattr(n, "value", n)) for n in node.body):
        yield from truth(node.test, node.lineno, negated=True)


def compare(line: int, left: ast.expr, relation: str, right: ast.expr) -> Check:
    if isinstance(right, ast.Call) and last_name(right) == "approx" and right.args:
        margin = tolerance(right, right.args[1:])
        return comparison(line, words(left), relation, words(right.args[0]), margin)
    if last_name(right) == "ANY":
        return Check(line, words(left), words(right), Strength.VACUOUS)
    check = comparison(line, words(left), relation, words(right))
    vague = _VAGUE.intersection(check.expected)
    return replace(check, strength=min(check.strength, Strength.LOOSE)) if vague else check


def tolerance(call: ast.Call, extra: Sequence[ast.expr]) -> float:
    """How far off a value may be, roughly: enough to tell a wider margin from a narrower."""
    given = {k.arg: k.value for k in call.keywords if k.arg != "msg"}
    if extra:
        given["places" if re.search("Almost|BeClose", last_name(call)) else "rel"] = extra[0]
    margins = [
        0.1 ** max(-30, min(magnitude(word), 30)) if name == "places" else magnitude(word)
        for name, value in given.items()
        for word in words(value)
    ]
    return max(margins, default=0.01 if "BeClose" in last_name(call) else 1e-7)


def assertion(call: ast.Call, method: str, arguments: Sequence[ast.expr]) -> Iterator[Check]:
    """A call of an assertion library, most of which name their methods alike."""
    line, kind = call.lineno, method.lower().removeprefix("assert").strip("_!")
    sides = [*map(words, arguments[:2]), (), ()]
    if kind in _TRUTH | _FALSEHOOD and arguments:
        yield from truth(arguments[0], line, negated=kind in _FALSEHOOD)
    elif (equal := _EQUAL.fullmatch(kind)) and len(arguments) > 1:
        yield compare(line, arguments[0], "!=" if equal[2] else "==", arguments[1])
    elif _NULL.fullmatch(kind):
        yield comparison(line, sides[0], "==", ("null",))
    elif re.fullmatch("(be|is)closeto|indelta|inepsilon", kind):
        yield comparison(line, sides[0], "==", sides[1], tolerance(call, arguments[2:]))
    elif kind in {"pass", "fail"}:
        yield Check(line, (kind,), (), Strength.VACUOUS if kind == "pass" else Strength.EXACT)
    else:
        unary = re.fullmatch("(no|not)?(error|nil|null|empty|zero)f?", kind)
        exact = sides[1] and re.search("throw|reject|exactly|inlinesnap|length|len$|size", kind)
        strength = Strength.EXACT if exact and "not" not in kind else Strength.LOOSE
        yield Check(line, sides[0], () if unary else words(*arguments[1:]), strength, kind)


def chain_of(node: ast.AST, start: str) -> tuple[ast.Call, list[str]] | None:
    """For `expect(x).not.toBe(1)`: the first call, and the names that follow it."""
    names: list[str] = []
    while isinstance(node, ast.Attribute | ast.Call):
        if isinstance(node, ast.Attribute):
            names.insert(0, node.attr)
            node = node.value
        elif re.fullmatch(start, ".".join(_plain_name(node.func))):
            return node, names
        else:
            node = node.func
    return None


def _plain_name(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [*_plain_name(node.value), node.attr]
    return [node.id if isinstance(node, ast.Name) else "?"]
