"""The tests of a Python file, as pytest and unittest would find them."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bifrost.evidence.audit.rules.code.cases import fill, is_table
from bifrost.evidence.audit.rules.code.checks import CATCH_ALL, Checker, compare, tolerance, truth
from bifrost.evidence.audit.rules.code.syntax import (
    Function,
    assignments,
    dotted,
    last_name,
    names_in,
    own_nodes,
    walk,
    words,
)
from bifrost.evidence.audit.rules.model import Case, Check, Strength, comparison
from bifrost.evidence.audit.rules.words import without_layout
from bifrost.evidence.roles import is_test

_SKIP = re.compile(r"(?i)_*(skip(if|unless|test)?|skip_.*|xfail.*|expectedFailure|importorskip)")
_SET_UP = re.compile(r"(?i)set_?up(_?(class|module|method|function))?")
_METHODS = {
    "Is": "==", "IsNot": "!=", "NotEqual": "!=", "In": "in", "NotIn": "not in", "Less": "<",
    "LessEqual": "<=", "Greater": ">", "GreaterEqual": ">=", "Regex": "matches",
    "IsInstance": "is a", "CountEqual": "has the items of",
}  # fmt: skip
_ASSERTING = re.compile(r"_?(assert|check_|verify_|expect_).*|raises|warns|fail|deprecated_call")


@dataclass
class _Scope:
    """What a module or a class passes on to its tests."""

    name: str = ""
    collected: bool = True
    skips: dict[str, int] = field(default_factory=dict)


def cases(path: str, tree: ast.Module) -> list[Case]:
    holds_tests = is_test(path) or path.endswith("conftest.py")
    return list(_Module(path, tree).cases(tree, _Scope())) if holds_tests else []


class _Module:
    def __init__(self, path: str, tree: ast.Module) -> None:
        self.path = path
        self.checker = Checker.with_helpers(_checks, tree)
        self.bases: set[str] = set()
        self.skip_aliases: set[str] = set()
        for node in own_nodes(tree):
            if isinstance(node, ast.ClassDef):
                self.bases.update(map(last_name, node.bases))
            for target, value in assignments(node):
                if _SKIP.fullmatch(last_name(value)):
                    self.skip_aliases.add(last_name(target))

    def cases(self, owner: ast.Module | ast.ClassDef, outer: _Scope) -> Iterator[Case]:
        members = list(_members(owner.body))
        loose = [node for node in owner.body if not isinstance(node, Function | ast.ClassDef)]
        scope = self._scope(owner, outer, loose)
        yield fill(Case(self.path, scope.name or self.path, 1), loose, self.checker, [])
        # A name that is bound again, or deleted, no longer leads to its test.
        last_bound = {member.name: member.lineno for member in members}
        for name, line in _rebound(loose):
            last_bound[name] = max(line, last_bound.get(name, 0))
        for member in members:
            visible = scope.collected and last_bound[member.name] == member.lineno
            if isinstance(member, ast.ClassDef):
                collected = visible and self._is_collected(member)
                inner = _Scope(member.name, collected, scope.skips)
                yield from self.cases(member, inner)
            else:
                yield self._function(member, scope, visible)

    def _scope(
        self, owner: ast.Module | ast.ClassDef, outer: _Scope, loose: list[ast.stmt]
    ) -> _Scope:
        unapplied = self.skip_aliases - {"pytestmark"}
        applied: list[ast.AST] = [
            node
            for node in loose
            if not any(last_name(t) in unapplied or is_table(v) for t, v in assignments(node))
        ]
        applied += getattr(owner, "decorator_list", [])
        applied += [m for m in owner.body if isinstance(m, Function) and _SET_UP.fullmatch(m.name)]
        disowned = any(words(node) == ("__test__", "false") for node in loose)
        skips = outer.skips | self._skips(applied)
        return _Scope(outer.name, outer.collected and not disowned, skips)

    def _is_collected(self, group: ast.ClassDef) -> bool:
        if group.name in self.bases or any(last_name(base) != "object" for base in group.bases):
            return True
        has_constructor = any(member.name == "__init__" for member in _members(group.body))
        return group.name.startswith("Test") and not has_constructor

    def _function(self, function: Function, scope: _Scope, visible: bool) -> Case:
        decorators = function.decorator_list
        is_fixture = any(last_name(decorator) == "fixture" for decorator in decorators)
        is_test = visible and function.name.startswith("test") and not is_fixture
        case = Case(self.path, function.name, function.lineno, scope.name, is_test)
        case.skips = scope.skips | self._skips([*decorators, *function.body])
        return fill(case, function.body, self.checker, decorators)

    def _skips(self, nodes: Sequence[ast.AST]) -> dict[str, int]:
        found = {}
        for root in nodes:
            for node in walk(root):
                if name := self._skip_name(node, is_root=node is root):
                    # A skip whose condition changed is another skip; its reason does not matter.
                    asks = isinstance(node, ast.Call) and re.search("(?i)if|unless", name)
                    spelt = words(*getattr(node, "args", [])[:1]) if asks else ()
                    condition = " ".join(w.strip("_") for w in without_layout(spelt))
                    found[f"{name}\n{condition}"] = getattr(node, "lineno", 1)
        return found

    def _skip_name(self, node: ast.AST, is_root: bool) -> str:
        if not isinstance(node, ast.Call | ast.Attribute | ast.Name):
            return ""
        owner, _, name = dotted(node).rpartition(".")
        if isinstance(node, ast.Name) and name in self.skip_aliases:
            return name
        from_runner = re.search(r"(pytest|mark|unittest|self|case)$", owner)
        bare = not owner and (is_root or isinstance(node, ast.Call) or name == "SkipTest")
        return name if _SKIP.fullmatch(name) and (from_runner or bare) else ""


def _members(block: Sequence[ast.stmt]) -> Iterator[Function | ast.ClassDef]:
    for node in block:
        if isinstance(node, Function | ast.ClassDef):
            yield node
        elif isinstance(node, ast.If | ast.Try | ast.With):
            if words(getattr(node, "test", ast.Pass())) not in {("false",), ("0",)}:
                yield from _members(node.body)
            yield from _members(getattr(node, "orelse", []))


def _rebound(loose: Sequence[ast.stmt]) -> Iterator[tuple[str, int]]:
    for node in loose:
        if isinstance(node, ast.Delete):
            yield from ((dotted(target), node.lineno) for target in node.targets)
        for target, value in assignments(node):
            name = dotted(target).removesuffix(".__test__")
            if name not in names_in(value):
                yield name, node.lineno


def _checks(node: ast.AST) -> Iterator[Check]:
    match node:
        case ast.Assert(test):
            yield from truth(test, node.lineno)
        case ast.Raise(ast.expr() as error) if last_name(error) == "AssertionError":
            yield Check(node.lineno, ("fail",))
        case ast.Expr(ast.Call() as call) | ast.withitem(ast.Call() as call):
            yield from _call(call) if _ASSERTING.fullmatch(last_name(call)) else ()


def _call(call: ast.Call) -> Iterator[Check]:
    name, line = last_name(call), call.lineno
    match name.removeprefix("assert"), call.args:
        case ("True" | "False") as kind, [test, *_]:
            yield from truth(test, line, negated=kind == "False")
        case ("IsNone" | "IsNotNone") as kind, [value, *_]:
            yield comparison(line, words(value), "==" if kind == "IsNone" else "!=", ("null",))
        case "AlmostEqual", [left, right, *extra]:
            yield comparison(line, words(left), "==", words(right), tolerance(call, extra))
        case kind, [left, right, *_] if kind in _METHODS or re.search("Equals?$", kind):
            yield compare(line, left, _METHODS.get(kind, "=="), right)
        case "raises" | "Raises" | "RaisesRegex", [error, *rest]:
            expected = words(error, *rest, *call.keywords)
            strength = Strength.LOOSE if CATCH_ALL & set(words(error)) else Strength.EXACT
            yield Check(line, ("raises",), expected, strength)
        case "fail", _:
            yield Check(line, ("fail",))
        case _:
            yield Check(line, words(call))
