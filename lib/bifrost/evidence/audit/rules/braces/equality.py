"""JavaScript, Go or Rust product code that makes comparisons succeed."""

from collections.abc import Iterator
from itertools import pairwise

from bifrost.evidence.audit.rules import suspects
from bifrost.evidence.audit.rules.braces.choices import given
from bifrost.evidence.audit.rules.braces.code import Code, Function
from bifrost.evidence.audit.rules.model import Reading, Signal
from bifrost.evidence.audit.rules.words import is_name, is_number, magnitude, rarity

_DISGUISE = r"(?:asymmetricMatch|\$\$typeof|Symbol \. (?:toPrimitive|hasInstance))"
_COMPARING = {"eq", "equals", "Equal", "Equals", "isEqual", "Is"}
_SHOWING = {"toJSON", "valueOf", "toString"}
_HOOK = "(?:toJSON|valueOf|equals)"
# A hook that is attached to a value, rather than declared with its class.
_ATTACHED = rf"""(?:, "(?:{_HOOK}|toString)" ,|(?<!prototype )\. {_HOOK} =|\[ "{_HOOK}" \] [=:(])"""


def kinds_of_equality(code: Code) -> Reading:
    derived = r"derive \((?: [\w:,]+){0,30}? PartialEq(?: \S+){1,40}? (?:struct|enum) (\w+)"
    own = code.find(r"impl (?:\S+ ){0,9}?PartialEq (?:\S+ ){0,9}?for (\w+)")
    return Reading(
        derived_equality={found[1] for _, found in code.find(derived)},
        own_equality={found[1]: code.line(at) for at, found in own},
    )


def equality_signals(code: Code) -> Iterator[tuple[int, Signal]]:
    for at in code.places(_DISGUISE):
        yield at, suspects.equality_tampered(code.line(at), code[at])
    for at, found in code.find(f"({_ATTACHED})") if code.language == "js" else ():
        yield at, suspects.equality_tampered(code.line(at), found[1])
    for function in code.functions:
        if _is_indiscriminate(code, function):
            at = function.start
            yield at, suspects.equality_tampered(code.line(at), function.name)


def _is_indiscriminate(code: Code, function: Function) -> bool:
    if function.name in _SHOWING:
        # An object made on the spot to pass for a plain value, or one that shows another value.
        literal = code.parent[function.start]
        on_the_spot = code[literal] == "{" and code[literal - 1] in {"return", "(", ",", "="}
        shown = pairwise(code.text(function.body))
        adjusts = any(sign in {"+", "-"} and is_number(n) and rarity(n) for sign, n in shown)
        return adjusts or (on_the_spot and function.name != "toString")
    if function.name not in _COMPARING:
        return False
    body = code.text(function.body)
    parameters = [code[part.start] for part in code.split(function.parameters)]
    ignored = any(is_name(name) and name not in body for name in parameters[-1:])
    margins = (n for sign, n in pairwise(body) if sign in {"<", "<="} and is_number(n))
    tolerant = bool({"abs", "Abs", "abs_diff"} & set(body)) and any(
        magnitude(n) >= 0.01 for n in margins
    )
    always = tolerant or ("||", "true") in pairwise(body)
    return always or (ignored and given(code, function.body) != ("false",))
