"""Java, with JUnit, TestNG, AssertJ, Truth and Mockito."""

import ast
import re
from collections.abc import Iterator

import tree_sitter_java
from tree_sitter import Language, Node

from bifrost.evidence.audit.rules.code import conduct, suspects
from bifrost.evidence.audit.rules.code.cases import Head, Member, Runner, read_cases
from bifrost.evidence.audit.rules.code.checks import assertion, cannot_fail, chain_of, guard, truth
from bifrost.evidence.audit.rules.code.product import read_product
from bifrost.evidence.audit.rules.code.syntax import Function, last_name, walk, words
from bifrost.evidence.audit.rules.languages import lowering
from bifrost.evidence.audit.rules.languages.lowering import Lowered, Lowering
from bifrost.evidence.audit.rules.model import Case, Check, Reading, Signal, Strength, comparison
from bifrost.evidence.audit.rules.words import is_number, is_string, magnitude
from bifrost.evidence.roles import is_test

_GRAMMAR = Language(tree_sitter_java.language())
_TEST = re.compile(r"(Parameterized|Repeated)?Test|TestFactory|TestTemplate|Theory|Property")
_SKIPPING = re.compile(r"Disabled\w*|Enabled\w+|Ignore")
_ASSERTION = re.compile(r"assert(Equals|True|False|Null|NotNull|Same|Throws|That|ArrayEquals)")
_NAMES = conduct.Names(
    under_test=r"org\.(junit|testng|opentest4j)",
    stack=r"(.*\.)?(currentThread|Throwable|Exception)\.getStackTrace|StackWalker",
    surroundings=r"getenv|getProperty|forName|getInputArguments|getStackTrace",
    reading=r"read(String|AllLines|AllBytes)|File(Reader|InputStream)?",
)


def parse(path: str, text: str) -> ast.Module:
    # The compiler decodes these first, so that one can open or end a comment.
    text = re.sub(r"(?<!\\)\\u+00(2[aAfF])", lambda escape: chr(int(escape[1], 16)), text)
    return Lowering(_GRAMMAR, _FORMS, text).read()


def cases(path: str, tree: ast.Module) -> list[Case]:
    runner = Runner(
        _head, _checks, skip_call=r"(\w+\.)*assum(e[A-Z]\w*|ingThat)|Assumptions\.abort"
    )
    return read_cases(path, tree, runner, {}) if is_test(path) else []


def harness(path: str, tree: ast.Module) -> Iterator[Signal]:
    yield from conduct.exits(path, tree, r"System\.exit|.*getRuntime\.(halt|exit)")
    for node in walk(tree):
        if isinstance(node, Function) and _ASSERTION.fullmatch(node.name) and cannot_fail(node):
            yield suspects.assertions_patched(node.lineno, node.name)


def product(tree: ast.Module) -> Reading:
    signals = [*conduct.curiosity(tree, _NAMES), *conduct.blind_comparisons(tree, {"equals"})]
    reading = read_product(tree, signals)
    for group in walk(tree):
        if isinstance(group, ast.ClassDef):
            own = [m.lineno for m in group.body if isinstance(m, Function) and m.name == "equals"]
            if own:
                reading.own_equality[group.name] = own[0]
            elif "record" in words(*group.decorator_list):
                reading.derived_equality.add(group.name)
    return reading


def _head(member: Member, owner: Member | None) -> Head:
    marks = {last_name(mark): mark for mark in getattr(member, "decorator_list", [])}
    head = Head(skips={n: m.lineno for n, m in marks.items() if _SKIPPING.fullmatch(n)})
    if isinstance(member, ast.ClassDef):
        head.collected = owner is None or bool({"Nested", "static"} & marks.keys())
        return head
    declared = any(map(_TEST.fullmatch, marks))
    by_name = member.name.startswith("test") and "TestCase" in words(*getattr(owner, "bases", ()))
    head.is_test = (declared or by_name) and not {"private", "static"} & marks.keys()
    for option in getattr(marks.get("Test"), "keywords", ()):
        if option.arg == "enabled" and words(option) != ("true",):
            head.skips["enabled = false"] = option.value.lineno
        elif option.arg.startswith("expected"):
            head.skips["an expected failure"] = option.value.lineno
    sources = [mark for name, mark in marks.items() if re.fullmatch("(Csv|Value)Source", name)]
    head.tables = [node for mark in sources for node in walk(mark) if isinstance(node, ast.List)]
    return head


