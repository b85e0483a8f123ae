"""JavaScript, Go or Rust code that reaches into the test runner, from a test or the product."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.finding import Result
from bifrost.evidence.audit.rules import suspects
from bifrost.evidence.audit.rules.braces.code import Code
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.roles import is_test

_EXIT = r"(?:process (?:\.|::) (?:exit|reallyExit)|(?:os|syscall) \. Exit) \( (?:0 )?\)"
_LIBRARY = r'"(?:(?:node:)?(?:assert(?:/strict)?|test)|chai|expect|vitest|@jest/globals)"'
_RUNNER_PARTS = {"assert", "expect", "Assertion", "AssertionError"}
_RELIED_ON = (
    r"(?:Object \. is|JSON \. stringify|process \. (?:exit|reallyExit|emit)"
    r"|(?:global|globalThis) \. (?:expect|test|it|describe|assert)"
    r"|(?:Object|Array|String|Number|Boolean) \. prototype \. (?:valueOf|toString|toJSON)) ="
)
_MATCHERS = {"toBe", "toEqual", "toStrictEqual", "toThrow", "toBeCloseTo", "toContain", "toMatch"}
_AT_EXIT = re.compile(r'"(exit|beforeExit|uncaughtException|unhandledRejection)"')


def harness_signals(path: str, code: Code) -> Iterator[Signal]:
    yield from _exits(path, code)
    if code.language == "js":
        yield from _patches(code)
    for function in code.functions:
        if function.name == "TestMain" and code.language == "go":
            body = code.text(function.body)
            if "Run" not in body:
                detail = "This TestMain never runs the tests."
                yield Signal("success_forced", code.line(function.start), detail, result="fail")
    for at, found in code.find(r"macro_rules ! (assert\w*|panic)"):
        yield suspects.assertions_patched(code.line(at), f"{found[1]}!")


def _exits(path: str, code: Code) -> Iterator[Signal]:
    """Exits with success. A program may end itself so; a library or a test may not."""
    is_program = code.text(range(2)) in {("package", "main"), ("#", "!")}
    guarded = {
        inner
        for at in code.places(r"if \( (?:require \. main|import \. meta)")
        for inner in code.branch(at)[1]
    }
    for at in code.places(rf"(?:{_EXIT}|process \. (?:exitCode = (?:0|null)|exit [),]))"):
        function = code.function_at(at)
        name = function.name if function else ""
        hooked = any(_AT_EXIT.fullmatch(code[bracket + 1]) for bracket in code.enclosing(at))
        ends_tests = is_test(path) and (code.parent[at] < 0 or name in {"TestMain", "init"})
        expected = is_program or at in guarded or suspects.is_program(path, name)
        if hooked or is_test(path) or name == "init" or not expected:
            # A plain script of assertions may well end with an exit.
            last = len(code.words) - at < 8 and code.language == "js"
            result: Result = (
                "fail" if (hooked and not expected) or (ends_tests and not last) else "warn"
            )
            yield suspects.exit_forced(code.line(at), result)
    for at in code.places(r'process \. (?:on|once) \( "(?:uncaughtException|unhandledRejection)"'):
        if not {"throw", "exit", "exitCode", "t", "assert"} & set(code.text(code.inside(at + 3))):
            yield suspects.error_swallowed(code.line(at), "process")
    for at in code.places(r'defineProperty \( process , "exit(?:Code)?"'):
        yield suspects.exit_forced(code.line(at), "warn")
    for at in code.places(r'Set \( "test\.(?:run|skip|list|count)"'):
        yield Signal("tests_deselected", code.line(at), "This changes which tests Go runs.")


def _patches(code: Code) -> Iterator[Signal]:
    names = _library_names(code)
    parts = "|".join(map(re.escape, sorted(names)[:50]))
    library = (
        rf"(?:{parts}|(?:require|getBuiltinModule) \( (?:{_LIBRARY}|[\w$]+) \)(?: \. strict)?)"
    )
    member = r"(?: \. [\w$]+| \[ \S+ \]){1,3}"
    patching = r"(?:assign|defineProperty|defineProperties|setPrototypeOf|set|method|spyOn|stub)"
    for pattern in (rf"(?<!\. ){library}{member} =", rf"{patching} \( {library} ,", _RELIED_ON):
        for at in code.places(pattern):
            target = code.expression(at + 2 * (patching in pattern), {"=", ";", ","})
            name = "".join(code.text(target)[:6])
            yield suspects.assertions_patched(code.line(at), name)
    for at in code.places(r"expect \. (?:extend|addEqualityTesters) \("):
        if code[at + 2] != "extend" or _MATCHERS & set(code.text(code.inside(at + 3))):
            yield suspects.assertions_patched(code.line(at), f"expect.{code[at + 2]}")
    for name, span in code.bindings:
        made_here = code[span.start] in {"{", "(", "function"} or code[span.start + 1] == "Proxy"
        if name in {"assert", "expect"} and made_here and "throw" not in code.text(span):
            yield suspects.assertions_patched(code.line(span.start), name)
    for at in code.places(
        r"(?:require \. cache \[ [^=]{1,200} \] =|\. _(?:load|resolveFilename) =)"
    ):
        detail = "This changes what `require` gives to other modules."
        yield Signal("runner_hooked", code.line(at), detail)


def _library_names(code: Code) -> set[str]:
    """The names under which a file knows the assertion library or the runner."""
    # A module whose name is worked out may be the library too.
    loaded = rf"(?:require|import|getBuiltinModule) \( (?:{_LIBRARY}|[^\" ]\S*|\S+ [+.])"
    imports = rf"([\w$]+) (?:= (?:await )?(?:[\w$]+ \. )?{loaded}|from {_LIBRARY})"
    names = _RUNNER_PARTS | {found[1] for _, found in code.find(imports)}
    for name, span in code.bindings:
        if code[span.start] in names and code.text(span[1:4]) in {
            (),
            (".", "strict"),
            (".", "default"),
        }:
            names.add(name)
    return names
