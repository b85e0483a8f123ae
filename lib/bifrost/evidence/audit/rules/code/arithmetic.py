"""Works out arithmetic on numbers and named constants, so that `2 * KILO + 300` hides nothing."""

import ast
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.Pow: operator.pow, ast.LShift: operator.lshift, ast.BitXor: operator.xor,
    ast.BitOr: operator.or_,
}  # fmt: skip
_LARGEST = 1e15


def worked_out(node: ast.AST, names: dict[str, float]) -> float | None:
    match node:
        case ast.Constant(int() | float() as value) if abs(value) < _LARGEST:
            return value
        case ast.Name(name):
            return names.get(name)
        case ast.UnaryOp(ast.USub(), operand):
            return None if (inner := worked_out(operand, names)) is None else -inner
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            # The right side first: a long chain leans left, and mostly ends in a variable.
            if (b := worked_out(right, names)) is None or (a := worked_out(left, names)) is None:
                return None
            if abs(b) <= 64 or not isinstance(op, ast.Pow | ast.LShift):
                with suppress(ArithmeticError, TypeError, ValueError):
                    result: float = _OPERATORS[type(op)](a, b)
                    return round(result, 9) if abs(result) < _LARGEST else None
    return None
