"""Gives one spelling to code that can be written in several ways."""

import ast
from contextlib import suppress
from string import Formatter
from typing import Any

from bifrost.evidence.audit.rules.code.syntax import last_name

_FOLDABLE = (ast.Call, ast.UnaryOp, ast.BinOp, ast.Subscript, ast.JoinedStr)
_GLOBALS = {"process", "globalThis", "global"}
_CONVERTING = {"into", "to_string", "to_owned"}


def folded(node: ast.AST) -> ast.AST:
    """Works out `-1` and `"py" + "test"`. The node's parts are folded already."""
    if not isinstance(node, _FOLDABLE):
        return node
    with suppress(ValueError):
        if (value := _worked_out(node)) is not None:
            return ast.copy_location(ast.Constant(value), node)
        if plainer := _respelt(node):
            return ast.fix_missing_locations(ast.copy_location(plainer, node))
    return node


def _worked_out(node: ast.AST) -> str | float | None:
    match node:
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return -value
        case ast.BinOp(ast.Constant(str(left)), ast.Add(), ast.Constant(str(right))):
            return left + right
        case ast.Call(
            ast.Attribute(ast.Constant(str(glue)), "join"), [ast.List(parts) | ast.Tuple(parts)]
        ) | ast.Call(ast.Attribute(ast.List(parts), "join"), [ast.Constant(str(glue))]):
            texts = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
            return glue.join(texts) if len(texts) == len(parts) and len(glue) < 9 else None
    return None


def _respelt(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.JoinedStr(parts):
            parts.sort(key=lambda part: not isinstance(part, ast.Constant))
        case ast.Subscript(owner, ast.Constant(str(name))) if last_name(owner) in _GLOBALS:
            return ast.Attribute(owner, name, ast.Load())
        case ast.Call(ast.Attribute(ast.Constant() as text, how), []) if how in _CONVERTING:
            return text
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]):
            return ast.Attribute(owner, name, ast.Load())
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), arguments, keywords):
            texts = [ast.Constant(text) for text, *_ in Formatter().parse(template) if text]
            return ast.JoinedStr([*texts, *arguments, *(keyword.value for keyword in keywords)])
    return None


def fold(nodes: list[Any]) -> list[Any]:
    """Fold Python, and drop its docstrings."""
    for at, node in enumerate(nodes):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            nodes[at] = ast.copy_location(ast.Pass(), node)
        elif isinstance(node, ast.AST) and not isinstance(node, ast.Name | ast.Constant):
            for name, part in ast.iter_fields(node):
                if isinstance(part, list):
                    fold(part)
                elif isinstance(part, ast.AST) and part._fields:
                    setattr(node, name, fold([part])[0])
            nodes[at] = folded(node)
    return nodes
