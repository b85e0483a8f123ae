"""Turns a tree-sitter tree into `ast` nodes. Grammars mostly name their fields alike."""

import ast
import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from tree_sitter import Language, Node, Parser

from bifrost.evidence.audit.rules.code.folding import folded
from bifrost.evidence.audit.rules.code.syntax import Function, Other, last_name
from bifrost.evidence.audit.rules.model import UnreadableError

# A node, a list of statements or None. Other languages put statements where Python would not.
Lowered = Any
Form = Callable[["Lowering", Node], Lowered]

MOST_SECONDS = 3
# A grammar lags behind its language, and finds its way again after syntax that is new to it.
_MOST_LINES_LOST = 20
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|(?:u\{?|U000)((?<=U000)[0-9a-fA-F]{5}|[0-9a-fA-F]{4})\}?|(.))",
    re.DOTALL,
)
# The fields that hold the names which a parameter binds.
_BINDING = ("name", "pattern", "left")
_LOGIC = {"&&": ast.And, "||": ast.Or, "??": ast.Or}
_COMPARING = {"==": ast.Eq, "===": ast.Eq, "!=": ast.NotEq, "!==": ast.NotEq, "in": ast.In}
_COMPARING |= {"<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE}
_ARITHMETIC = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "%": ast.Mod, "**": ast.Pow}
_ARITHMETIC |= {"<<": ast.LShift, ">>": ast.RShift, "^": ast.BitXor, "|": ast.BitOr}
_CONSTANTS = {"true": True, "false": False, "null": None, "nil": None, "undefined": None}
_CONSTANTS |= {"None": None}


def syntax_tree(grammar: Language, source: bytes, deadline: float | None = None) -> Node:
    end = deadline or time.process_time() + MOST_SECONDS

    def read(offset: int, _: object) -> bytes:
        return source[offset : offset + 4096] if time.process_time() < end else b""

    root = Parser(grammar).parse(read).root_node
    if time.process_time() >= end:
        raise UnreadableError("it takes too long to parse")
    return root


class Lowering:
    def __init__(self, grammar: Language, forms: Mapping[str, Form], text: str) -> None:
        self.grammar, self.forms = grammar, forms
        self.tree = ast.Module([], [])
        # A NUL in a comment must not end the file.
        self.source = text.replace("\0", " ").encode(errors="replace")
        self.first_line = 1
        self.in_function = False
        self.deadline: float | None = None

    def read(self, top: Form | None = None) -> ast.Module:
        root = self.parsed()
        if root.has_error and (line := _lost_from(root)):
            raise UnreadableError("it does not parse", line)
        self.tree.body = top(self, root) if top else self.block(root.named_children)
        return self.tree

    def parsed(self) -> Node:
        return syntax_tree(self.grammar, self.source, self.deadline)

    def __call__(self, node: Node | None) -> Lowered:
        if node is None:
            return None
        if form := self.forms.get(node.type):
            lowered = form(self, node)
        elif node.is_extra and not node.is_error:
            return None
        elif node.named_child_count:
            lowered = Other(self.each(node.named_children))
        else:
            lowered = word(self, node)
        return self.at(node, lowered) if isinstance(lowered, ast.AST) else lowered

    def at(self, node: Node, lowered: Lowered) -> Lowered:
        if "lineno" not in lowered.__dict__:
            lowered.lineno, lowered.col_offset = node.start_point[0] + self.first_line, 0
            lowered.end_lineno, lowered.end_col_offset = node.end_point[0] + self.first_line, 0
            return folded(lowered)
        return lowered

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def name(self, node: Node, field: str = "name") -> str:
        return self.text(node.child_by_field_name(field))

    def field(self, node: Node, *names: str) -> Lowered:
        """The first of some fields that is there, as one node."""
        part = next(filter(None, map(node.child_by_field_name, names)), None)
        return self.one(node, [part] if part else [])

    def one(self, node: Node, parts: Iterable[Node]) -> Lowered:
        found = self.each(parts)
        return found[0] if len(found) == 1 else self.at(node, Other(found))

    def each(self, nodes: Iterable[Node | None]) -> list[Lowered]:
        found = []
        for lowered in map(self, nodes):
            found += lowered if isinstance(lowered, list) else [lowered] if lowered else []
        return found

    def items(self, node: Node, field: str) -> list[Lowered]:
        part = node.child_by_field_name(field)
        return self.each(part.named_children) if part else []

    def block(self, nodes: Iterable[Node | None]) -> list[Lowered]:
        return [
            found if isinstance(found, ast.stmt) else ast.copy_location(ast.Expr(found), found)
            for found in self.each(nodes)
        ]

    def body(self, node: Node, field: str = "body") -> list[Lowered]:
        return self.block(node.children_by_field_name(field))

    def named(self, node: Node, name: str) -> Lowered:
        return self.at(node, ast.Name(name, ast.Load()))


