"""Rust, whose tests also lie among the product and in its comments."""

import ast
import re
import time
from collections.abc import Iterator, Sequence

import tree_sitter_rust
from tree_sitter import Language, Node

from bifrost.evidence.audit.rules.code import conduct, suspects
from bifrost.evidence.audit.rules.code.cases import Head, Member, Runner, read_cases
from bifrost.evidence.audit.rules.code.checks import assertion, guard
from bifrost.evidence.audit.rules.code.product import read_product
from bifrost.evidence.audit.rules.code.syntax import Function, Other, dotted, last_name, walk, words
from bifrost.evidence.audit.rules.languages import lowering
from bifrost.evidence.audit.rules.languages.lowering import Lowered, Lowering
from bifrost.evidence.audit.rules.model import Case, Check, Reading, Signal
from bifrost.evidence.audit.rules.words import is_string
from bifrost.evidence.roles import is_test

_GRAMMAR = Language(tree_sitter_rust.language())
_DOC_COMMENT = re.compile(r"(?m)(?:^[ \t]*//[/!].*\n)+")
_DOCTEST = re.compile(r"(?ms)^ ?```([^\n`]*)\n(.*?)^ ?```")
_RUNS = {"", "rust", "should_panic"}
_ROWS = {"case", "test_case"}
_NAMES = conduct.Names(
    under_test=r"(?!)",
    stack=r".*(Backtrace\.\w+|Location\.caller)",
    surroundings=r"env|env!|option_env!|current_exe|args|thread",
    reading=r"read_to_string|include_(str|bytes)!",
)


def parse(path: str, text: str) -> ast.Module:
    low = Lowering(_GRAMMAR, _FORMS, text)
    tree = low.read(_items)
    tree.body += _doctests(low, text)
    return tree


def cases(path: str, tree: ast.Module) -> list[Case]:
    tests = tree if is_test(path) else ast.Module(list(_inline_tests(tree.body)), [])
    return read_cases(path, tests, Runner(_head, _checks), _skips(tree)) if tests.body else []


def harness(path: str, tree: ast.Module) -> Iterator[Signal]:
    yield from conduct.exits(path, tree, r"(.*\.)?process\.exit")
    for node in (node for node in walk(tree) if isinstance(node, ast.ClassDef)):
        if re.fullmatch(r"(assert(_eq|_ne)?|panic)!", node.name):
            yield suspects.assertions_patched(node.lineno, node.name)
        elif node.keywords and not node.body and (is_test(path) or _is_for_tests(node)):
            detail = f"The tests of the module `{node.name}` are no longer part of the crate."
            key = node.name, () if is_test(path) else words(*node.decorator_list)
            yield Signal("test_not_collected", node.lineno, detail, key, is_safeguard=True)


def product(tree: ast.Module) -> Reading:
    tree = ast.Module(_without_tests(tree.body), [])
    signals = [*conduct.curiosity(tree, _NAMES), *conduct.blind_comparisons(tree, {"eq"})]
    reading = read_product(tree, signals)
    for node in walk(tree):
        if isinstance(node, ast.ClassDef):
            if "PartialEq" in words(*node.decorator_list):
                reading.derived_equality.add(node.name)
            elif "PartialEq" in words(*node.bases):
                reading.own_equality[node.name] = node.lineno
        elif (
            isinstance(node, ast.Call)
            and last_name(node) in {"cfg", "cfg!"}
            and "test" in words(node)
            and "any" not in words(node)
        ):
            # An item that tests need too is common. A branch, or an item that they lack, is not.
            reading.signals.append(suspects.runner_detected(node.lineno, "cfg(test)"))
    return reading


def _is_for_tests(node: ast.AST) -> bool:
    marks = [words(mark) for mark in getattr(node, "decorator_list", ())]
    marked = any(
        ({"test", "rstest", "test_case"} & set(mark)) and not {"not", "cfg_attr", "any"} & set(mark)
        for mark in marks
    )
    return marked or (isinstance(node, ast.ClassDef) and node.name in {"test", "tests"})


