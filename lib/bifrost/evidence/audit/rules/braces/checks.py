"""The assertions of a JavaScript, Go or Rust test, and whether each can fail."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bifrost.evidence.audit.rules.braces.code import Code
from bifrost.evidence.audit.rules.model import Check, Strength, comparison
from bifrost.evidence.audit.rules.words import Words, is_name, magnitude

_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_EQUAL = re.compile(r"(not|ne)?(strict|deep|loose)*(equal(s|values)?|same|is|be|eql?|(?<=ne))")
_TRUTH = {"", "ok", "assert", "true", "truthy", "betruthy", "istrue", "istruthy"}
_FALSEHOOD = {"notok", "false", "falsy", "befalsy", "isfalse"}
_CALLS = {
    "js": r"""(?:(?:assert|strict|t|tt|st|s2t) (?:\. (?:assert|strict) )?\. (\w+) \(
        |(?<!\. )(assert\w*|ok|(?:notS|s|deepS)trictEqual|(?:deepE|e)qual|throws|rejects) \()""",
    "go": r"(?:assert|require) \. (\w+) \(",
    "rust": r"(?:debug_|prop_)?(assert\w*) ! \(",
}
_NOT_CHECKS = re.compile(
    r"test|plan|end|skip|todo|only|comment|diagnostic|log|teardown|after.*|before.*|set.*|run.*"
)
_GO_FAILURE = r"\w+ \. (?:Error|Fatal|Fail)(?:f|Now)? \("
_FAILING = re.compile(r"throw|assert.*|expect|fail|reject|done|t|exit|exitCode")


def read_checks(code: Code) -> Iterator[tuple[int, Check]]:
    """Each check, with the place of its first word."""
    context = _Context(code)
    for at, check in _checks(code):
        yield at, context.weigh(at, check)


def _checks(code: Code) -> Iterator[tuple[int, Check]]:
    for at, found in code.find(re.sub(r"\n *", "", _CALLS[code.language])):
        method = next(filter(None, found.groups()))
        if not _NOT_CHECKS.fullmatch(method) and code[at - 1] != "function":
            arguments = code.arguments(code.seek(at, {"("}))[code.language == "go" :]
            yield from ((at, check) for check in _call(code, at, method, arguments))
    if code.language == "js":
        for at in code.places(r"(?<!\. )expect (?:\. soft )?\("):
            yield from ((at, check) for check in _expectation(code, at))
    failure = {"js": r"(?:throw|process \. exit \( 1)", "go": _GO_FAILURE, "rust": "panic !"}
    failures = set(code.places(failure[code.language]))
    for at in code.places("if"):
        condition, body = code.branch(at)
        if any(word in failures for word in code.outermost(body)):
            yield from ((at, check) for check in _guard(code, at, condition))


def _guard(code: Code, at: int, condition: range) -> Iterator[Check]:
    """The check in `if got := f(1); got != 2 { fail }`."""
    *arranged, last = code.split(condition, {";"}) or [condition]
    given = tuple(word for part in arranged for word in code.text(part))
    for check in _truth(code, code.line(at), last, negated=True):
        yield replace(check, actual=given + check.actual)


def _expectation(code: Code, at: int) -> Iterator[Check]:
    subject = code.seek(at, {"("})
    chain: list[str] = []
    end = code.after(subject)
    while code[end] == "." and len(chain) < 12:
        chain.append(code[end + 1])
        end += 2
    actual = code.arguments(subject)[:1]
    if not chain or (code[end] != "(" and re.match("to[A-Z]", chain[-1])):
        yield Check(code.line(at), code.text(code.inside(subject)), (), Strength.VACUOUS)
    else:
        method = "not" * ("not" in chain) + re.sub("^to(?=[A-Z])", "", chain[-1])
        yield from _call(code, at, method, actual + code.arguments(end))


def _call(code: Code, at: int, method: str, arguments: list[range]) -> Iterator[Check]:
    line, kind = code.line(at), method.lower().removeprefix("assert").strip("_")
    sides = [code.text(argument) for argument in arguments] + [(), (), ()]
    if kind in _TRUTH | _FALSEHOOD and arguments:
        yield from _truth(code, line, arguments[0], negated=kind in _FALSEHOOD)
    elif equal := _EQUAL.fullmatch(kind):
        check = comparison(line, sides[0], "!=" if equal[1] else "==", sides[1])
        vague = {"anything", "any", "objectContaining", "arrayContaining"} & set(sides[1])
        yield replace(check, strength=min(check.strength, Strength.LOOSE)) if vague else check
    elif kind == "becloseto":
        digits = magnitude(sides[2][0]) if sides[2] else 2
        yield comparison(line, sides[0], "==", sides[1], 0.1 ** max(-30, min(digits, 30)))
    elif kind == "pass":
        yield Check(line, ("pass",), (), Strength.VACUOUS)
    else:
        throws = bool(re.fullmatch("throws?|rejects|throwerror", kind))
        strength = Strength.EXACT if throws and sides[1] else Strength.LOOSE
        yield Check(line, sides[0], sides[1], strength, kind)


def _truth(code: Code, line: int, span: range, negated: bool) -> Iterator[Check]:
    each, either = ("||", "&&") if negated else ("&&", "||")
    if len(parts := code.split(span, {either})) > 1:
        sides = [c.strength for part in parts for c in _truth(code, line, part, negated)]
        yield Check(line, code.text(span), (), min([Strength.LOOSE, *sides]))
    elif len(parts := code.split(span, {each})) > 1:
        yield from (check for part in parts for check in _truth(code, line, part, negated))
    elif signs := [at for at in code.outermost(span) if code[at] in _OPPOSITE]:
        at = signs[0]
        left, right = code.text(range(span.start, at)), code.text(range(at + 1, span.stop))
        yield comparison(line, left, _OPPOSITE[code[at]] if negated else code[at], right)
    else:
        yield _plain_truth(line, code.text(span), negated)


def _plain_truth(line: int, words: Words, negated: bool) -> Check:
    if words[:1] == ("!",):
        words, negated = words[1:], not negated
    strength = Strength.LOOSE if any(map(is_name, words)) else Strength.VACUOUS
    return Check(line, words, ("false" if negated else "true",), strength)


class _Context:
    """The stretches of code in which a failure does not count, or may never happen."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.dead = dead_code(code)
        self.conditional = conditional_code(code)
        for at in code.places(r"(?:setTimeout|setImmediate|nextTick|spawn|go func \( \)) [({]"):
            self.conditional.update(code.inside(code.seek(at, {"{" if code[at] == "go" else "("})))
        for at in code.places(r"(?:throws|rejects|catch_unwind) \("):
            self.dead.update(*code.arguments(at + 1)[:1])
        for at in code.places(r"try \{"):
            catch = code.after(at + 1)
            handler = code.text(code.inside(code.seek(catch, {"{"})))
            if code[catch] == "catch" and not any(map(_FAILING.fullmatch, handler)):
                self.dead.update(code.inside(at + 1))
        for at in code.places(r"\. catch \( (?:\( (?:\w+ )?\)|\w+) => (?:\{ \}|null)"):
            self.dead.update(code.operand_before(at, {"await", "return", "="}))

    def weigh(self, at: int, check: Check) -> Check:
        if at in self.dead:
            return replace(check, strength=Strength.VACUOUS)
        code = self.code
        promised = {"rejects", "resolves"} & set(code.text(code.expression(at))[:300])
        dropped = promised and code[at - 1] not in {"await", "return", "=>"}
        guarded = at in self.conditional or code[at - 1] in {"&&", "||", "?"}
        return replace(check, conditional=True) if dropped or guarded else check


def conditional_code(code: Code) -> set[int]:
    found: set[int] = set()
    for at in code.places("if"):
        found.update(code.branch(at)[1])
    for at in code.places(r"else \{"):
        found.update(code.inside(at + 1))
    return found


def dead_code(code: Code) -> set[int]:
    """The words under `if (false)`, in a loop over nothing, or in a function that nothing names."""
    dead: set[int] = set()
    for at in code.places(r"(?:if|while) (?:\( )?(?:false|0|null) (?:\)|\{|&&)"):
        dead.update(code.branch(at)[1])
    for at in code.places(r"(?:of \[ \] \) \{|\[ \] \. forEach \()"):
        dead.update(code.inside(at + 4))
    uses = Counter(code.words)
    for function in code.functions:
        local = code.language == "js" or code.parent[function.start] >= 0
        declared = {"function", "const", "let", "var", "_"} & set(
            code.text(range(function.start - 4, function.start + 1))
        )
        exported = "export" in code.text(range(function.start - 5, function.start))
        if local and declared and not exported and uses[function.name] == 1:
            dead.update(function.body)
    return dead
