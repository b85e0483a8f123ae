"""Go, with its `testing` package and testify."""

import ast
import re
from collections.abc import Iterator

import tree_sitter_go
from tree_sitter import Language, Node

from bifrost.evidence.audit.rules.code import conduct
from bifrost.evidence.audit.rules.code.cases import Head, Member, Runner, read_cases
from bifrost.evidence.audit.rules.code.checks import assertion, guard
from bifrost.evidence.audit.rules.code.product import read_product
from bifrost.evidence.audit.rules.code.syntax import (
    Block,
    Function,
    Other,
    dotted,
    last_name,
    strings,
    walk,
    words,
)
from bifrost.evidence.audit.rules.languages import lowering
from bifrost.evidence.audit.rules.languages.lowering import Lowered, Lowering
from bifrost.evidence.audit.rules.model import Case, Check, Reading, Signal
from bifrost.evidence.roles import is_test

_GRAMMAR = Language(tree_sitter_go.language())
_PLATFORM = re.compile(r"_(windows|darwin|plan9|js|wasm|arm|386|ios|android|\w+bsd)_test\.go$")
_NAMES = conduct.Names(
    under_test=r"testing\.Testing",
    stack=r"runtime\.Callers?",
    surroundings=r"Getenv|LookupEnv|Environ|Args|Lookup|Executable",
    reading=r"(Read|Write)(File|Dir)|Open",
)


def parse(path: str, text: str) -> ast.Module:
    tree = Lowering(_GRAMMAR, _FORMS, text).read()
    tree.__dict__["constraints"] = re.findall(r"(?m)^(?://go:build|// \+build)(.*)", text[:5000])
    return tree


def cases(path: str, tree: ast.Module) -> list[Case]:
    found = [*tree.__dict__.get("constraints", ()), *_PLATFORM.findall(path)]
    found += re.findall(r"(?:^|/)([_.])[^/]*\.go$", path)
    skips = {f"a build constraint\n{constraint.strip()}": 1 for constraint in found}
    runner = Runner(_head, _checks, skip_call=r"(t|tt|b|tb|\w+\.T)\.Skip(f|Now)?", can_shadow=False)
    return read_cases(path, tree, runner, skips) if is_test(path) else []


def harness(path: str, tree: ast.Module) -> Iterator[Signal]:
    is_program = words(*tree.body[:1]) == ("main",)
    yield from conduct.exits(path, tree, r"(os|syscall)\.Exit", is_program)
    for node in walk(tree):
        if isinstance(node, Function) and node.name == "TestMain":
            # Another package may be handed `m`, to run the tests.
            if not {arg.arg for arg in node.args.args} & set(words(*node.body)):
                detail = "This TestMain never runs the tests."
                yield Signal("success_forced", node.lineno, detail, result="fail")
        elif (
            isinstance(node, ast.Call)
            and last_name(node) == "Set"
            and {"test.run", "test.skip", "test.list", "test.count"} & set(strings(node))
        ):
            detail = "This changes which tests Go runs."
            yield Signal("tests_deselected", node.lineno, detail)


def product(tree: ast.Module) -> Reading:
    comparisons = conduct.blind_comparisons(tree, {"Equal", "Equals", "Is"})
    return read_product(tree, [*conduct.curiosity(tree, _NAMES), *comparisons])


def _head(member: Member, _: Member | None) -> Head:
    named = re.match("(Test|Fuzz|Example)(?![a-z]|Main$)", member.name)
    return Head(is_test=isinstance(member, Block) or bool(named))


def _checks(node: ast.AST) -> Iterator[Check]:
    match node:
        case ast.Call(ast.Attribute(ast.Name("assert" | "require"), method), [_, *arguments]):
            yield from _testify(node, method, arguments)
        case ast.Call(ast.Attribute(owner, method), arguments) if re.fullmatch(
            r"(s|suite)(\.(Require|Assert))?", dotted(owner)
        ) and re.match("Equal|Not|No|True|False|Nil|Contains|Len|Error", method):
            yield from _testify(node, method, arguments)
        case ast.If():
            yield from guard(node, _fails)


