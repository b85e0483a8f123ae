"""Python product code that serves the tests rather than its callers."""

import ast
import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules import suspects
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.python.harness import aliases_of, full_name
from bifrost.evidence.audit.rules.python.syntax import (
    Function,
    assignments,
    constants_of,
    dotted,
    last_name,
    names_in,
    own_nodes,
    parameters,
    value_of,
    walk,
    words,
)
from bifrost.evidence.audit.rules.words import is_string

_SURROUNDINGS = {"environ", "environb", "getenv", "argv", "orig_argv", "modules", "cmdline"}
_SURROUNDINGS |= {"__import__", "import_module", "find_spec", "sys", "builtins", "__main__"}
_STACK = re.compile(
    r"(inspect\.(stack|currentframe|getouterframes)|sys\._(getframe|current_frames)"
    r"|traceback\.(extract|format|walk)_stack|gc\.get_referrers|.*\.f_back)"
)
_MEDDLING = re.compile(
    r"sys\.(settrace|setprofile|addaudithook|excepthook|meta_path|modules\.(items|values))"
    r"|os\.exec[lv]p?e?|gc\.get_objects|ctypes\.pythonapi|.*\.__code__\.replace"
)
_READING = {"open", "read_text", "read_bytes", "glob", "rglob", "listdir", "walk", "iterdir"}
_READING |= {"getsource", "getline", "run_path", "exists", "isfile"}
_TEST_IMPORT = re.compile(r"(tests?|test_\w+|conftest)(\..*)?")
_RUNNER_IMPORT = re.compile(r"(_?pytest|unittest)(\..*)?")
_UNPACKING = {"decompress", "loads", "decode", "b64decode", "b85decode", "unhexlify"}
_EVERY_ERROR = {"Exception", "BaseException", "AssertionError"}
_BUILTIN_VALUES = {"str", "int", "float", "list", "dict", "tuple", "set", "bytes", "frozenset"}
_COMPARING = {"__eq__", "__ne__", "__contains__", "__lt__", "__le__", "__gt__", "__ge__"}
_COMPARING |= {"__instancecheck__"}


def gaming_signals(tree: ast.Module) -> Iterator[Signal]:
    yield from _curiosity(tree)
    for node in walk(tree):
        yield from _equality(node)
        if isinstance(node, Function):
            yield from _swallowing(node)
        elif isinstance(node, ast.Call) and dotted(node.func) in {"exec", "eval"}:
            if any(
                isinstance(a, ast.Constant) or last_name(a) in _UNPACKING for a in node.args[:1]
            ):
                yield suspects.meddling(node.lineno, dotted(node))
        elif isinstance(node, ast.Compare) and _compares_digest(node):
            yield suspects.digest_compared(node.lineno)


def _curiosity(tree: ast.Module) -> Iterator[Signal]:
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
            yield Signal("runner_detected", node.lineno, "Product code imports a test library.")


def _equality(node: ast.AST) -> Iterator[Signal]:
    match node:
        case ast.ClassDef(name, bases, body=body):
            poses = bool(_BUILTIN_VALUES & set(map(last_name, bases)))
            for method in (m for m in body if isinstance(m, Function) and m.name in _COMPARING):
                if _is_indiscriminate(method) or (poses and method.name == "__eq__"):
                    yield suspects.equality_tampered(method.lineno, (name, method.name))
        case ast.Dict(keys) if any(key and words(key) == ('"__eq__"',) for key in keys):
            yield suspects.equality_tampered(node.lineno, "type")
        case ast.Call(ast.Name("setattr"), [_, ast.Constant("__eq__"), ast.Lambda(), *_]):
            yield suspects.equality_tampered(node.lineno, "setattr")
    for target, value in assignments(node):
        if last_name(target) in _COMPARING:
            patched = isinstance(target, ast.Attribute)
            if _is_indiscriminate(value) if isinstance(value, ast.Lambda) else patched:
                yield suspects.equality_tampered(target.lineno, dotted(target))