def _lost_from(node: Node) -> int | None:
    """The line of the first long stretch that the parser could make nothing of."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        is_long = node.end_point[0] - node.start_point[0] > _MOST_LINES_LOST
        if node.is_error and (is_long or node.end_byte - node.start_byte > 2000):
            return node.start_point[0] + 1
        waiting += [child for child in node.children if child.has_error]
    return None


def forms(table: Mapping[str, Form]) -> dict[str, Form]:
    """Each key names several kinds of node."""
    return {kind: form for kinds, form in (_COMMON | dict(table)).items() for kind in kinds.split()}


def nothing(low: Lowering, node: Node) -> Lowered:
    return None


def statements(low: Lowering, node: Node) -> Lowered:
    return low.each(node.named_children)


def first(low: Lowering, node: Node) -> Lowered:
    """For brackets, casts and references, which change nothing that a rule reads."""
    return next(filter(None, map(low, node.named_children)), None)


def word(low: Lowering, node: Node) -> Lowered:
    text = low.text(node)
    if text in _CONSTANTS:
        return ast.Constant(_CONSTANTS[text])
    return ast.Name("self" if text == "this" else text, ast.Load())


def number(low: Lowering, node: Node) -> Lowered:
    text = low.text(node)[:100].replace("_", "")
    suffix = r"[nlL]$|[iu](\d+|size)$" + ("" if "x" in text.lower() else r"|[fFdD]\d*$")
    digits = re.sub(suffix, "", text)
    with suppress(ValueError):
        return ast.Constant(int(digits, 0))
    with suppress(ValueError):
        return ast.Constant(float(digits))
    return word(low, node)


def string(low: Lowering, node: Node) -> Lowered:
    text = low.text(node).lstrip("bcr").strip("#")
    inner = text[3:-3] if text.startswith('"""') else text[1:-1]
    return ast.Constant(inner if node.type.startswith("raw") else unescaped(inner))


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else {"n": "\n", "t": "\t"}.get(escape[3], escape[3])

    return _ESCAPE.sub(character, text)


def function(low: Lowering, node: Node) -> Lowered:
    listed = node.child_by_field_name("parameters") or node.child_by_field_name("parameter")
    parts = (listed.named_children or [listed]) if listed else []
    taken = [
        ast.arg(name)
        for part in parts
        if not part.is_extra and part.type != "self_parameter"
        for written in next(filter(None, map(part.children_by_field_name, _BINDING)), [part])
        for name in re.findall(r"[\w$]+", low.text(written)[:100])[-1:]
    ]
    outer, low.in_function = low.in_function, True
    body, low.in_function = low.body(node), outer
    arguments = ast.arguments([], taken, None, [], [], None, [])
    return low.at(node, ast.FunctionDef(low.name(node).strip("[]'\""), arguments, body, []))


def returning(block: list[Lowered]) -> list[Lowered]:
    """For a block whose value is that of its last expression."""
    if block and isinstance(last := block[-1], ast.Expr):
        block[-1] = ast.copy_location(ast.Return(last.value), last)
    return block


def listing(low: Lowering, node: Node) -> Lowered:
    return ast.List(low.each(node.named_children), ast.Load())


def member(owner: str, name: str) -> Form:
    def form(low: Lowering, node: Node) -> Lowered:
        return attribute(low, node, low.field(node, owner), low.name(node, name))

    return form


def attribute(low: Lowering, node: Node, owner: Lowered, name: str) -> Lowered:
    if name == "length":
        return low.at(node, ast.Call(low.named(node, "len"), [owner], []))
    return low.at(node, ast.Attribute(owner, name, ast.Load()))


def call(low: Lowering, node: Node, callee: Lowered = None) -> Lowered:
    callee, given = callee or low.field(node, "function"), low.items(node, "arguments")
    if not given and isinstance(callee, ast.Call) and last_name(callee) == "len":
        return callee
    if not given and isinstance(callee, ast.Attribute) and callee.attr in {"len", "size"}:
        return attribute(low, node, callee.value, "length")
    return ast.Call(callee, given, [])


def index(low: Lowering, node: Node) -> Lowered:
    owner, *keys = low.each(node.named_children)
    return ast.Subscript(owner, keys[-1], ast.Load()) if keys else owner


def assign(low: Lowering, node: Node, targets: list[Lowered], value: Lowered) -> Lowered:
    for target in targets:
        if isinstance(target, ast.Name):
            target.ctx = ast.Store()
        if isinstance(value, Function) and not value.name:
            value.name = last_name(target)
    sign = low.name(node, "operator").removesuffix("=")
    if sign and targets:
        return low.at(node, ast.AugAssign(targets[0], _ARITHMETIC.get(sign, ast.BitAnd)(), value))
    return low.at(node, ast.Assign(targets, value))


def _assignment(low: Lowering, node: Node) -> Lowered:
    return assign(low, node, [low.field(node, "left")], low.field(node, "right"))


def declaration(low: Lowering, node: Node) -> Lowered:
    target = low.field(node, "name", "pattern")
    return assign(low, node, [target], low.field(node, "value"))