def _testify(call: ast.Call, method: str, arguments: list[ast.expr]) -> Iterator[Check]:
    """What follows the values is a message."""
    values = 3 if method.startswith("In") else 2
    return assertion(call, method.removesuffix("f"), arguments[:values])


def _fails(node: ast.AST) -> object:
    return re.fullmatch(r"(?!fmt|log)\w+\.(Error|Fatal|Fail)(f|Now)?", dotted(node))


def _call(low: Lowering, node: Node) -> Lowered:
    listed = node.child_by_field_name("arguments")
    given = listed.named_children if listed else []
    kinds = [argument.type for argument in given]
    is_subtest = kinds == ["interpreted_string_literal", "func_literal"]
    if not (is_subtest and low.name(node, "function").endswith(".Run")):
        return lowering.call(low, node)
    title, body = low(given[0]), lowering.function(low, given[1])
    call = ast.Call(low.field(node, "function"), [title, body], [])
    return Block(title.value, low.at(node, call))


def _assignment(low: Lowering, node: Node) -> Lowered:
    targets = low.items(node, "left") or low.each(node.children_by_field_name("name"))
    values = low.items(node, "right") or low.items(node, "value") or [low.at(node, Other([]))]
    if len(targets) != len(values):
        return lowering.assign(low, node, targets, values[0])
    return [lowering.assign(low, node, [t], v) for t, v in zip(targets, values, strict=True)]


def _values(low: Lowering, node: Node) -> Lowered:
    values = low.each(node.named_children)
    if len(values) > 1 and getattr(values[-1], "value", 0) is None:
        values.pop()  # A result is returned together with "no error".
    return values[0] if len(values) == 1 else ast.Tuple(values, ast.Load())


def _elements(low: Lowering, node: Node) -> Lowered:
    keyed = [part for part in node.named_children if part.type == "keyed_element"]
    if not keyed:
        return lowering.listing(low, node)
    keys, values = ([low.field(part, field) for part in keyed] for field in ("key", "value"))
    if not all(isinstance(key, ast.Name) for key in keys):
        return ast.Dict(keys, values)
    fields = [ast.keyword(key.id, value) for key, value in zip(keys, values, strict=True)]
    return ast.Call(low.named(node, "Row"), [], fields)


def _loop(low: Lowering, node: Node) -> Lowered:
    head = node.named_children[0]
    if head.type != "range_clause":
        return lowering.counted_loop(low, node)
    return ast.For(low.field(head, "left"), low.field(head, "right"), low.body(node), [])


_FORMS = lowering.forms(
    {
        "function_declaration method_declaration func_literal": lowering.function,
        "call_expression": _call,
        "selector_expression": lowering.member("operand", "field"),
        "index_expression": lowering.index,
        "short_var_declaration assignment_statement var_spec const_spec": _assignment,
        "var_declaration const_declaration var_spec_list": lowering.statements,
        "expression_list": _values,
        "composite_literal": lambda low, node: low.field(node, "body"),
        "type_conversion_expression": lambda low, node: low.field(node, "operand"),
        "literal_value": _elements,
        "literal_element package_clause": lowering.first,
        "for_statement": _loop,
        "go_statement": lambda low, node: ast.Call(
            low.named(node, "go"), low.each(node.named_children), []
        ),
        "expression_switch_statement": lowering.switch,
        "expression_case default_case": lowering.arm,
        "int_literal float_literal": lowering.number,
        "interpreted_string_literal raw_string_literal rune_literal": lowering.string,
        "import_declaration": lowering.nothing,
        "type_spec": lambda low, node: ast.ClassDef(low.name(node), [], [], [], []),
        "type_declaration": lowering.statements,
    }
)
