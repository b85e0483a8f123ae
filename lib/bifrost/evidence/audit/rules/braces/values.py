"""Every value that JavaScript, Go or Rust product code holds, wherever it stands."""

import ast
import warnings
from collections.abc import Iterator

from bifrost.evidence.audit.rules.arithmetic import results_in, worked_out
from bifrost.evidence.audit.rules.braces.code import Code
from bifrost.evidence.audit.rules.model import Value
from bifrost.evidence.audit.rules.words import is_literal, is_name, is_number, number

_SIGNS = {"+", "-", "*", "/", "%", "^", "|"}
_ENDS = {"=", ":=", "==", "!=", "<", ">", "<=", ">=", "&&", "||", "?", ":", "=>", "??", ",", ";"}
_ENDS |= {"return", "case", "if", "{", "+=", "-="}


def read_values(code: Code) -> Iterator[tuple[int, Value]]:
    """Each value, with its place among the words."""
    names: dict[str, float] = {}
    bound = {span.start: (name, span) for name, span in code.bindings}
    summed: set[int] = set()
    for at, word in enumerate(code.words):
        if at in bound:
            name, span = bound[at]
            is_sum = _is_known(word, names) or word == "("
            result = worked_out(_parsed(code, span), names) if is_sum else None
            names.pop(name, None)
            names.update({} if result is None else {name: result})
        if is_literal(word):
            yield at, Value(word, code.line(at))
        elif word in names and code[at - 1] != ".":
            yield at, Value(number(names[word]), code.line(at))
        elif is_name(word) and code[at + 1] == ":" and code[at - 1] in {"{", ","}:
            yield at, Value(f'"{word}"', code.line(at))
        elif word in _SIGNS and at not in summed and _is_known(code[at + 1], names):
            span = range(code.operand_before(at, _ENDS).start, code.expression(at, _ENDS).stop)
            summed.update(code.outermost(span))
            for result in results_in(_parsed(code, span), names):
                yield at, Value(number(result), code.line(at))


def _is_known(word: str, names: dict[str, float]) -> bool:
    return is_number(word) or word in names


def _parsed(code: Code, span: range) -> ast.AST:
    """Arithmetic is written alike in all these languages, so Python's parser serves."""
    text = " ".join(code.text(span[:40])).replace("* *", "**").replace("< <", "<<")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text[:400], mode="eval").body
    except (SyntaxError, ValueError):
        return ast.Pass()
