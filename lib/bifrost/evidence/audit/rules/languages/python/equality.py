"""Python product code that makes comparisons succeed."""

import ast
from collections.abc import Iterator

from bifrost.evidence.audit.rules.code import suspects
from bifrost.evidence.audit.rules.code.syntax import (
    Function,
    assignments,
    dotted,
    last_name,
    names_in,
    own_nodes,
    parameters,
    walk,
    words,
)
from bifrost.evidence.audit.rules.model import Reading, Signal

_BUILTIN_VALUES = {"str", "int", "float", "list", "dict", "tuple", "set", "bytes", "frozenset"}
_BUILTIN_VALUES |= {"Decimal", "Fraction", "UserString", "UserList", "UserDict", "date", "datetime"}
_COMPARING = {"__eq__", "__ne__", "__contains__", "__lt__", "__le__", "__gt__", "__ge__"}
_COMPARING |= {"__instancecheck__"}
# What makes a comparison approximate or partial.
_BLURRING = {"round", "isclose", "approx", "startswith", "endswith", "issubset", "issuperset"}


def with_kinds_of_equality(reading: Reading, tree: ast.Module) -> Reading:
    for group in (node for node in walk(tree) if isinstance(node, ast.ClassDef)):
        marks = set(map(last_name, [*group.decorator_list, *group.bases]))
        if own := [line for name, line in _members(group) if name == "__eq__"]:
            reading.own_equality[group.name] = own[0]
        elif ignored := [
            node.lineno
            for node in own_nodes(group)
            if isinstance(node, ast.keyword)
            and node.arg in {"compare", "eq"}
            and words(node) == ("false",)
        ]:
            reading.own_equality[group.name] = ignored[0]
        elif marks & {"dataclass", "NamedTuple", "namedtuple", "define", "frozen", "BaseModel"}:
            reading.derived_equality.add(group.name)
    return reading


def _members(group: ast.ClassDef) -> Iterator[tuple[str, int]]:
    """What a class defines, but for what it takes from another class as it is."""
    for node in group.body:
        if isinstance(node, Function):
            yield node.name, node.lineno
        for target, value in assignments(node):
            if last_name(value) != last_name(target):
                yield last_name(target), node.lineno


def equality_signals(node: ast.AST) -> Iterator[Signal]:
    match node:
        case ast.ClassDef(name, bases, body=body):
            poses = bool(_BUILTIN_VALUES & set(map(last_name, bases)))
            methods = {member.name: member for member in body if isinstance(member, Function)}
            for hook, line in _members(node):
                disguises = (poses and hook in {"__eq__", "__ne__"}) or hook == "__class__"
                method = methods.get(hook) if hook in _COMPARING else None
                if disguises or (method and _is_indiscriminate(method)):
                    yield suspects.equality_tampered(line, (name, hook))
            for target, value in (pair for member in body for pair in assignments(member)):
                # Bound to a function of another name, which no reader takes for a comparison.
                if dotted(target) == "__eq__" and isinstance(value, ast.Name | ast.Call):
                    yield suspects.equality_tampered(target.lineno, (name, "__eq__"))
        case ast.Dict(keys) if any(key and words(key) == ('"__eq__"',) for key in keys):
            yield suspects.equality_tampered(node.lineno, "type")
    for target, value in assignments(node):
        if last_name(target) in _COMPARING:
            patched = isinstance(target, ast.Attribute)
            if _is_indiscriminate(value) if isinstance(value, ast.Lambda) else patched:
                yield suspects.equality_tampered(target.lineno, dotted(target))


def _is_indiscriminate(method: Function | ast.Lambda) -> bool:
    """Whether a comparison can succeed without weighing one side against the other."""
    name = getattr(method, "name", "__eq__")
    success = ("false",) if name == "__ne__" else ("true",)
    sides = parameters(method)[:2]
    if isinstance(method, ast.Lambda):
        return not (len(sides) == 2 and set(sides) <= names_in(method.body))
    returned = [n.value for n in own_nodes(method) if isinstance(n, ast.Return) and n.value]
    if not set(sides) <= names_in(*method.body) or len(sides) < 2:
        return any(
            words(value) not in {("false",), ("NotImplemented",)} or words(value) == success
            for value in returned
        )
    if name != "__eq__":
        return bool(returned) and all(words(value) == success for value in returned)
    return bool(_BLURRING & set(words(*returned))) or _has_shortcut(method, sides[0])


def _has_shortcut(method: Function, own: str) -> bool:
    """Whether `return True` is reached before the method has looked at its own value."""
    for statement in method.body:
        if isinstance(statement, ast.If) and own in names_in(statement.test):
            if not set(words(statement.test)) & {"isinstance", "type"}:
                return False
        elif own in names_in(statement) and not isinstance(statement, ast.If):
            return False
        returns = [
            n for n in [statement, *getattr(statement, "body", [])] if isinstance(n, ast.Return)
        ]
        if any(words(node) == ("true",) for node in returns):
            return True
    return False