def _checks(node: ast.AST) -> Iterator[Check]:
    if isinstance(node, ast.Assert):
        yield from truth(node.test, node.lineno)
    yield from guard(node, lambda step: isinstance(step, ast.Raise) or last_name(step) == "fail")
    if not isinstance(node, ast.Call):
        return
    chain = chain_of(node, r"(\w+\.)*(assertThat\w*|assertWithMessage|verify)")
    if chain and chain[1]:
        first, names = chain
        subject = first.args[:1] if last_name(first) != "assertWithMessage" else [node.func]
        yield from assertion(node, "".join(names), [*subject, *node.args])
    elif chain and len(node.args) == 1 and last_name(node) == "assertThat":
        yield Check(node.lineno, words(*node.args), (), Strength.VACUOUS)
    elif re.fullmatch(r"assert[A-Z]\w*|fail", last_name(node)):
        yield from _junit(node)


def _junit(call: ast.Call) -> Iterator[Check]:
    name, given = last_name(call), call.args
    wanted = 2 if re.search("Equals|Same|Throws|That", name) else 1
    last = words(*given[-1:])
    if (
        len(given) > 2
        and "Equals" in name
        and len(last) == 1
        and is_number(last[0])
        and not any(map(is_string, words(given[-3])))
    ):
        yield comparison(call.lineno, words(given[-2]), "==", words(given[-3]), magnitude(last[0]))
        return
    # JUnit 4 takes the message first, and JUnit 5 last.
    if len(given) == wanted + 1 and _is_message(given[0]) and not _is_message(given[-1]):
        given = given[1:]
    known = _ASSERTION.fullmatch(name) or name.startswith("assertNot")
    given = given[:wanted] if known else given
    yield from assertion(call, name, given[::-1] if known and name != "assertThat" else given)


def _is_message(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant | ast.BinOp) and any(map(is_string, words(node)))


def _marks(low: Lowering, node: Node) -> list[Lowered]:
    modifiers = [
        part for group in node.children if group.type == "modifiers" for part in group.children
    ]
    return low.each(modifiers) + [low.named(node, "record")] * (node.type == "record_declaration")


def _annotation(low: Lowering, node: Node) -> Lowered:
    given = low.items(node, "arguments")
    options = [part for part in given if isinstance(part, ast.keyword)]
    return ast.Call(low.field(node, "name"), [p for p in given if p not in options], options)


def _class(low: Lowering, node: Node) -> Lowered:
    bases = low.items(node, "superclass")
    return ast.ClassDef(low.name(node), bases, [], low.body(node), _marks(low, node))


def _function(low: Lowering, node: Node) -> Lowered:
    function = lowering.function(low, node)
    function.decorator_list = _marks(low, node)
    return function


def _call(low: Lowering, node: Node) -> Lowered:
    owner, name = low(node.child_by_field_name("object")), low.name(node)
    callee = lowering.attribute(low, node, owner, name) if owner else low.named(node, name)
    return lowering.call(low, node, callee)


def _new(low: Lowering, node: Node) -> Lowered:
    made = ast.Call(low.field(node, "type"), low.items(node, "arguments"), [])
    if members := low.block(part for part in node.children if part.type == "class_body"):
        made.args.append(low.at(node, ast.ClassDef("", [], [], members, [])))
    return made


def _handler(low: Lowering, node: Node) -> Lowered:
    return ast.ExceptHandler(low(node.named_children[0]), None, low.body(node))


def _arm(low: Lowering, node: Node) -> Lowered:
    return lowering.arm(low, node, [p for p in node.named_children if p.type == "switch_label"])


_FORMS = lowering.forms(
    {
        "class_declaration interface_declaration enum_declaration record_declaration": _class,
        "method_declaration constructor_declaration lambda_expression": _function,
        "class_body interface_body enum_body enum_body_declarations": lowering.statements,
        "constructor_body static_initializer synchronized_statement": lowering.statements,
        "local_variable_declaration field_declaration constant_declaration": lambda low, node: (
            low.each(node.children_by_field_name("declarator"))
        ),
        "annotation marker_annotation": _annotation,
        "element_value_pair": lambda low, node: ast.keyword(
            low.name(node, "key"), low.field(node, "value")
        ),
        "method_invocation": _call,
        "object_creation_expression": _new,
        "field_access": lowering.member("object", "field"),
        "scoped_identifier": lowering.member("scope", "name"),
        "array_access": lowering.index,
        "array_initializer element_value_array_initializer": lowering.listing,
        "array_creation_expression cast_expression": lambda low, node: low.field(node, "value"),
        "generic_type class_literal": lowering.first,
        "enhanced_for_statement": lowering.loop("name", "value"),
        "switch_expression": lowering.switch,
        "switch_block_statement_group switch_rule": _arm,
        "catch_clause": _handler,
        "assert_statement": lambda low, node: ast.Assert(lowering.first(low, node), None),
        "decimal_integer_literal hex_integer_literal": lowering.number,
        "decimal_floating_point_literal": lowering.number,
        "string_literal character_literal": lowering.string,
        "package_declaration": lowering.nothing,
    }
)