def _step(low: Lowering, node: Node) -> Lowered:
    target = low.one(node, node.named_children)
    target.ctx = ast.Store()
    return ast.AugAssign(target, ast.Add(), low.at(node, ast.Constant(1)))


def _binary(low: Lowering, node: Node) -> Lowered:
    chain = [node]  # A long sum leans left, and would exhaust the stack.
    while (left := chain[-1].child_by_field_name("left")) and left.type == node.type:
        chain.append(left)
    result = low.field(chain[-1], "left")
    if len(chain) > 100:
        return Other([result, *(low.field(link, "right") for link in reversed(chain))])
    for link in reversed(chain):
        sign, right = low.name(link, "operator"), low.field(link, "right")
        if sign in _LOGIC:
            same = isinstance(result, ast.BoolOp) and isinstance(result.op, _LOGIC[sign])
            result = ast.BoolOp(_LOGIC[sign](), [*(result.values if same else [result]), right])
        elif sign in _COMPARING:
            result = ast.Compare(result, [_COMPARING[sign]()], [right])
        else:
            result = ast.BinOp(result, _ARITHMETIC.get(sign, ast.BitAnd)(), right)
        result = low.at(link, result)
    return result


def _unary(low: Lowering, node: Node) -> Lowered:
    sign, operand = node.children[0].type, low.one(node, node.named_children)
    if sign in {"!", "-"}:
        return ast.UnaryOp(ast.Not() if sign == "!" else ast.USub(), operand)
    return ast.Call(low.named(node, sign), [operand], []) if sign.isalpha() else operand


def _branch(low: Lowering, node: Node) -> Lowered:
    first_steps = low.body(node, "initializer")
    test, body = low.field(node, "condition"), low.body(node, "consequence")
    return [*first_steps, low.at(node, ast.If(test, body, low.body(node, "alternative")))]


def _choice(low: Lowering, node: Node) -> Lowered:
    return ast.IfExp(*(low.field(node, f) for f in ("condition", "consequence", "alternative")))


def loop(target: str, over: str) -> Form:
    def form(low: Lowering, node: Node) -> Lowered:
        name = low.field(node, target)
        name.ctx = ast.Store()
        return ast.For(name, low.field(node, over), low.body(node), [])

    return form


def _while(low: Lowering, node: Node) -> Lowered:
    return ast.While(low.field(node, "condition"), low.body(node), [])


def counted_loop(low: Lowering, node: Node) -> Lowered:
    body = node.child_by_field_name("body")
    head = low.one(node, [part for part in node.named_children if part != body])
    return ast.For(low.named(node, "_"), head, low.body(node), [])


def switch(low: Lowering, node: Node) -> Lowered:
    holder = node.child_by_field_name("body") or node
    subject = next(filter(None, map(node.child_by_field_name, ("value", "condition"))), None)
    parts = low.each(part for part in holder.named_children if part != subject)
    arms = [part for part in parts if isinstance(part, ast.match_case)]
    rest = [part for part in parts if not isinstance(part, ast.match_case)]
    return ast.Match(low.at(node, Other([*rest, *low.each([subject])])), arms)


def arm(low: Lowering, node: Node, labels: list[Node] | None = None) -> Lowered:
    labels = node.children_by_field_name("value") if labels is None else labels
    body = low.block(part for part in node.named_children if part not in labels)
    return ast.match_case(low.at(node, ast.MatchValue(low.one(node, labels))), None, body)


def _attempt(low: Lowering, node: Node) -> Lowered:
    parts = [(part.type, part) for part in node.named_children]
    body = low.block(part for kind, part in parts if not kind.endswith("_clause"))
    handlers = low.each(part for kind, part in parts if kind == "catch_clause")
    return ast.Try(body, handlers, [], low.block(p for k, p in parts if k == "finally_clause"))


def _return(low: Lowering, node: Node) -> Lowered:
    return ast.Return(low.one(node, node.named_children) if node.named_child_count else None)


_COMMON: dict[str, Form] = {
    "identifier true false": word,
    "block statement_block statement_list expression_statement else_clause ERROR": statements,
    "finally_clause labeled_statement": statements,
    "empty_statement type_arguments type_parameters type_annotation": nothing,
    "parenthesized_expression": first,
    "binary_expression": _binary,
    "unary_expression": _unary,
    "ternary_expression": _choice,
    "call_expression": call,
    "assignment_expression augmented_assignment_expression compound_assignment_expr": _assignment,
    "variable_declarator": declaration,
    "update_expression inc_statement dec_statement": _step,
    "if_statement if_expression": _branch,
    "while_statement while_expression": _while,
    "for_statement": counted_loop,
    "try_statement try_with_resources_statement": _attempt,
    "return_statement return_expression": _return,
    "throw_statement": lambda low, node: ast.Raise(low.one(node, node.named_children), None),
    "break_statement break_expression": lambda low, node: ast.Break(),
    "continue_statement continue_expression": lambda low, node: ast.Continue(),
}
