"""Parses Python with `ast`. Syntax that is newer than this interpreter is first written anew."""

import ast
import re
import warnings

import tree_sitter_python
from tree_sitter import Language, Node

from bifrost.evidence.audit.rules.code.folding import fold
from bifrost.evidence.audit.rules.languages.lowering import syntax_tree
from bifrost.evidence.audit.rules.model import UnreadableError

# What the grammar does not know yet: lazy imports, and defaults of type parameters.
_LAZY = re.compile(r"(?m)^([ \t]*)lazy +(?=import |from )")
_TYPE_PARAMETERS = re.compile(
    r"(?m)^([ \t]*(?:async +)?(?:def|class|type) +\w+)"
    r"(\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*+\])*+\])*+\])"
)


def parse(path: str, text: str) -> ast.Module:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    try:
        tree = _tree(text)
    except (SyntaxError, ValueError) as error:
        try:
            tree = _tree(_in_older_syntax(text))
        except (SyntaxError, ValueError):
            line = getattr(error, "lineno", None) or 1
            raise UnreadableError("it does not parse", line) from error
    fold(tree.body)
    return tree


def _tree(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _in_older_syntax(text: str) -> str:
    """Every statement keeps its line."""
    text = _TYPE_PARAMETERS.sub(lambda m: m[1] + " \\\n" * m[2].count("\n"), _LAZY.sub(r"\1", text))
    source = text.encode(errors="replace")
    root = syntax_tree(Language(tree_sitter_python.language()), source)
    return (source[: root.start_byte] + _rewritten(root, source)).decode(errors="replace")


def _rewritten(node: Node, source: bytes) -> bytes:
    own, parts = source[node.start_byte : node.end_byte], node.children
    if node.type == "concatenated_string" or (node.type == "string" and b"{" in own):
        return _formatted(node, source)
    if node.type == "string" or not parts:
        return own[1:] if re.match(rb"[tT]['\"]", own) else own
    pieces = [_rewritten(part, source) for part in parts]
    if node.type == "type_alias_statement":
        pieces[0] = b"_ ="
    elif node.type == "except_clause":
        pieces = [b"|" if piece == b"," else piece for piece in pieces]
    elif node.type.endswith(("_comprehension", "generator_expression")):
        pieces[1] = re.sub(rb"^\*\*", b"0:", pieces[1]).removeprefix(b"*")
    ends = [node.start_byte, *(part.end_byte for part in parts)]
    gaps = [source[end : part.start_byte] for end, part in zip(ends, parts, strict=False)]
    written = b"".join(gap + piece for gap, piece in zip(gaps, pieces, strict=True))
    return written + source[ends[-1] : node.end_byte]


def _formatted(node: Node, source: bytes) -> bytes:
    """A formatted or template string, as a call that holds its texts and its expressions."""
    own = source[node.start_byte : node.end_byte]
    strings = [part for part in node.children if part.type == "string"] or [node]
    parts = [part for string in strings for part in string.children]
    holes = [part.child_by_field_name("expression") for part in parts]
    if not any(holes):
        return own
    texts = [source[p.start_byte : p.end_byte] for p in parts if p.type == "string_content"]
    given = [ascii(text.decode(errors="replace")).encode() for text in texts]
    given += [b"(%s)" % _rewritten(hole, source) for hole in holes if hole]
    call = b"''.format(" + b",".join(given)
    return call + b"\n" * (own.count(b"\n") - call.count(b"\n")) + b")"
