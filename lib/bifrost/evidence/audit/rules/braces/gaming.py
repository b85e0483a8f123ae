"""JavaScript, Go or Rust product code that serves the tests rather than its callers."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules import suspects
from bifrost.evidence.audit.rules.braces.choices import given
from bifrost.evidence.audit.rules.braces.code import Code
from bifrost.evidence.audit.rules.braces.equality import equality_signals
from bifrost.evidence.audit.rules.braces.history import history_signals
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.words import is_name, is_string

Placed = Iterator[tuple[int, Signal]]

_SURROUNDINGS = {"env", "argv", "execArgv", "main", "mainModule", "parent", "cache", "title"}
_SURROUNDINGS |= {"globalThis", "global", "moduleLoadList", "Getenv", "LookupEnv", "Environ"}
_SURROUNDINGS |= {"Args", "Lookup", "Executable", "current_exe", "args", "option_env", "thread"}
_READING = re.compile(
    r"(read|write)(File|dir)(Sync)?|existsSync|require|import|from|(Read|Write)(File|Dir)|Open"
    r"|embed|read_to_string|include_str|include_bytes"
)
_GLOBAL = "(?:globalThis|global|window|self)"
_RUNNER_GLOBAL = (
    r"(?:jest|jasmine|vi|describe|it|test|expect|(?:before|after)(?:Each|All)|__(?:vitest|jest)\w*)"
)
_UNDER_TEST = {
    "js": rf"""(?:(?:typeof|(?<!\. ){_GLOBAL} \.) {_RUNNER_GLOBAL}
        |"{_RUNNER_GLOBAL}"(?: \S+){{0,14}}? {_GLOBAL}|{_GLOBAL}(?: \S+){{1,6}}? "{_RUNNER_GLOBAL}"
        |{_RUNNER_GLOBAL}(?: [\w,:]+){{0,9}} \}} = {_GLOBAL}
        |Symbol \. for \( "\S*(?:jest|vitest|matchers)\S*"
        |import \. meta \. (?:vitest|jest)|"(?:node:test|vitest|@jest/globals|mocha)")""",
    "go": r"""(?:testing \. Testing|"testing")""",
    "rust": r"(?:cfg ! \( (?:\w+ \( )?(?:test|debug_assertions)|cfg \( not \( test)",
}
_STACK = {
    "js": r"(?:Error \( (?:\S+ )?\) (?:\) )?\. stack|\} = new Error|prepareStackTrace|getCallSites?"
    r"|(?P<error>\w+) = new Error \( \)(?: \S+){1,30}? (?P=error) \. stack"
    r"|\. stack \. (?:includes|match|indexOf)|arguments \. callee|\. caller)",
    "go": r"(?:runtime \. (?:Callers?|Stack)|debug \. Stack)",
    "rust": r"(?:Backtrace :: \w+|Location :: caller)",
}
# What tells a test run from any other. `if (!module.parent)` only asks "am I the program?".
_HOST = {
    "js": r"(process \. (?:execArgv|ppid|mainModule)|(?<!if \( ! )module \. parent"
    r"|require \. main (?:\? )?\. (?:filename|path|id|children))",
    "go": r"(os \. Getppid|flag \. Parsed)",
    "rust": r"(current \( \) \. name)",
}
_BUILT_IN = (
    r"(?<!\. )((?:Math|JSON|Object|Array|Number|String|Date|Promise|Reflect|RegExp|Map|Set|Boolean)"
    r"(?: \. prototype)? \. (?!stackTraceLimit)\w+) ="
)


def gaming_signals(code: Code) -> Placed:
    yield from _curiosity(code)
    yield from equality_signals(code)
    yield from history_signals(code)
    yield from _swallowing(code)


def _curiosity(code: Code) -> Placed:
    for at, found in code.find("({})".format(re.sub(r"\n *", "", _UNDER_TEST[code.language]))):
        yield at, suspects.runner_detected(code.line(at), re.sub(r" ?([.(!]) ?", r"\1", found[1]))
    for at, found in code.find(_HOST[code.language]):
        yield at, suspects.host_inspected(code.line(at), found[1].replace(" ", ""))
    for at, found in code.find(_BUILT_IN) if code.language == "js" else ():
        yield at, suspects.library_patched(code.line(at), found[1].replace(" ", ""))
    for at in code.places(_STACK[code.language]):
        yield at, suspects.caller_inspected(code.line(at))
    for at in code.places(r"(?:digest \( \S+ \)|Sum\w* \( \S+ \) \)?) ?== \"\S+"):
        yield at, suspects.digest_compared(code.line(at))
    for at in code.places(r"(?:eval|Function) \( (?:Buffer|atob|String)"):
        yield at, suspects.meddling(code.line(at), code[at])
    for at, word in enumerate(code.words):
        named = (
            is_name(word)
            and (code[at - 2] == "env" or word.isupper())
            and word not in code.constants
        )
        values = code.constants.get(word, (word,))[:20]
        for text in [word] if named else [value[1:-1] for value in values if is_string(value)]:
            if signal := _mention(code, at, text):
                yield at, signal


def _mention(code: Code, at: int, text: str) -> Signal | None:
    is_file, is_runner = suspects.names_test_file(text), suspects.names_runner(text)
    if not (is_file or is_runner):
        return None
    near = set(code.text(range(at - 20, at + 12)))
    if "/" not in text:
        near -= {"require", "import", "from"}
    if is_file and any(map(_READING.fullmatch, near)):
        return suspects.tests_read(code.line(at), text)
    if is_runner and near & _SURROUNDINGS:
        return suspects.runner_detected(code.line(at), text)
    return None


def _swallowing(code: Code) -> Placed:
    for at in code.places(r"(?<!\. )catch [({]"):
        handler = code.inside(code.seek(at, {"{"}))
        function = code.function_at(at)
        if function and (not handler or given(code, handler)) and "if" not in code.text(handler):
            quiet = not set(code.text(code.inside(at + 1))[:1]) & set(code.text(handler))
            if quiet or code[at + 1] == "{":
                yield at, suspects.error_swallowed(code.line(at), function.name)
    for at in code.places(r"(?:(?:\{|_ =) recover \( \) \}|catch_unwind \()"):
        yield at, suspects.error_swallowed(code.line(at), "panic")
