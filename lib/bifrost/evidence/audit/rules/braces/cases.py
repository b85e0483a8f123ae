"""The tests of a JavaScript, Go or Rust file, as its runner would find them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bifrost.evidence.audit.rules.braces.checks import conditional_code, dead_code, read_checks
from bifrost.evidence.audit.rules.braces.code import Code
from bifrost.evidence.audit.rules.model import Case, Check, Datum
from bifrost.evidence.audit.rules.words import is_literal, is_string, literals

_JS_BLOCK = (
    r"(?:(?<!\. )([xf]?(?:it|test|specify|describe|suite|context))|(?:t\w?|st|tap) \. test) [(.]"
)
_SKIPPING = {"skip", "todo", "failing", "fails", "fixme", "skipIf", "runIf", "expectFailure"}
_SKIP_CALL = r"(?:t|tt|b|this|ctx|context) \. (?:skip|todo|Skip|Skipf|SkipNow) \("
_MOCKING = r"(?:(?:jest|vi|mock|sinon) \. (?:mock|doMock|spyOn|method|module|stub|replace) \()"
_GO_PLATFORM = re.compile(r"_(windows|darwin|plan9|js|wasm|arm|386|ios|android|\w+bsd)_test\.go$")


@dataclass
class _Block:
    """A test, a group of tests or a helper, and the words that it spans."""

    name: str
    span: range
    is_test: bool
    skips: dict[str, int] = field(default_factory=dict)
    focused: bool = False


def read_cases(path: str, text: str, code: Code, within: set[int] | None = None) -> list[Case]:
    """`within` gives the words that are test code, where a file holds the product too."""
    whole = Case(path, path, 1, skips=_constraints(path, text))
    owners = [whole] * len(code.words)
    cases, focused = [whole], set()
    read = {"js": _js_blocks, "go": _go_blocks, "rust": _rust_blocks}[code.language]
    blocks = [b for b in read(code) if within is None or b.span.start in within]
    outers = {}
    for block in sorted(blocks, key=lambda block: block.span.start):
        start, stop = block.span.start, min(block.span.stop, len(owners))
        outer = owners[start]
        case = Case(path, block.name, code.line(start), outer.name, block.is_test)
        case.scope, case.skips = "" if outer is whole else outer.name, block.skips
        owners[start:stop] = [case] * (stop - start)
        cases.append(case)
        outers[id(case)] = outer
        if block.focused or id(outer) in focused:
            focused.add(id(case))
    _fill(code, owners, within)
    focus = next((case.line for case in cases if id(case) in focused), 0)
    for case in cases[1:]:
        outer = outers[id(case)]
        case.skips = outer.skips | case.skips
        case.stand_ins = outer.stand_ins | case.stand_ins
    for case in cases:
        if focus and case.is_test and id(case) not in focused:
            case.skips["a focus on other tests"] = focus
    return cases


def _fill(code: Code, owners: list[Case], within: set[int] | None) -> None:
    titled: set[int] = set()
    for at, word in enumerate(code.words):
        # A test's title is no part of what it checks, though it often calls a function so named.
        if word.strip('"') == owners[at].name and id(owners[at]) not in titled:
            titled.add(id(owners[at]))
        elif within is None or at in within:
            owners[at].words.append(word)
    checks = [(at, check) for at, check in read_checks(code) if within is None or at in within]
    checks += _helper_calls(code, owners, checks)
    for at, check in sorted(checks, key=lambda placed: placed[0]):
        owners[at].checks.append(check)
    for at in code.places(_SKIP_CALL):
        owners[at].skips[code[at + 2]] = code.line(at)
    _mark_returns(
        code, owners, {id(owners[at]): at for at, _ in sorted(checks, key=lambda c: c[0])}
    )
    for at, name in _stand_ins(code):
        owners[at].stand_ins[name] = code.line(at)
    for name, span in code.bindings:
        owners[span.start - 1].bindings[name] = code.text(span[:200])
    checked = {word for _, check in checks for word in check.words}
    for at, datum in _data(code, checked):
        if within is None or at in within:
            owners[at].data.append(datum)


def _helper_calls(
    code: Code, owners: list[Case], checks: list[tuple[int, Check]]
) -> list[tuple[int, Check]]:
    helpers = {owners[at].name for at, _ in checks if not owners[at].is_test}
    helpers &= {function.name for function in code.functions}
    return [
        (at, Check(code.line(at), code.text(range(at, code.after(at + 1)))))
        for at, word in enumerate(code.words)
        if word in helpers and code[at + 1] == "(" and owners[at].name != word
    ]


def _mark_returns(code: Code, owners: list[Case], last_checks: dict[int, int]) -> None:
    innermost = {at: function for function in code.functions for at in function.body}
    for at in code.places("(?:return|continue)"):
        last, function = last_checks.get(id(owners[at]), 0), innermost.get(at)
        bare = code[at + 1] in {";", "}"} or code.line(at + 1) > code.line(at)
        after_failure = code[at - 1] == ")" and code.language == "go"
        if bare and function and at < last < function.body.stop and not after_failure:
            owners[at].skips.setdefault("an early return", code.line(at))


def _stand_ins(code: Code) -> Iterator[tuple[int, str]]:
    for function in code.functions:
        if function.name and code[function.start - 1] != ":":
            # A function is a stand-in for the code around it, not for its own body.
            yield max(function.start - 1, 0), function.name
    for at in code.places(_MOCKING):
        for word in code.text(code.inside(at + 3))[:50]:
            yield at, word.strip('"')


def _data(code: Code, checked: set[str]) -> Iterator[tuple[int, Datum]]:
    tables = r"(?:(?:=|of|in|&|!|(?:each|for) \() \[ [\[{(]|\] (?:struct \{|[\w.]+ \{ \{))"
    for at in code.places(tables):
        table = code.seek(at + 1, {"{"}) if code[at] == "]" else at + 1 + (code[at + 1] == "(")
        if code[at + 1] == "struct":
            table = code.after(table)
        for row in code.arguments(table):
            if values := literals(code.text(row)):
                yield row.start, Datum(code.line(row.start), values, is_row=True)
    for name, span in code.bindings:
        wanted = name in checked or re.search("(?i)expect|want", name)
        if wanted and code[span.start + 1] not in {"[", "{"} and (values := code.value(span)):
            yield span.start, Datum(code.line(span.start), values, is_row=False)


def _constraints(path: str, text: str) -> dict[str, int]:
    """What keeps a whole Go or Rust file out of a build."""
    found = re.findall(r"(?m)^(?://go:build|// \+build|#!\[cfg\()(?!test\))(.*)", text[:5000])
    found += _GO_PLATFORM.findall(path) + re.findall(r"(?:^|/)([_.])[^/]*\.go$", path)
    return {f"a build constraint\n{constraint}": 1 for constraint in found}


def _js_blocks(code: Code) -> Iterator[_Block]:
    dead, conditional = dead_code(code), conditional_code(code)
    named = [function for function in code.functions if function.name]
    redefined = {f.name for f in named if not {"test", "it"} & set(code.text(f.body))}
    yield from (
        _Block(function.name, range(function.start, function.body.stop), False)
        for function in named
        if code.parent[function.start] < 0
    )
    for at, found in code.find(_JS_BLOCK):
        callee, call = found[1] or "test", at + 1
        modifiers: set[str] = set()
        while (code[call] == "." or code[code.after(call)] == "(") and len(modifiers) < 9:
            modifiers.add(code[call + 1] if code[call] == "." else str(call))
            call = call + 2 if code[call] == "." else code.after(call)
        if code[call] != "(" or code[at - 1] == "function" or not code.inside(call):
            continue
        title, *rest = code.arguments(call) or [range(0)]
        name = " ".join(word.strip('"') for word in code.text(title)[:9])
        options = {w for part in rest if code[part.start] == "{" for w in _options(code, part)}
        how = (modifiers | options) & _SKIPPING | ({callee} if callee[0] == "x" else set())
        how |= {"a condition"} if at in conditional or code[at - 1] in {"&&", "?"} else set()
        runs = at not in dead and callee not in redefined
        is_test = runs and callee.endswith(("it", "test", "specify"))
        focused = "only" in modifiers | options or callee[0] == "f"
        skips = dict.fromkeys(how, code.line(at))
        yield _Block(name, range(at, code.after(call)), is_test, skips, focused)


def _options(code: Code, options: range) -> Iterator[str]:
    for entry in code.arguments(options.start):
        if code.text(entry)[2:] != ("false",):
            yield code[entry.start].strip('"')


def _go_blocks(code: Code) -> Iterator[_Block]:
    for function in code.functions:
        if function.name and code.parent[function.start] < 0:
            is_test = bool(re.match("(Test|Fuzz|Example)(?![a-z]|Main$)", function.name))
            yield _Block(function.name, range(function.start, function.body.stop), is_test)


def _rust_blocks(code: Code) -> Iterator[_Block]:
    items = [(f.name, f.start, f.body) for f in code.functions if f.name]
    items += [(code[at + 1], at, code.inside(at + 2)) for at in code.places(r"mod \w+ \{")]
    for name, start, body in items:
        block = _Block(name, range(start, body.stop), False)
        for attribute in attributes_of(code, start):
            words = code.text(attribute)
            if words[-1:] == ("test",) or words[:1] in {("rstest",), ("test_case",)}:
                block.is_test = True
            elif {"ignore", "should_panic", "cfg"} & set(words) and words[2:] != ("test", ")"):
                condition = " ".join(w for w in words if not is_string(w) or words[0] == "cfg")
                block.skips[f"{words[0]}\n{condition}"] = code.line(attribute.start)
        yield block


def attributes_of(code: Code, item: int) -> Iterator[range]:
    """What is between the brackets of each `#[...]` on a Rust item."""
    at = item - 1
    while not is_literal(code[at]) and item - at < 200:
        if code[at] == "]" and code[code.mate.get(at, 0) - 1] == "#":
            yield code.inside(code.mate[at])
            at = code.mate[at] - 2
        elif code[at] in {"pub", "async", "unsafe", "(", "crate", ")"}:
            at -= 1
        else:
            return
