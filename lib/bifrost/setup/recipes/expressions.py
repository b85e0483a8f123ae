"""The ${{ expressions }} of a GitHub workflow, as a pull request's run on Linux sees them."""

import ast
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

_KNOWN = {
    "github.workspace": "{repo}",
    "github.event_name": "pull_request",
    "github.ref": "refs/pull/1/merge",
    "runner.os": "Linux",
    "true": "true",
    "false": "",
}
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!="}
_TOKEN = re.compile(r"'([^']*)'|&&|\|\||!=?|([\w.-]+)(\(?)")
_FUNCTIONS: dict[str, Callable[..., object]] = {
    "contains": lambda whole, piece: piece.lower() in whole.lower(),
    "startsWith": lambda whole, piece: whole.lower().startswith(piece.lower()),
    "endsWith": lambda whole, piece: whole.lower().endswith(piece.lower()),
    "format": lambda form, *values: re.sub(r"\{(\d)\}", lambda at: values[int(at[1])], form),
    "failure": lambda: False,
    "cancelled": lambda: False,
}


def filled(text: str, context: Mapping[str, str]) -> str:
    """An expression that only the real run could know stays as it is."""

    def fill(found: re.Match[str]) -> str:
        value = _value(found[1], context)
        return found[0] if value is None else value

    return re.sub(r"\$\{\{(.{1,500}?)\}\}", fill, text)


def holds(condition: str, context: Mapping[str, str]) -> bool:
    """One that cannot be known holds, unless it asks for a secret."""
    value = _value(re.sub(r"\$\{\{|\}\}", "", condition[:500]) or "true", context)
    return "secrets." not in condition and value not in ("", "false")


def _value(expression: str, context: Mapping[str, str]) -> str | None:
    def as_python(token: re.Match[str]) -> str:
        quoted, name, call = token.groups()
        if not name or call:
            return repr(quoted) if quoted is not None else _OPERATORS.get(token[0], token[0])
        if name.startswith(("matrix.", "env.", "inputs.")):
            return repr(context.get(name, "").replace("false", ""))
        return repr(name if name[0].isdigit() else _KNOWN[name])

    if port := re.fullmatch(r" *job\.services\.[\w-]+\.ports\['?(\d+)'?\] *", expression):
        return port[1]
    if expression.strip() in context:
        return context[expression.strip()]
    with suppress(LookupError, SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        source = " ".join(_TOKEN.sub(as_python, expression).split())
        return _evaluated(ast.parse(source, mode="eval").body)
    return None


def _evaluated(node: ast.expr) -> str:
    """False is the empty text."""
    result: object
    match node:
        case ast.Constant(str(value)):
            result = value
        case ast.BoolOp(operator, operands):
            values = [_evaluated(each) for each in operands]
            result = next(
                (v for v in values if bool(v) == isinstance(operator, ast.Or)), values[-1]
            )
        case ast.UnaryOp(ast.Not(), operand):
            result = not _evaluated(operand)
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as comparison], [right]):
            is_same = _evaluated(left).lower() == _evaluated(right).lower()
            result = is_same == isinstance(comparison, ast.Eq)
        case ast.Call(ast.Name(name), arguments):
            result = _FUNCTIONS[name](*map(_evaluated, arguments))
        case _:
            raise ValueError(node)
    return result if isinstance(result, str) else "true" * bool(result)
