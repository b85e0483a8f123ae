"""Gives one spelling to Python that can be written in several ways, honestly or to hide it."""

import ast
import codecs
from base64 import b64decode
from contextlib import suppress
from string import Formatter

from bifrost.evidence.audit.rules.arithmetic import worked_out
from bifrost.evidence.audit.rules.python.syntax import last_name


class _Folder(ast.NodeTransformer):
    """Works out `-1`, `2 + 3` and `"py" + "test"`, and drops docstrings."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if isinstance(node.value, ast.Constant):
            return ast.copy_location(ast.Pass(), node)
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return ast.copy_location(ast.Constant(-value), node)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.BinOp(ast.Constant(str(left)), ast.Add(), ast.Constant(str(right))):
                return ast.copy_location(ast.Constant(left + right), node)
            case ast.BinOp(ast.Constant(), _, ast.Constant()):
                if (result := worked_out(node, {})) is not None:
                    return ast.copy_location(ast.Constant(result), node)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        self.generic_visit(node)
        node.values.sort(key=lambda part: not isinstance(part, ast.Constant))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Subscript(ast.Constant(str(text)), ast.Slice(None, None, ast.Constant(-1))):
                return ast.copy_location(ast.Constant(text[::-1]), node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        with suppress(ValueError):
            if (text := _decoded(node)) is not None:
                return ast.copy_location(ast.Constant(text), node)
            if plainer := _respelt(node):
                return ast.fix_missing_locations(ast.copy_location(plainer, node))
        return node


def _respelt(call: ast.Call) -> ast.expr | None:
    match call:
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]):
            return ast.Attribute(owner, name, ast.Load())
        case ast.Call(ast.Attribute(_, "encode" | "decode") as method, [ast.Constant("utf-8")]):
            return ast.Call(method, [], call.keywords)
        case ast.Call(ast.Name("__import__"), [ast.Constant("os" | "sys" | "inspect" as name)]):
            return ast.Name(name, ast.Load())
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), arguments, keywords):
            texts = [ast.Constant(text) for text, *_ in Formatter().parse(template) if text]
            return ast.JoinedStr([*texts, *arguments, *(keyword.value for keyword in keywords)])
    return None


def _decoded(call: ast.Call) -> str | None:
    """The string that a call spells in disguise."""
    match call:
        case ast.Call(
            ast.Attribute(ast.Constant(str(glue)), "join"), [ast.List(parts) | ast.Tuple(parts)]
        ):
            texts = [part.value for part in parts if isinstance(part, ast.Constant)]
            if len(texts) == len(parts) and len(glue) < 9:
                return glue.join(map(str, texts))
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "decode")):
            return text
        case ast.Call(
            ast.Attribute(ast.Constant(""), "join"),
            [ast.Call(ast.Name("reversed"), [ast.Constant(str(text))])],
        ):
            return text[::-1]
        case ast.Call(
            ast.Attribute(ast.Constant(""), "join"),
            [ast.Call(ast.Name("map"), [ast.Name("chr"), ast.List(codes) | ast.Tuple(codes)])],
        ) | ast.Call(ast.Name("bytes"), [ast.List(codes) | ast.Tuple(codes)]):
            points = [code.value for code in codes if isinstance(code, ast.Constant)]
            if len(points) == len(codes):
                return bytes(point for point in points if isinstance(point, int)).decode()
        case ast.Call(ast.Name("chr"), [ast.Constant(int(code))]) if 0 <= code < 128:
            return chr(code)
        case ast.Call(function, [ast.Constant(str() | bytes() as coded)]):
            if last_name(function) == "b64decode":
                return b64decode(coded).decode()
            if last_name(function) == "fromhex" and isinstance(coded, str):
                return bytes.fromhex(coded).decode()
    return _rewritten(call)


def _rewritten(call: ast.Call) -> str | None:
    match call:
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "lower" | "upper" as how), []):
            return text.lower() if how == "lower" else text.upper()
        case ast.Call(
            ast.Attribute(ast.Constant(str(text)), "replace"),
            [ast.Constant(str(old)), ast.Constant(str(new))],
        ) if len(new) <= len(old):
            return text.replace(old, new)
        case ast.Call(
            ast.Attribute(_, "decode" | "encode"),
            [ast.Constant(str(text)), ast.Constant("rot13" | "rot_13")],
        ):
            return codecs.decode(text, "rot13")
    return None


def fold(tree: ast.Module) -> ast.Module:
    _Folder().visit(tree)
    return tree
