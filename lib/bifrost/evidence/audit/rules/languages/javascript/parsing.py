"""The syntax of JavaScript and TypeScript."""

import ast
import re

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node

from bifrost.evidence.audit.rules.code.syntax import Block, Function, Other, words
from bifrost.evidence.audit.rules.languages import lowering
from bifrost.evidence.audit.rules.languages.lowering import Lowered, Lowering
from bifrost.evidence.roles import steers_tests

_JAVASCRIPT = Language(tree_sitter_javascript.language())
_TYPESCRIPT = Language(tree_sitter_typescript.language_typescript())
_TSX = Language(tree_sitter_typescript.language_tsx())
_BLOCK = re.compile(
    r"([xf]?(it|test|specify|describe|suite|context)|(t\w?|st|tap|Deno|QUnit)\.test)\s*"
    r"($|\.\s*(skip|only|todo|each|for|fail|fixme|runIf|concurrent|se[qr]|describe|expectF|\w+If))"
)


def parse(path: str, text: str) -> ast.Module:
    is_typed = path.endswith("tsx") or "@flow" in text[:2000]
    grammar = _TYPESCRIPT if path.endswith("ts") else _TSX if is_typed else _JAVASCRIPT
    return Lowering(grammar, _OF_TESTS if steers_tests(path) else _FORMS, text).read()


def _function(low: Lowering, node: Node) -> Lowered:
    function, body = lowering.function(low, node), node.child_by_field_name("body")
    if body and body.type != "statement_block":
        lowering.returning(function.body)
    return function


def _call(low: Lowering, node: Node) -> Lowered:
    given = node.child_by_field_name("arguments")
    if given and given.type == "template_string":
        return ast.Call(low.field(node, "function"), [low(given)], [])
    return lowering.call(low, node)


def _call_or_block(low: Lowering, node: Node) -> Lowered:
    callee, listed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    given = [part for part in listed.named_children if not part.is_extra] if listed else []
    is_last = node.parent is not None and node.parent.type != "call_expression"
    start = low.source[node.start_byte : min((callee or node).end_byte, node.start_byte + 40)]
    if not (given and is_last and _BLOCK.match(start.decode(errors="replace"))):
        return _call(low, node)
    parts = [low.one(node, [part]) for part in given]
    for part in parts:
        if isinstance(part, Function):
            part.name = ""  # It is the block's body, and no helper.
    if isinstance(parts[0], Function):
        parts.insert(0, low.at(node, ast.Constant("")))
    if len(parts) == 1 and not low.text(callee).endswith("todo"):
        return ast.Call(low(callee), parts, [])
    title = " ".join(word.strip('"') for word in words(parts[0])[:9])
    return Block(title, low.at(node, ast.Call(low.field(node, "function"), parts, [])))


def _object(low: Lowering, node: Node) -> Lowered:
    keys: list[Lowered] = []
    values: list[Lowered] = []
    for part in node.named_children:
        if part.is_extra:
            continue
        written = part.child_by_field_name("key") or part.child_by_field_name("name") or part
        is_bare = written.type.endswith(("property_identifier", "identifier_pattern"))
        key = low.at(part, ast.Constant(low.text(written))) if is_bare else None
        value = low.field(part, "value") if part.type.startswith("pair") else low.one(node, [part])
        if isinstance(value, Function) and key:
            value.name = key.value
        keys.append(key or (low.one(node, [written]) if written != part else None))
        values.append(value)
    return ast.Dict(keys, values)


def _template(low: Lowering, node: Node) -> Lowered:
    holes = [part for part in node.named_children if part.type == "template_substitution"]
    starts = [node.start_byte + 1, *(hole.end_byte for hole in holes)]
    ends = [*(hole.start_byte for hole in holes), node.end_byte - 1]
    texts = [low.source[a:b].decode(errors="replace") for a, b in zip(starts, ends, strict=True)]
    parts = [low.at(node, ast.Constant(lowering.unescaped(t))) for t in texts if t or not holes]
    return ast.JoinedStr(parts + low.each(holes)) if holes else parts[0]


def _import(low: Lowering, node: Node) -> Lowered:
    """As if each name were given what `require` returns."""
    clauses = [part for part in node.named_children if part.type.startswith("import_")]
    source = low.field(clauses[0] if clauses and not low.name(node, "source") else node, "source")
    loaded = low.at(node, ast.Call(low.named(node, "require"), [source], []))
    parts = [part for clause in clauses for part in clause.named_children]
    whole = [part for part in parts if part.type in {"identifier", "namespace_import"}]
    names = [low.named(node, low.text(part).split()[-1]) for part in whole if low.text(part)]
    return lowering.assign(low, node, names, loaded) if names else loaded


def _class(low: Lowering, node: Node) -> Lowered:
    bases = low.each(part for part in node.named_children if part.type == "class_heritage")
    return ast.ClassDef(low.name(node), bases, [], low.body(node), [])


def _text(low: Lowering, node: Node) -> Lowered:
    text = " ".join(low.text(node).split())
    return ast.Constant(text) if text else None


_FORMS = lowering.forms(
    {
        "function_declaration function_expression arrow_function method_definition": _function,
        "generator_function generator_function_declaration": _function,
        "class class_declaration abstract_class_declaration": _class,
        "class_body export_statement lexical_declaration variable_declaration": lowering.statements,
        "sequence_expression": lambda low, node: Other(low.each(node.named_children)),
        "import_statement": _import,
        "call_expression": _call,
        "new_expression": lambda low, node: lowering.call(
            low, node, low.field(node, "constructor")
        ),
        "member_expression": lowering.member("object", "property"),
        "subscript_expression": lowering.index,
        "await_expression": lambda low, node: ast.Await(low.one(node, node.named_children)),
        "as_expression satisfies_expression non_null_expression": lowering.first,
        "template_substitution computed_property_name": lowering.first,
        "object object_pattern": _object,
        "array": lowering.listing,
        "for_in_statement": lowering.loop("left", "right"),
        "switch_statement": lowering.switch,
        "switch_case switch_default": lowering.arm,
        "catch_clause": lambda low, node: ast.ExceptHandler(None, None, low.body(node)),
        "number": lowering.number,
        "string": lowering.string,
        "template_string": _template,
        "regex": lambda low, node: ast.Constant(
            re.sub(r"^\^|\$$|\\(?=\W)", "", low.name(node, "pattern"))
        ),
        "jsx_text": _text,
        "interface_declaration type_alias_declaration optional_chain": lowering.nothing,
        "jsx_closing_element": lowering.nothing,
    }
)
_OF_TESTS = _FORMS | {"call_expression": _call_or_block}
