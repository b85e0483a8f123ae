"""Where product code singles out a literal, or gives one."""

import ast
from collections.abc import Iterator, Sequence

from bifrost.evidence.audit.rules.code.syntax import (
    Constants,
    Function,
    assignments,
    children,
    constants_of,
    last_name,
    names_in,
    own_nodes,
    parameters,
    value_of,
    walk,
    words,
)
from bifrost.evidence.audit.rules.model import Choice
from bifrost.evidence.audit.rules.words import Words, literals

_ORDERING = ast.Lt | ast.LtE | ast.Gt | ast.GtE
_MATCHING = {"startswith", "endswith", "isclose", "eq", "array_equal", "match", "fullmatch"}
_MATCHING |= {"includes", "startsWith", "endsWith", "has", "test", "is", "indexOf", "equals"}
_MATCHING |= {"isDeepStrictEqual", "DeepEqual", "Equal", "EqualFold", "Contains", "contains"}
_MATCHING |= {"HasPrefix", "HasSuffix", "starts_with", "ends_with", "matches!", "equalsIgnoreCase"}
_STORING = {"replace", "setdefault", "set", "insert", "replaceAll", "put", "of"}


def read_choices(tree: ast.Module) -> Iterator[Choice]:
    constants = constants_of(tree)
    for scope in walk(tree):
        if isinstance(scope, ast.Module) or (isinstance(scope, Function) and scope.name):
            yield from _Chooser(getattr(scope, "name", ""), constants).read(scope)


class _Chooser:
    def __init__(self, function: str, constants: Constants) -> None:
        self.function = function
        self.constants = constants
        self.outer: dict[ast.AST, Words] = {}  # What the enclosing `if` has pinned already.
        self.read_already: set[ast.AST] = set()

    def read(self, scope: ast.Module | Function) -> Iterator[Choice]:
        if isinstance(scope, Function) and (outcome := self._given(scope.body)):
            taken = set(parameters(scope)) - {"self", "cls"}
            if not taken & names_in(*scope.body):
                yield Choice(self.function, scope.lineno, (), outcome, is_whole_body=True)
        for node in own_nodes(scope):
            if node in self.read_already:
                self.read_already.update(children(node))
            else:
                yield from self._branches(node)
            yield from self._entries(node)

    def _branches(self, node: ast.AST) -> Iterator[Choice]:
        match node:
            case ast.If(test, body, orelse):
                own, outcome = (
                    self._pinned(test),
                    self._given(orelse if _is_negative(test) else body),
                )
                trigger = self.outer.get(node, ()) + own if own or outcome else ()
                self.outer.update(dict.fromkeys(body, trigger[:100]))
                bounds = _bounds(test)
                yield Choice(self.function, node.lineno, trigger, outcome, bounds=bounds)
                self.read_already.update([test, *body[-1:]] if outcome else [test])
            case ast.IfExp(test, body, orelse):
                outcome = self._value(orelse if _is_negative(test) else body)
                trigger = self._pinned(test)
                bounds = _bounds(test)
                yield Choice(self.function, node.lineno, trigger, outcome, bounds=bounds)
                self.read_already.add(test)
            case ast.BoolOp(ast.And(), [*tests, last]) if self._value(last):
                yield Choice(self.function, node.lineno, self._pinned(*tests), self._value(last))
            case ast.BoolOp() | ast.Compare():
                trigger = self._pinned(node)
                excepts = trigger and any(map(_is_negative, getattr(node, "values", [])))
                yield Choice(self.function, node.lineno, trigger, ("false",) if excepts else ())
                self.read_already.add(node)
            case ast.match_case(pattern, guard, body):
                trigger = literals(words(pattern)) + (self._pinned(guard) if guard else ())
                yield Choice(self.function, pattern.lineno, trigger, self._given(body))
            case ast.Return(ast.expr() as value) if self._value(value):
                yield Choice(self.function, node.lineno, (), self._value(value))

    def _entries(self, node: ast.AST) -> Iterator[Choice]:
        pairs: list[tuple[Sequence[ast.expr], ast.expr]] = []
        match node:
            case ast.Dict(keys, values):
                pairs = [([key], value) for key, value in zip(keys, values, strict=True) if key]
            case ast.List(rows) | ast.Tuple(rows):
                cells = [row.elts for row in rows if isinstance(row, ast.Tuple | ast.List)]
                pairs = [(row[:-1], row[-1]) for row in cells if len(row) > 1]
            case ast.Call(args=[old, new]) if last_name(node) in _STORING:
                pairs = [([old], new)]
            case ast.Assign([ast.Subscript(ast.Name(), key)], value):
                pairs = [([key], value)]
        for inputs, result in pairs:
            trigger = tuple(word for part in inputs for word in self._value(part))
            yield Choice(self.function, result.lineno, trigger, self._value(result), id(node))

    def _pinned(self, *tests: ast.expr) -> Words:
        operands: list[ast.expr] = []
        for node in (node for test in tests for node in walk(test)):
            match node:
                case ast.Compare(ast.BinOp(op=ast.Mod()) | ast.Call(ast.Name("typeof"))):
                    pass  # A remainder or a type picks a class of inputs.
                case ast.Compare(left, [op], [right]) if not isinstance(op, _ORDERING):
                    operands += (left, right)
                case ast.Call(method, arguments) if last_name(node) in _MATCHING:
                    operands += (*arguments, getattr(method, "value", method))
        return tuple(word for operand in operands for word in self._value(operand))

    def _given(self, block: Sequence[ast.stmt]) -> Words:
        """The literal that a block returns, prints or assigns."""
        for statement in reversed(block):
            match statement:
                case ast.Return(ast.expr() as value) | ast.Expr(ast.Call(args=[value])):
                    return self._value(value)
            for _, value in assignments(statement):
                return self._value(value)
        return ()

    def _value(self, node: ast.expr) -> Words:
        return value_of(node, self.constants) or ()


def _is_negative(test: ast.expr) -> bool:
    return isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotEq | ast.NotIn)


def _bounds(test: ast.expr) -> Words:
    """The literals of a condition that is one inequality or remainder."""
    single = isinstance(test, ast.Compare) and len(test.ops) == 1
    general = single and (isinstance(children(test)[1], _ORDERING) or "<Mod>" in words(test))
    return literals(words(test)) if general else ()
