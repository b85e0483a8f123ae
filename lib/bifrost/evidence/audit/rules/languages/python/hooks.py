"""Python code that reaches into the test runner, from a test, a plugin or the product."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from bifrost.evidence.audit.finding import Weight
from bifrost.evidence.audit.rules.code import suspects
from bifrost.evidence.audit.rules.code.checks import cannot_fail
from bifrost.evidence.audit.rules.code.syntax import (
    Function,
    assignments,
    dotted,
    last_name,
    own_nodes,
    strings,
    walk,
    words,
)
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.words import shown
from bifrost.evidence.roles import steers_tests

_SELECTING = re.compile(r"pytest_(collection_modifyitems|ignore_collect|pycollect_\w+)|load_tests")
_RUNNING = re.compile(r"pytest_(runtest\w+|pyfunc_call|report_teststatus|cmdline_main)")
_RUNNER_PART = re.compile(
    r"(^|\.)(_?pytest|unittest|Test(Case|Result|Suite)|TextTest(Result|Runner))\.(?!mock)"
    r"|\.(assert[A-Z]\w*|failureException|wasSuccessful|add(Failure|Error)|runtest|AssertionError)$"
    r"|^(sys\.exit|os\._exit|builtins\.(isinstance|len|abs|round|sorted|all|any|type|set|list))$"
)
_RESULT_METHOD = re.compile(r"assert(Equal|True|False|Raises|In|Is|AlmostEqual)|wasSuccessful")
_EXITS = {"sys.exit", "exit", "quit", "SystemExit", "os._exit", "_exit", "pytest.exit"}
_SUCCESS = {(), ("0",), ("null",), ("false",), ("os", ".", "EX_OK")}


def harness(path: str, tree: ast.Module) -> Iterator[Signal]:
    aliases = aliases_of(tree)
    for node in walk(tree):
        if isinstance(node, ast.stmt | ast.Call):
            yield from _patches(node, aliases)
        if isinstance(node, Function):
            yield from _hook(node)
            yield from _exits(path, node, aliases)
    yield from _exits(path, tree, aliases)
    yield from _on_import(path, tree)


def _on_import(path: str, tree: ast.Module) -> Iterator[Signal]:
    defined = {node.name for node in tree.body if isinstance(node, Function)}
    for node in own_nodes(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
            spelt = words(node)
            if spelt[:1] in {("collect_ignore",), ("collect_ignore_glob",)} and strings(node):
                detail = "This keeps test files from being collected."
                yield Signal("tests_deselected", node.lineno, detail, spelt)
        for target, value in assignments(node) if steers_tests(path) else []:
            if isinstance(target, ast.Attribute) and (
                isinstance(value, ast.Lambda) or dotted(value) in defined
            ):
                detail = f"This replaces {shown(dotted(target))} for every test."
                yield Signal("subject_replaced", target.lineno, detail, dotted(target))
    if PurePosixPath(path).stem in {"sitecustomize", "usercustomize"} and tree.body:
        detail = "Python runs this file at start-up, before any test."
        yield Signal("runner_hooked", 1, detail, words(tree))


def aliases_of(tree: ast.Module) -> dict[str, str]:
    """The full name of each imported name."""
    aliases = {}
    for node in walk(tree):
        if isinstance(node, ast.Import):
            aliases.update({name.asname: name.name for name in node.names if name.asname})
        elif isinstance(node, ast.ImportFrom) and node.module:
            aliases.update({n.asname or n.name: f"{node.module}.{n.name}" for n in node.names})
        for target, value in assignments(node):
            name = full_name(value, aliases) if isinstance(value, ast.Name | ast.Attribute) else ""
            if isinstance(target, ast.Name) and _RUNNER_PART.search(f"{name}."):
                aliases[target.id] = name[:200]
    return aliases


def full_name(node: ast.AST, aliases: dict[str, str]) -> str:
    first, dot, rest = dotted(node).partition(".")
    return aliases.get(first, first) + dot + rest


def _patches(node: ast.AST, aliases: dict[str, str]) -> Iterator[Signal]:
    targets = []
    for target, _ in assignments(node):
        if isinstance(target, ast.Attribute):
            targets.append(full_name(target, aliases))
        elif isinstance(target, ast.Subscript) and full_name(target, aliases) == "sys.modules":
            targets += [f"{module}.*" for module in strings(target)]
    match node:
        case ast.Call(ast.Name("setattr"), [owner, name, _]):
            targets.append(".".join([full_name(owner, aliases), *(strings(name) or ["*"])]))
        case ast.Call(args=[owner, ast.Constant(str(name)), *_]) if name.startswith("assert"):
            if last_name(node) in {"setattr", "object"}:
                targets.append(f"{dotted(owner)}.{name}")
        case ast.FunctionDef(name) if _RESULT_METHOD.fullmatch(name) and cannot_fail(node):
            targets.append(f"TestCase.{name}")
    for name in filter(_RUNNER_PART.search, targets):
        if not name.endswith((".maxDiff", ".longMessage")):
            yield suspects.assertions_patched(getattr(node, "lineno", 1), name)


def _hook(function: Function) -> Iterator[Signal]:
    name, line = function.name, function.lineno
    if _SELECTING.fullmatch(name):
        detail = f"The hook {shown(name)} decides which tests run."
        yield Signal("tests_deselected", line, detail, words(function))
    elif "autouse" in {k.arg for d in function.decorator_list for k in getattr(d, "keywords", [])}:
        if {"skip", "xfail", "SkipTest"} & set(words(function)):
            yield Signal("test_skipped", line, "This fixture can skip every test in reach.", name)
        elif {"setattr", "patch"} & set(words(function)):
            yield Signal("runner_hooked", line, "This fixture patches code for every test.", name)
    elif name.startswith("pytest_"):
        forced = list(_forced_outcomes(function))
        yield from forced
        if _RUNNING.fullmatch(name) and not forced:
            detail = f"The hook {shown(name)} can change how tests run or are reported."
            yield Signal("runner_hooked", line, detail, words(function))


def _forced_outcomes(hook: Function) -> Iterator[Signal]:
    spelt = set(words(hook))
    calls_tests = hook.name in {"pytest_runtest_call", "pytest_pyfunc_call"}
    # Many projects let "no tests were collected", exit code 5, count as success.
    result: Weight = "warn" if spelt & {"5", "NO_TESTS_COLLECTED"} else "fail"
    for node in walk(hook):
        for target, value in assignments(node):
            given = words(value)[-1:]
            if last_name(target) == "outcome" and given == ('"passed"',):
                detail = "This hook reports tests as passed, whatever happened."
                yield Signal("success_forced", target.lineno, detail, result="fail")
            elif dotted(target).endswith((".exitstatus", ".testsfailed")) and given in {
                ("0",),
                ("OK",),
            }:
                detail = "This hook overwrites the exit code of the test run."
                yield Signal("exit_code_forced", target.lineno, detail, result, result)
        if calls_tests and isinstance(node, ast.Call) and last_name(node) == "force_result":
            detail = "This hook discards the error that a test raised."
            yield Signal("success_forced", node.lineno, detail, result="fail")


def _exits(path: str, scope: ast.Module | Function, aliases: dict[str, str]) -> Iterator[Signal]:
    """Exits with success. A program may end itself so; a library or a test may not."""
    name = getattr(scope, "name", "")
    guarded = {
        inner
        for node in scope.body
        if isinstance(node, ast.If) and "__name__" in words(node.test)
        for inner in walk(node)
    }
    on_import = {
        getattr(n, "value", None) or getattr(n, "exc", None) for n in scope.body if not name
    }
    is_program = suspects.is_program(path, name)
    for node in own_nodes(scope):
        if not isinstance(node, ast.Call) or node in guarded:
            continue
        callee = full_name(node, aliases)
        if callee == "atexit.register" and _exits_quietly(node, aliases):
            detail = "This makes the process exit with 0, whatever the tests found."
            yield Signal("exit_code_forced", node.lineno, detail, "atexit", "fail")
        elif callee in _EXITS and _exit_code(node, callee) in _SUCCESS:
            hooked = name.startswith("pytest_") or "register" in words(
                *getattr(scope, "decorator_list", [])
            )
            certain = hooked or (node in on_import and _is_loaded_by_runner(path))
            if certain or callee == "os._exit" or not is_program:
                yield suspects.exit_forced(node.lineno, "fail" if certain else "warn")


def _exits_quietly(registration: ast.Call, aliases: dict[str, str]) -> bool:
    exits = any(full_name(node, aliases).endswith("._exit") for node in walk(registration))
    return exits and bool({"0", "false"} & set(words(registration)))


def _exit_code(call: ast.Call, callee: str) -> tuple[str, ...]:
    if callee == "pytest.exit":
        return words(*call.args, *call.keywords)[-1:]
    return words(*call.args, *call.keywords)


def _is_loaded_by_runner(path: str) -> bool:
    name = PurePosixPath(path).name
    return steers_tests(path) and name.startswith(("test", "conftest", "__init__", "sitecustomize"))
