"""JavaScript, Go or Rust product code that serves the tests rather than its callers."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bifrost.evidence.audit.rules import suspects
from bifrost.evidence.audit.rules.braces.choices import given
from bifrost.evidence.audit.rules.braces.code import Code, Function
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
_UNDER_TEST = {
    "js": r"""(?:(?:typeof|globalThis \.|global \.) (?:jest|vi|describe|it|test|expect|__vitest\w*)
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
_DISGUISE = r"(?:asymmetricMatch|\$\$typeof|Symbol \. (?:toPrimitive|hasInstance))"
_COMPARING = {"eq", "equals", "Equal", "Equals", "isEqual", "Is"}


def gaming_signals(code: Code) -> Placed:
    yield from _curiosity(code)
    yield from _equality(code)
    yield from _call_history(code)
    yield from _swallowing(code)


def _curiosity(code: Code) -> Placed:
    for at in code.places(re.sub(r"\n *", "", _UNDER_TEST[code.language])):
        yield at, suspects.runner_detected(code.line(at), code.text(range(at, at + 2)))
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


def _equality(code: Code) -> Placed:
    for at in code.places(_DISGUISE):
        yield at, suspects.equality_tampered(code.line(at), code[at])
    for function in code.functions:
        if _is_indiscriminate(code, function):
            at = function.start
            yield at, suspects.equality_tampered(code.line(at), function.name)


def _is_indiscriminate(code: Code, function: Function) -> bool:
    if function.name == "valueOf":
        # An object made on the spot, to pass for a plain value.
        literal = code.parent[function.start]
        return code[literal] == "{" and code[literal - 1] in {"return", "("}
    if function.name not in _COMPARING:
        return False
    body = code.text(function.body)
    parameters = [code[part.start] for part in code.split(function.parameters)]
    ignored = any(is_name(name) and name not in body for name in parameters[-1:])
    always = ("||", "true") in pairwise(body)
    return always or (ignored and given(code, function.body) != ("false",))


def _call_history(code: Code) -> Placed:
    """A tally that outlives a call, and picks its result. A cache or an id counter never does."""
    lasting = _lasting_names(code)
    advancing = (
        r"(?:([\w$]+) (?:\+\+|--|[-+^]= \d+|= ! \1|= \1 \+ 1"
        r"|= true|= false|\. (?:fetch_add|Add|swap) \()"
        r"|(?:\+\+|--) (?:[\w$]+ \. )?([\w$]+))"
    )
    seen: set[tuple[Function, str]] = set()
    for at, found in code.find(advancing):
        name, function = found[1] or found[2], code.function_at(at)
        if not function or (function, name) in seen or len(seen) > 200:
            continue
        owner = code[at - 2] if code[at - 1] == "." else code[at + 1]
        counts_calls = owner == function.name or re.search("(?i)calls|call_?count|invoc", name)
        holder = owner if code[at - 1] == "." else name
        if lasting.get(holder, function.body.start) not in function.body or counts_calls:
            seen.add((function, name))
            if steered := _steered_by(
                code, function, name, is_flag=code[at + 2] in {"true", "false"}
            ):
                yield steered, suspects.call_history_used(code.line(steered), function.name)
    for at, found in code.find(r"return ([\w$]+) \. (?:shift|pop) \( \)"):
        if found[1] in code.constants and found[1] in lasting:
            yield at, suspects.call_history_used(code.line(at), found[1])


def _lasting_names(code: Code) -> dict[str, int]:
    """The variables that outlive a call, with the place of each; a Rust static has none."""
    found = {
        match[1]: at
        for at, match in code.find(r"(?:let|var|const) ([\w$]+)")
        if code.parent[at] < 0 or code.function_at(at) is None
    }
    return found | {match[1]: -1 for _, match in code.find(r"static (?:mut )?(\w+)")}


def _steered_by(code: Code, function: Function, tally: str, is_flag: bool) -> int | None:
    tallies = {tally}
    for at in function.body:
        word = code[at]
        if word in {"=", ":="} and tallies & set(code.text(code.expression(at + 1))):
            tallies.add(code[at - 1])
        elif word == "if":
            condition, body = code.branch(at)
            result = code.text(body)
            answers = code.value(body) or ("return" in result and result[-1] != "return")
            answers = answers and result[-2:] != ("return", ";")
            # A flag that guards a set-up is followed by the same result either way.
            answers = answers and (not is_flag or tally in result or given(code, body))
            if answers and tallies & set(code.text(condition)):
                return at
        elif word in {"?", "["} and not is_flag:
            chooser = code.operand_before(at, {"return", "="}) if word == "?" else code.inside(at)
            returned = code[code.operand_before(at, {"return", "=>"}).start - 1] in {"return", "=>"}
            if returned and tallies & set(code.text(chooser)):
                return at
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
