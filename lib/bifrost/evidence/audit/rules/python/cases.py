"""The tests of a Python file, as pytest and unittest would find them."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bifrost.evidence.audit.rules.model import Case, Datum
from bifrost.evidence.audit.rules.python.checks import checks_in
from bifrost.evidence.audit.rules.python.syntax import (
    Function,
    assignments,
    dotted,
    last_name,
    names_in,
    own_nodes,
    strings,
    value_of,
    walk,
    words,
)
from bifrost.evidence.audit.rules.words import literals, without_layout

_SKIP = re.compile(r"(?i)_*(skip(if|unless|test)?|skip_.*|xfail.*|expectedFailure|importorskip)")
_SET_UP = re.compile(r"(?i)set_?up(_?(class|module|method|function))?")


@dataclass
class _Scope:
    """What a module or a class passes on to its tests."""

    name: str = ""
    collected: bool = True
    skips: dict[str, int] = field(default_factory=dict)
    stand_ins: dict[str, int] = field(default_factory=dict)


def read_cases(path: str, tree: ast.Module) -> list[Case]:
    return list(_Module(path, tree).cases(tree, _Scope()))


class _Module:
    def __init__(self, path: str, tree: ast.Module) -> None:
        self.path = path
        self.helpers: set[str] = set()
        self.bases: set[str] = set()
        self.skip_aliases: set[str] = set()
        for node in own_nodes(tree):
            if isinstance(node, ast.ClassDef):
                self.bases.update(map(last_name, node.bases))
            elif isinstance(node, Function) and any(checks_in(node.body, ())):
                self.helpers.add(node.name)
            for target, value in assignments(node):
                if _SKIP.fullmatch(last_name(value)):
                    self.skip_aliases.add(last_name(target))

    def cases(self, owner: ast.Module | ast.ClassDef, outer: _Scope) -> Iterator[Case]:
        members = list(_members(owner.body))
        loose = [node for node in owner.body if not isinstance(node, Function | ast.ClassDef)]
        scope = self._scope(owner, outer, loose)
        yield self._case(Case(self.path, scope.name or self.path, 1), loose, [])
        # A name that is bound again, or deleted, no longer leads to its test.
        last_bound = {member.name: member.lineno for member in members}
        for name, line in _rebound(loose):
            last_bound[name] = max(line, last_bound.get(name, 0))
        for member in members:
            visible = scope.collected and last_bound[member.name] == member.lineno
            if isinstance(member, ast.ClassDef):
                collected = visible and self._is_collected(member)
                inner = _Scope(member.name, collected, scope.skips, scope.stand_ins)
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
            if not any(last_name(t) in unapplied or _is_table(v) for t, v in assignments(node))
        ]
        applied += getattr(owner, "decorator_list", [])
        applied += [m for m in owner.body if isinstance(m, Function) and _SET_UP.fullmatch(m.name)]
        disowned = any(words(node) == ("__test__", "false") for node in loose)
        defined = _stand_ins(owner.body if isinstance(owner, ast.Module) else applied, deep=False)
        return _Scope(
            outer.name,
            outer.collected and not disowned,
            outer.skips | self._skips(applied),
            outer.stand_ins | defined,
        )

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
        self._case(case, function.body, decorators)
        case.skips = scope.skips | self._skips([*decorators, *function.body])
        case.stand_ins = scope.stand_ins | _stand_ins([*decorators, *function.body], deep=True)
        last_check = max((check.line for check in case.checks), default=0)
        for node in own_nodes(function):
            if isinstance(node, ast.Return | ast.Continue) and node.lineno < last_check:
                case.skips.setdefault("an early return", node.lineno)
        return case

    def _case(self, case: Case, body: Sequence[ast.stmt], decorators: list[ast.expr]) -> Case:
        case.words = list(words(*decorators, *body))
        case.checks = list(checks_in(body, self.helpers))
        checked = {word for check in case.checks for word in check.words}
        for statement in [*decorators, *body]:
            for node in walk(statement):
                case.data += _data(node, checked)
                for target, value in assignments(node):
                    if isinstance(target, ast.Name):
                        case.bindings[target.id] = words(value)
        return case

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


def _stand_ins(nodes: Sequence[ast.AST], deep: bool) -> dict[str, int]:
    found = {}
    for root in nodes:
        for node in walk(root) if deep or _SET_UP.fullmatch(getattr(root, "name", "")) else [root]:
            if isinstance(node, Function | ast.ClassDef):
                found[node.name] = node.lineno
            elif isinstance(node, ast.Call) and re.search(
                r"patch(\.object)?$|setattr$", dotted(node)
            ):
                for name in [text for argument in node.args[:2] for text in strings(argument)][:1]:
                    found[name.rpartition(".")[2]] = node.lineno
            for target, value in assignments(node):
                if isinstance(value, ast.Lambda) or last_name(value).endswith("Mock"):
                    found[last_name(target)] = target.lineno
    return found


def _is_table(node: ast.AST) -> bool:
    return isinstance(node, ast.List | ast.Tuple) and any(
        isinstance(row, ast.Tuple | ast.List | ast.Dict) or last_name(row) == "param"
        for row in node.elts[:1]
    )


def _data(node: ast.AST, checked: set[str]) -> Iterator[Datum]:
    match node:
        case ast.Call(args=[_, table, *_]) if last_name(node) == "parametrize":
            yield from _rows(table)
        case ast.Call(keywords=keywords) if last_name(node) == "fixture":
            yield from (row for k in keywords if k.arg == "params" for row in _rows(k.value))
        case ast.For(iter=table):
            yield from _rows(table)
    for target, value in assignments(node):
        name = last_name(target)
        if _is_table(value):
            yield from _rows(value)
        elif (name in checked or "expect" in name.lower()) and (values := value_of(value, {})):
            yield Datum(value.lineno, values, is_row=False)


def _rows(table: ast.expr) -> Iterator[Datum]:
    for row in getattr(table, "elts", []):
        cells = row.args if isinstance(row, ast.Call) and last_name(row) == "param" else [row]
        if values := literals(words(*cells)):
            yield Datum(row.lineno, values, is_row=True)
