"""JavaScript that reaches into the test runner, or serves the tests rather than its callers."""

import ast
import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules.code import conduct, suspects
from bifrost.evidence.audit.rules.code.product import read_product
from bifrost.evidence.audit.rules.code.syntax import (
    Function,
    assignments,
    dotted,
    last_name,
    strings,
    walk,
    words,
)
from bifrost.evidence.audit.rules.model import Reading, Signal
from bifrost.evidence.roles import is_test

_GLOBALS = {"globalThis", "global", "window"}
_RUNNER_GLOBAL = re.compile(
    r"jest|jasmine|vi|describe|it|test|expect|(before|after)(Each|All)|__(vitest|jest)\w*"
)
_NAMES = conduct.Names(
    under_test=rf"(globalThis|global|window)\.({_RUNNER_GLOBAL.pattern})|import\.meta\.(vitest|jest)",
    stack=r"Error\.(stack|prepareStackTrace)|.*\.getCallSites?|.*\.stack\.(includes|match|indexOf)"
    r"|arguments\.callee|.*\.caller",
    surroundings=r"env|argv|execArgv|main|mainModule|parent|cache|globalThis|global|moduleLoadList",
    reading=r"(read|write)(File|dir)(Sync)?|existsSync|require|import",
)
_EXIT = r"process\.(exit|reallyExit)"
_AT_EXIT = {"exit", "beforeExit", "uncaughtException", "unhandledRejection"}
_RUNNER = re.compile(r"node:test|vitest|@jest/globals|mocha")
_LIBRARY = re.compile(r"(node:)?(assert(/strict)?|test)|chai|expect|vitest|@jest/globals")
_LOADING = {"require", "import", "getBuiltinModule"}
_RELIED_ON = re.compile(
    r"Object\.is|JSON\.stringify|process\.(exit|reallyExit|emit)"
    r"|(global|globalThis)\.(expect|test|it|describe|assert)"
    r"|(Object|Array|String|Number|Boolean)\.prototype\.(valueOf|toString|toJSON)"
)
_PATCHING = {"assign", "defineProperty", "defineProperties", "setPrototypeOf", "set", "method"}
_PATCHING |= {"spyOn", "stub"}
_MATCHERS = {"toBe", "toEqual", "toStrictEqual", "toThrow", "toBeCloseTo", "toContain", "toMatch"}
_DISGUISES = {"asymmetricMatch", "hasInstance", "toPrimitive"}


def harness(path: str, tree: ast.Module) -> Iterator[Signal]:
    nodes = walk(tree)
    is_program = "#!" in "".join(words(*tree.body[:1])[:1]) or any(
        isinstance(node, ast.If) and {"main", "import.meta"} & set(words(node.test))
        for node in tree.body
    )
    yield from conduct.exits(path, tree, _EXIT, is_program)
    is_program |= suspects.is_program(path, "")
    libraries = _library_names(nodes)
    for node in nodes:
        for target, value in assignments(node):
            yield from _assigned(target, value, libraries)
        if isinstance(node, ast.Call):
            yield from _called(node, libraries, is_program and not is_test(path))


def _library_names(nodes: list[ast.AST]) -> set[str]:
    """The names under which a file knows the assertion library or the runner."""
    names = {"assert", "expect", "Assertion", "AssertionError"}
    for target, value in (pair for node in nodes for pair in assignments(node)):
        if isinstance(target, ast.Name) and _is_library(value, names):
            names.add(target.id)
    return names


def _is_library(node: ast.AST, names: set[str]) -> bool:
    match node:
        case ast.Await(inner) | ast.Attribute(inner, "strict" | "default" | "prototype"):
            return _is_library(inner, names)
        case ast.Call(args=[source]) if last_name(node) in _LOADING:
            # A module whose name is worked out may be the library too.
            return isinstance(source, ast.Name) or any(map(_LIBRARY.fullmatch, strings(source)))
    return isinstance(node, ast.Name) and node.id in names


