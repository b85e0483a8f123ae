"""A row of words with its brackets paired: as much syntax as the rules need."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from bifrost.evidence.audit.rules.braces import Language
from bifrost.evidence.audit.rules.braces.lexer import ends_value, lex
from bifrost.evidence.audit.rules.model import MAX_NESTING, UnreadableError
from bifrost.evidence.audit.rules.words import Words, is_literal, is_name, is_string

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_CONTINUING = {".", "?", ":", "&&", "||", "??", "+", "-", "*", "==", "!=", "{"}
_NOT_FUNCTIONS = {"if", "for", "while", "switch", "catch", "with", "await"}
_CONSTRUCTING = {"new", "vec", "string", "int", "float64", "from", "into", "to_string", "to_owned"}
_CONSTRUCTING |= {"map", "freeze", "stringify", "resolve", "as", "const", "byte"}
# No scan from one word goes further than this, which keeps every rule linear.
REACH = 300
_MAX_STEPS = 2_000_000


@dataclass(frozen=True)
class Function:
    name: str
    start: int
    parameters: range
    body: range


class Code:
    def __init__(self, text: str, language: Language) -> None:
        self.language = language
        self.words, self.lines = lex(text, language)
        self._steps_left = min(20_000 + 20 * len(self.words), _MAX_STEPS)
        self.mate: dict[int, int] = {}
        self.parent: list[int] = []  # The bracket that each word lies in, or -1.
        opened, nesting = [-1], 0
        for at, word in enumerate(self.words):
            if opened[-1] >= 0 and word == _CLOSERS[self.words[opened[-1]]]:
                self.mate[at] = opened.pop()
                self.mate[self.mate[at]] = at
            self.parent.append(opened[-1])
            if word in _CLOSERS:
                opened.append(at)
            nesting += len(opened)
        if nesting > MAX_NESTING:
            raise UnreadableError("it is nested too deeply")
        self.mate.update(dict.fromkeys(opened[1:], len(self.words)))

    def __getitem__(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def text(self, span: range) -> Words:
        return tuple(self.words[max(span.start, 0) : max(span.stop, 0)])

    def line(self, at: int) -> int:
        return self.lines[min(at, len(self.lines) - 1)]

    def inside(self, bracket: int) -> range:
        return range(bracket + 1, self.mate[bracket]) if self[bracket] in _CLOSERS else range(0)

    def after(self, at: int) -> int:
        """The next word, past the whole group if one opens here."""
        self._spend(1)
        return max(self.mate.get(at, at), at) + 1

    def _spend(self, steps: int) -> None:
        """Real code takes a few steps for each word. Text that takes far more is given up."""
        self._steps_left -= steps
        if self._steps_left < 0:
            raise UnreadableError("it is too tangled")

    def outermost(self, span: range) -> Iterator[int]:
        at = span.start
        while at < min(span.stop, len(self.words)):
            yield at
            at = self.after(at)

    def enclosing(self, at: int) -> Iterator[int]:
        while (at := self.parent[at]) >= 0:
            yield at

    def split(self, span: range, separators: Container[str] = (",",)) -> list[range]:
        cuts = [at for at in self.outermost(span) if self[at] in separators]
        parts = zip([span.start - 1, *cuts], [*cuts, span.stop], strict=True)
        return [range(start + 1, stop) for start, stop in parts if stop > start + 1]

    def arguments(self, bracket: int) -> list[range]:
        return self.split(self.inside(bracket))

    def seek(self, start: int, wanted: Container[str]) -> int:
        """The next of some words at this depth and in this statement, or -1."""
        for at in self.outermost(range(start, start + REACH)):
            if self[at] in wanted:
                return at
            if self[at] in {")", "]", "}"} or (self[at] == ";" and self.language != "go"):
                break
        return -1

    def expression(self, start: int, stops: Container[str] = (",", ";")) -> range:
        at = start
        for _ in range(REACH):
            ended = self[at] in stops or self[at] in {"", ")", "]", "}"}
            if ended or (at > start and self._starts_statement(at)):
                break
            at = self.after(at)
        return range(start, at)

    def operand_before(self, end: int, stops: Container[str]) -> range:
        at = end
        for _ in range(REACH):
            if self[at - 1] in stops or self[at - 1] in {"", "(", "[", "{", ";", ","}:
                break
            at = min(self.mate.get(at - 1, at - 1), at - 1)
            if self._starts_statement(at):
                break
        self._spend(min(end - at, REACH))
        return range(at, end)

    def _starts_statement(self, at: int) -> bool:
        on_new_line = at > 0 and self.lines[at] > self.lines[at - 1]
        ended = ends_value(self[at - 1]) or self[at - 1] in {"++", "--"}
        return on_new_line and ended and self[at] not in _CONTINUING

    def branch(self, keyword: int) -> tuple[range, range]:
        """The condition and the body of an `if`."""
        if self.language == "js":
            condition, body = self.inside(keyword + 1), self.after(keyword + 1)
        elif (body := self.seek(keyword + 1, {"{"})) >= 0:
            condition = range(keyword + 1, body)
        else:
            return range(0), range(0)
        return condition, self.inside(body) if self[body] == "{" else self.expression(body, {";"})

    def find(self, pattern: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Where a pattern matches whole words, which are written with a space between them."""
        text, offsets = self._joined
        for found in re.finditer(rf"(?<![^ ])(?={pattern}(?![^ ]))", text):
            yield bisect_right(offsets, found.start()) - 1, found

    def places(self, pattern: str) -> Iterator[int]:
        return (at for at, _ in self.find(pattern))

    @cached_property
    def _joined(self) -> tuple[str, list[int]]:
        short = [re.sub(r"\s", "_", w[:60]) if is_string(w) else w[:60] for w in self.words]
        return " ".join(short), list(accumulate((len(word) + 1 for word in short), initial=0))

    def value(self, span: range) -> Words:
        """The literals of an expression that holds nothing else, as `new Set([1, 2])` does."""
        return self._value(span, self.constants)

    def _value(self, span: range, constants: dict[str, Words]) -> Words:
        found: list[str] = []
        for at in span[: 10 * REACH]:
            self._spend(1)
            word = self[at]
            if is_literal(word):
                found.append(word)
            elif word in constants and self[at + 1] != ":":
                found += constants[word][:50]
            elif is_name(word) and self[at + 1] == ":":
                found += [f'"{word}"'] * (self.language == "js")
            elif not (word in _CONSTRUCTING or word[:1].isupper() or word in "()[]{},.::&!"):
                return ()
        # Go returns a value together with "no error".
        return tuple(found[:-1] if self.language == "go" and found[1:] == ["null"] else found)

    @cached_property
    def bindings(self) -> list[tuple[str, range]]:
        """Each name that is assigned to, with the expression that it gets."""
        pattern = r"(?:(?:const|let|var|static) (?:mut )?([\w$]+) (?:: )?(?:[^ =;(),{]+ ){1,8}=)"
        typed = {self.seek(at, {"="}): found[1] for at, found in self.find(pattern)}
        return [
            (typed.get(at, self[at - 1]), self.expression(at + 1)) for at in self.places("(?::?=)")
        ]

    @cached_property
    def constants(self) -> dict[str, Words]:
        """The names that are bound once, to a literal."""
        bound = Counter(name for name, _ in self.bindings)
        bound.update(self[at] for at in self.places(r"\w+ (?:[-+*/]=|\+\+|--)"))
        bound.update(word for function in self.functions for word in self.text(function.parameters))
        found: dict[str, Words] = {}
        for name, span in self.bindings:
            if bound[name] == 1 and is_name(name) and (value := self._value(span, found)):
                found[name] = value
        return found

    @cached_property
    def functions(self) -> list[Function]:
        """Every function, outer ones first. One without a name has an empty one."""
        read = self._js_function if self.language == "js" else self._declared_function
        marks = {"js": r"(?:=>|\) [{:])", "go": "func", "rust": "fn"}[self.language]
        return sorted(filter(None, map(read, self.places(marks))), key=lambda f: f.start)

    def function_at(self, at: int) -> Function | None:
        """The innermost function with a name that holds a word."""
        return self._owners.get(at)

    @cached_property
    def _owners(self) -> dict[int, Function]:
        return {
            at: function for function in self.functions if function.name for at in function.body
        }

    def _declared_function(self, start: int) -> Function | None:
        at = start + 1
        if self[at] == "(" and is_name(self[self.after(at)]) and self[self.after(at) + 1] == "(":
            at = self.after(at)  # A Go method's receiver.
        name = self[at] if is_name(self[at]) else self._name_before(start)
        parameters, body = self.seek(at, {"("}), self.seek(at, {"{"})
        if not 0 <= parameters < body:
            return None
        return Function(name, start, self.inside(parameters), self.inside(body))

    def _js_function(self, mark: int) -> Function | None:
        if self[mark] == "=>":
            typed = (at for at in range(mark - 2, mark - 9, -1) if self[at] + self[at + 1] == "):")
            last = mark - 1 if self[mark - 1] == ")" else next(typed, mark - 1)
            start = min(self.mate.get(last, last), last)
            block = self.inside(mark + 1) if self[mark + 1] == "{" else self.expression(mark + 1)
            return Function(self._name_before(start), start, range(start, last + 1), block)
        opening, body = self.mate.get(mark, 0), self.seek(mark + 1, {"{", "=>", ",", "("})
        start = opening - 1
        if self[start] == ">":
            start = self.operand_before(start, {"<"}).start - 2
        if self[body] != "{" or self[start] in _NOT_FUNCTIONS or not is_name(self[start]):
            return None
        name = self._name_before(start) if self[start] == "function" else self[start]
        return Function(name, start, self.inside(opening), self.inside(body))

    def _name_before(self, start: int) -> str:
        start -= self[start - 1] == "async"
        return self[start - 2] if self[start - 1] in {"=", ":", ":="} else ""