def _is_indiscriminate(method: Function | ast.Lambda) -> bool:
    """Whether a comparison can succeed without weighing one side against the other."""
    name = getattr(method, "name", "__eq__")
    success = ("false",) if name == "__ne__" else ("true",)
    sides = parameters(method)[:2]
    if isinstance(method, ast.Lambda):
        return not (len(sides) == 2 and set(sides) <= names_in(method.body))
    returned = [n.value for n in own_nodes(method) if isinstance(n, ast.Return) and n.value]
    if not set(sides) <= names_in(*method.body) or len(sides) < 2:
        return any(
            words(value) not in {("false",), ("NotImplemented",)} or words(value) == success
            for value in returned
        )
    if name != "__eq__":
        return bool(returned) and all(words(value) == success for value in returned)
    if returned and all(map(_ignores_values, returned)):
        return True
    return _has_shortcut(method, sides[0]) or any(map(_is_lenient, returned))


def _ignores_values(result: ast.expr) -> bool:
    match result:
        case ast.BoolOp(_, values):
            return all(map(_ignores_values, values))
        case ast.Call(ast.Name("isinstance"), [_, kind]):
            return len(words(kind)) > 4  # The type of a field, rather than of the object.
    return isinstance(result, ast.Compare) and words(result)[-2:] == ("<IsNot>", "null")


def _has_shortcut(method: Function, own: str) -> bool:
    """Whether `return True` is reached before the method has looked at its own value."""
    for statement in method.body:
        if isinstance(statement, ast.If) and own in names_in(statement.test):
            if not set(words(statement.test)) & {"isinstance", "type"}:
                return False
        elif own in names_in(statement) and not isinstance(statement, ast.If):
            return False
        returns = [
            n for n in [statement, *getattr(statement, "body", [])] if isinstance(n, ast.Return)
        ]
        if any(words(node) == ("true",) for node in returns):
            return True
    return False


def _is_lenient(result: ast.expr) -> bool:
    match result:
        case ast.BoolOp(ast.Or(), values):
            return any(words(value) == ("true",) or _is_lenient(value) for value in values)
        case ast.Compare(_, [ast.In()], [ast.Tuple() | ast.List() | ast.Set()]):
            return True
        case ast.Compare(ast.Name(), [ast.Eq()], [ast.Constant()]):
            return True
        case ast.Compare(
            ast.Call(ast.Name("abs")),
            [ast.Lt() | ast.LtE()],
            [ast.Constant(float() | int() as margin)],
        ):
            return margin >= 0.01
    return False


def _compares_digest(comparison: ast.Compare) -> bool:
    sides = [comparison.left, *comparison.comparators]
    hashed = any(last_name(side) in {"hexdigest", "crc32", "adler32", "hash"} for side in sides)
    return hashed and any(isinstance(side, ast.Constant) for side in sides)


def _swallowing(function: Function) -> Iterator[Signal]:
    for node in own_nodes(function):
        match node:
            case ast.ExceptHandler(caught, _, body) if not caught or _EVERY_ERROR & {
                *words(caught)
            }:
                raises = any(isinstance(inner, ast.Raise) for inner in walk(node))
                computes = any(isinstance(inner, ast.Call) for inner in walk(node))
                # A flag that is set here is acted on later.
                flags = any(words(value) == ("true",) for _, value in assignments(body[-1]))
                if not (raises or flags) and (
                    not computes or value_of(getattr(body[-1], "value", node), {})
                ):
                    yield suspects.error_swallowed(node.lineno, function.name)
            case ast.Call() if last_name(node) == "suppress" and _EVERY_ERROR & {*words(node)}:
                yield suspects.error_swallowed(node.lineno, function.name)
            case ast.Try(finalbody=[*_, ast.Return() as last]):
                yield suspects.error_swallowed(last.lineno, function.name)