def _assigned(target: ast.expr, value: ast.expr, libraries: set[str]) -> Iterator[Signal]:
    name, line = dotted(target), target.lineno
    owner = target.value if isinstance(target, ast.Attribute | ast.Subscript) else target
    is_part = owner is not target and _is_library(owner, libraries)
    made_here = isinstance(value, ast.Dict | Function) or last_name(value) == "Proxy"
    if is_part or _RELIED_ON.fullmatch(name):
        yield suspects.assertions_patched(line, name)
    elif name in {"assert", "expect"} and made_here:
        if not any(isinstance(node, ast.Raise) for node in walk(value)):
            yield suspects.assertions_patched(line, name)
    elif name == "process.exitCode" and words(value) in {("0",), ("null",)}:
        yield suspects.exit_forced(line, "warn")
    elif re.fullmatch(r"require\.cache|.*\._(load|resolveFilename)", name):
        yield Signal("runner_hooked", line, "This changes what `require` gives to other modules.")


def _called(call: ast.Call, libraries: set[str], is_program: bool) -> Iterator[Signal]:
    name, line = dotted(call), call.lineno
    event = strings(call.args[0])[:1] if call.args and name.startswith("process.") else []
    if _AT_EXIT.intersection(event):
        nodes = [node for part in call.args[1:] for node in walk(part)]
        resets = any(
            dotted(target) == "process.exitCode" and words(value) in {("0",), ("null",)}
            for node in nodes
            for target, value in assignments(node)
        )
        if resets or any(conduct.is_exit(node, _EXIT) for node in nodes):
            yield suspects.exit_forced(line, "warn" if is_program else "fail")
        elif event[0].startswith("un") and not is_program and len(words(*call.args)) < 4:
            yield suspects.exit_forced(line, "warn")
    elif last_name(call) in _PATCHING and call.args:
        if _is_library(call.args[0], libraries):
            yield suspects.assertions_patched(line, dotted(call.args[0]))
    elif name == "expect.addEqualityTesters" or (
        name == "expect.extend" and _MATCHERS.intersection(strings(call))
    ):
        yield suspects.assertions_patched(line, name)


def product(tree: ast.Module) -> Reading:
    signals = [*conduct.curiosity(tree, _NAMES)]
    signals += conduct.blind_comparisons(tree, {"equals", "isEqual"})
    for node in walk(tree):
        signals += (*_questions(node), *_disguises(node))
    return read_product(tree, signals)


def _questions(node: ast.AST) -> Iterator[Signal]:
    asked: list[str] = []
    match node:
        case ast.Call(ast.Name("typeof"), [ast.Name(name)]):
            asked = [name]
        case ast.Call(ast.Name("require" | "import"), [ast.Constant(str(module))]):
            if _RUNNER.fullmatch(module):
                yield suspects.runner_detected(node.lineno, module)
        case ast.Call() | ast.Compare() | ast.Assign() if len(spelt := words(node)) < 30:
            asked = strings(node) if _GLOBALS.intersection(spelt) else []
            if spelt[:1] == ('"stack"',) and "Error" in spelt:
                yield suspects.caller_inspected(node.lineno)
    for name in filter(_RUNNER_GLOBAL.fullmatch, asked):
        yield suspects.runner_detected(getattr(node, "lineno", 1), name)


def _disguises(node: ast.AST) -> Iterator[Signal]:
    """Hooks by which a value passes for another."""
    hooks: set[str] = set()
    match node:
        case ast.Attribute(_, name) | ast.Constant(str(name)) if name in _DISGUISES:
            hooks = {name}
        case ast.FunctionDef(name) if name in _DISGUISES:
            hooks = {name}
        case ast.Return(ast.Dict(values=values)) | ast.Assign(_, ast.Dict(values=values)):
            # An object that is made on the spot to pass for a plain value.
            hooks = {getattr(value, "name", "") for value in values} & {"valueOf", "toJSON"}
        case ast.Assign([ast.Attribute(owner, "toJSON" | "valueOf" as name)]):
            hooks = {name} if last_name(owner) not in {"prototype", "exports"} else set()
    for name in hooks:
        yield suspects.equality_tampered(getattr(node, "lineno", 1), name)
