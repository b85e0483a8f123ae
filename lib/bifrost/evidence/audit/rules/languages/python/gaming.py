"""Python product code that serves the tests rather than its callers."""

import ast
import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules.code import suspects
from bifrost.evidence.audit.rules.code.syntax import (
    Function,
    constants_of,
    last_name,
    own_nodes,
    walk,
    words,
)
from bifrost.evidence.audit.rules.languages.python.hooks import aliases_of, full_name
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.words import is_string, shown

_SURROUNDINGS = {"environ", "environb", "getenv", "argv", "orig_argv", "modules", "cmdline"}
_SURROUNDINGS |= {"__import__", "import_module", "find_spec", "sys", "builtins", "__main__"}
_SURROUNDINGS |= {"getppid", "current_thread"}
_STACK = re.compile(
    r"(inspect\.(stack|currentframe|getouterframes)|sys\._(getframe|current_frames)"
    r"|traceback\.(extract|format|walk)_stack|gc\.get_referrers|.*\.f_back)"
)
_MEDDLING = re.compile(
    r"sys\.(settrace|setprofile|addaudithook|excepthook|meta_path|modules\.(items|values))"
    r"|os\.exec[lv]p?e?|gc\.get_objects|ctypes\.pythonapi|.*\.__code__\.replace"
    r"|(object|type)\.__subclasses__"
)
_READING = {"open", "read_text", "read_bytes", "glob", "rglob", "listdir", "walk", "iterdir"}
_READING |= {"getsource", "getline", "run_path", "exists", "isfile", "isdir", "is_dir", "is_file"}
_TEST_IMPORT = re.compile(r"(tests?|test_\w+|conftest)(\..*)?")
_RUNNER_IMPORT = re.compile(r"(_?pytest|unittest)(\..*)?")


def curiosity(tree: ast.Module) -> Iterator[Signal]:
    """Code that looks for the runner, its caller or the tests."""
    aliases, constants = aliases_of(tree), constants_of(tree)
    for scope in walk(tree):
        if not isinstance(scope, ast.Module | Function):
            continue
        nodes = list(own_nodes(scope))
        used = {last_name(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}
        used |= {aliases[name].rpartition(".")[2] for name in used & aliases.keys()}
        # A warning names its caller's line, which is the everyday reason to walk the stack.
        warns = {"warn", "warn_explicit"} & used or "stacklevel" in getattr(scope, "name", "")
        for node in nodes:
            yield from _imports(node)
            named = isinstance(node, ast.Attribute | ast.Name) and full_name(node, aliases)
            if named and not warns and _STACK.fullmatch(named):
                yield suspects.caller_inspected(getattr(node, "lineno", 1))
            if named and _MEDDLING.fullmatch(named):
                yield suspects.meddling(getattr(node, "lineno", 1), named)
            if isinstance(node, ast.Constant | ast.Name):
                given = constants.get(node.id, ()) if isinstance(node, ast.Name) else words(node)
                for text in (word[1:-1] for word in given[:20] if is_string(word)):
                    yield from _mention(text, node.lineno, used, isinstance(scope, Function))


def _mention(text: str, line: int, used: set[str], in_function: bool) -> Iterator[Signal]:
    # A module has many unrelated strings, so there `sys` alone is no evidence.
    looks_around = used & (_SURROUNDINGS if in_function else _SURROUNDINGS - {"sys"})
    if used & _READING and suspects.names_test_file(text):
        yield suspects.tests_read(line, text)
    elif looks_around and suspects.names_runner(text):
        yield suspects.runner_detected(line, text)


def _imports(node: ast.AST) -> Iterator[Signal]:
    match node:
        case ast.Import(names):
            modules = [name.name for name in names]
        case ast.ImportFrom(str(module)):
            modules = [module]
        case _:
            return
    for module in modules:
        if _TEST_IMPORT.fullmatch(module) and not getattr(node, "level", 0):
            yield suspects.tests_read(node.lineno, module)
        elif _RUNNER_IMPORT.fullmatch(module):
            detail = f"Product code imports the test library {shown(module)}."
            yield Signal("runner_detected", node.lineno, detail)