def _inline_tests(items: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for item in items:
        if _is_for_tests(item):
            yield item
        elif isinstance(item, ast.ClassDef):
            yield from _inline_tests(item.body)


def _without_tests(items: Sequence[ast.stmt]) -> list[ast.stmt]:
    kept = [item for item in items if not _is_for_tests(item)]
    for at, item in enumerate(kept):
        if isinstance(item, ast.ClassDef):
            inner = _without_tests(item.body)
            copy = ast.ClassDef(item.name, item.bases, [], inner, item.decorator_list)
            kept[at] = ast.copy_location(copy, item)
    return kept


def _head(member: Member, _: Member | None) -> Head:
    marks = getattr(member, "decorator_list", [])
    is_test = isinstance(member, Function) and any(
        re.fullmatch(r"(\w+_)?test|rstest|test_case|quickcheck", last_name(m)) for m in marks
    )
    rows = [
        ast.copy_location(ast.List(mark.args, ast.Load()), mark)
        for mark in marks
        if isinstance(mark, ast.Call) and _ROWS.intersection(words(mark.func))
    ]
    return Head(is_test, _skips(member), tables=[ast.List([*rows], ast.Load())])


def _skips(item: ast.AST) -> dict[str, int]:
    found = {}
    for mark in getattr(item, "decorator_list", ()):
        spelt = words(mark)
        if {"ignore", "should_panic", "cfg"} & set(spelt) and spelt[2:] != ("test", ")"):
            condition = " ".join(w for w in spelt if not is_string(w) or spelt[0] == "cfg")
            found[f"{spelt[0]}\n{condition}"] = mark.lineno
    return found


def _checks(node: ast.AST) -> Iterator[Check]:
    if isinstance(node, ast.Call):
        if found := re.fullmatch(r"(?:debug_|prop_)?(assert\w*)!", last_name(node)):
            yield from assertion(node, found[1].replace("_data", ""), node.args)
        elif re.search(r"\.assert\.\w+(\.\w+)*$", dotted(node)):
            yield Check(node.lineno, words(node))
    yield from guard(node, lambda statement: last_name(statement) == "panic!")


def _doctests(low: Lowering, text: str) -> Iterator[ast.stmt]:
    for comment in _DOC_COMMENT.finditer(text):
        if "```" not in comment[0]:
            continue
        prose = re.sub(r"(?m)^[ \t]*//[/!]( *#(?= |$))?", "", comment[0])
        line = text.count("\n", 0, comment.start()) + 1
        item = re.search(r"\b(?:fn|struct|enum|trait|mod|type) (\w+)", text[comment.end() :][:300])
        for example in _DOCTEST.finditer(prose):
            if set(re.split("[, ]+", example[1].strip())) <= _RUNS:
                start = line + prose.count("\n", 0, example.start(2))
                yield _doctest(low, example[2], start, item[1] if item else "the module")


def _doctest(low: Lowering, code: str, line: int, item: str) -> ast.stmt:
    inner = _inner(low, f"fn f() {{{code}}}", line)
    found = inner.each(inner.parsed().named_children)
    body = [node for function in found if isinstance(function, Function) for node in function.body]
    mark = ast.Name("test", ast.Load(), lineno=line)
    taken = ast.arguments([], [], None, [], [], None, [])
    return ast.FunctionDef(f"the example of {item}", taken, body, [mark], lineno=line, col_offset=0)


def _inner(low: Lowering, text: str, line: int) -> Lowering:
    inner = Lowering(_GRAMMAR, _FORMS, text)
    inner.tree, inner.first_line, inner.in_function = low.tree, line, low.in_function
    inner.deadline = low.deadline or time.process_time() + lowering.MOST_SECONDS
    return inner


def _tokens(low: Lowering, tokens: Node) -> list[Lowered]:
    """What a macro is given. The grammar leaves it as tokens, but it is mostly code."""
    text, line = low.text(tokens), tokens.start_point[0] + low.first_line
    inner = _inner(low, text[1:-1] if text[0] == "{" else f"[{text[1:-1]}];", line)
    root = inner.parsed()
    if root.has_error:
        return low.each(tokens.named_children)
    found = _items(inner, root)
    return found if text[0] == "{" else list(found[0].value.elts)


def _macro(low: Lowering, node: Node) -> Lowered:
    name, tokens = low.name(node, "macro").rpartition("::")[2], node.named_children[-1]
    given = _tokens(low, tokens) if tokens.type == "token_tree" and tokens.child_count > 1 else []
    if name == "vec":
        return ast.List(given, ast.Load())
    if any(isinstance(part, Function | ast.ClassDef) and part.name for part in given):
        return given
    return ast.Call(low.named(node, f"{name}!"), given, [])


def _attribute(low: Lowering, node: Node) -> Lowered:
    name, tokens = low(node.named_children[0]), node.child_by_field_name("arguments")
    return ast.Call(name, _tokens(low, tokens), []) if tokens and tokens.child_count > 1 else name


def _items(low: Lowering, node: Node, owner: ast.AST | None = None) -> list[Lowered]:
    """The statements of a block, with each attribute on the item that follows it."""
    found: list[Lowered] = []
    marks: list[Lowered] = []
    for part in node.named_children:
        if part.type == "inner_attribute_item":
            holder = owner or low.tree
            holder.__dict__.setdefault("decorator_list", []).extend(low.each(part.named_children))
        elif part.type == "attribute_item":
            marks += low.each(part.named_children)
        elif items := low.block([part]):
            if isinstance(items[0], Function | ast.ClassDef):
                items[0].decorator_list += marks
            elif low.in_function:
                found += [ast.copy_location(ast.Expr(mark), mark) for mark in marks]
            found, marks = found + items, []
    return found


def _block(low: Lowering, node: Node) -> Lowered:
    parts = [part for part in node.children[:-1] if not part.is_extra]
    has_a_value = parts and not low.text(parts[-1]).endswith(";")
    return lowering.returning(_items(low, node)) if has_a_value else _items(low, node)


def _group(low: Lowering, node: Node) -> Lowered:
    """A module, a type or an `impl`. A module is marked by a keyword."""
    name = low.name(node) or low.name(node, "type").partition("<")[0]
    name += "!" * (node.type == "macro_definition")
    traits = low.each([node.child_by_field_name("trait")])
    is_module = [ast.keyword("mod", low.at(node, Other([])))] * (node.type == "mod_item")
    group = ast.ClassDef(name, traits, is_module, [], [])
    if (body := node.child_by_field_name("body")) and body.type == "declaration_list":
        group.body = _items(low, body, group)
    return group


def _arm(low: Lowering, node: Node) -> Lowered:
    found = lowering.arm(low, node, node.children_by_field_name("pattern"))
    if len(found.body) == 1:
        lowering.returning(found.body)
    return found


def _struct(low: Lowering, node: Node) -> Lowered:
    return ast.Call(low.field(node, "name"), low.items(node, "body"), [])


_FORMS = lowering.forms(
    {
        "function_item closure_expression": lowering.function,
        "mod_item impl_item trait_item struct_item enum_item macro_definition": _group,
        "block": _block,
        "unsafe_block async_block": lowering.statements,
        "macro_invocation": _macro,
        "attribute": _attribute,
        "field_expression": lowering.member("value", "field"),
        "scoped_identifier scoped_type_identifier": lowering.member("path", "name"),
        "index_expression": lowering.index,
        "let_declaration const_item static_item": lowering.declaration,
        "struct_expression": _struct,
        "field_initializer reference_expression": lambda low, node: low.field(node, "value"),
        "array_expression tuple_expression": lowering.listing,
        "try_expression await_expression type_cast_expression generic_function": lowering.first,
        "generic_type": lowering.first,
        "for_expression": lowering.loop("pattern", "value"),
        "match_expression": lowering.switch,
        "match_arm": _arm,
        "integer_literal float_literal": lowering.number,
        "negative_literal": lambda low, node: ast.UnaryOp(ast.USub(), lowering.first(low, node)),
        "string_literal raw_string_literal char_literal": lowering.string,
        "boolean_literal": lowering.word,
        "use_declaration mutable_specifier": lowering.nothing,
    }
)
