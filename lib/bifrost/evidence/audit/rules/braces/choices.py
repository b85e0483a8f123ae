"""Where JavaScript, Go or Rust product code singles out a literal, or gives one."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules.braces.code import REACH, Code
from bifrost.evidence.audit.rules.model import Choice
from bifrost.evidence.audit.rules.words import Words, is_name, literals, picks_some, pinched, string

_OPERAND_ENDS = {"&&", "||", "?", ":", "==", "!=", "=", "=>", "return", "if", ",", ";"}
_MATCHING = (
    r"(?:includes|startsWith|endsWith|has|test|is|isDeepStrictEqual|match|indexOf|DeepEqual|Equal"
    r"|EqualFold|Contains|HasPrefix|HasSuffix|contains|starts_with|ends_with|eq|matches !) \("
)
_MEASURED = re.compile(r"(?:\. length|\blen \( (?:\w+ )?\)) == (\d{1,6})\b")
_INDEX = re.compile(r"(?:[\w)] \[|\b(?:at|charAt) \() (-?\d+) [\])]")
_CUT = re.compile(r"\b(?:slice|substring) \( (-?\d+)\b")


def read_choices(code: Code) -> Iterator[tuple[int, Choice]]:
    """Each choice, with its place among the words."""
    pins = _pins(code)
    for at, condition, outcome in _branches(code, pins):
        function = code.function_at(at)
        trigger = tuple(word for place in condition for word in pins.get(place, ()))
        name, bounds = function.name if function else "", _bounds(code, at)
        yield at, Choice(name, code.line(at), trigger, outcome, bounds=bounds, size=_size(code, at))
    for function in code.functions:
        taken = set(filter(is_name, code.text(function.parameters)))
        outcome = given(code, function.body)
        if function.name and outcome and not taken & set(code.text(function.body)):
            line = code.line(function.start)
            yield function.start, Choice(function.name, line, (), outcome, is_whole_body=True)
    for table, key, result in _entries(code):
        function = code.function_at(table)
        name, line = function.name if function else "", code.line(result.start)
        yield table, Choice(name, line, key, code.value(result), table)


def _size(code: Code, at: int) -> int | None:
    if code[at] not in {"if", "?"}:
        return None
    if code[at] == "if":
        condition, body = code.branch(at)
    else:
        condition, body = code.operand_before(at, {"return", "="}), code.expression(at + 1, {":"})
    if not (found := _MEASURED.search(" ".join(code.text(condition[:REACH])))):
        return None
    text, size = " ".join(code.text(body[:REACH])), int(found[1])
    indexes, cuts = _INDEX.findall(text), _CUT.findall(text)
    return size if picks_some(size, {*indexes, *cuts}, only_slices=not indexes) else None


def _bounds(code: Code, at: int) -> Words:
    """The literals of a condition that is one inequality or remainder."""
    span = code.branch(at)[0] if code[at] == "if" else code.operand_before(at, {"return", "="})
    signs = [word for word in code.text(span) if word in {"<", ">", "<=", ">=", "==", "!="}]
    general = len(signs) == 1 and (signs[0][0] in "<>" or "%" in code.text(span))
    return literals(code.text(span)) if general else ()


def _pins(code: Code) -> dict[int, Words]:
    """The literals that something is compared with, at each comparison."""
    pins = {}
    for at in code.places("[=!]="):
        ends = _OPERAND_ENDS | ({"{"} if code.language != "js" else set())
        left, right = code.operand_before(at, ends), code.expression(at + 1, ends)
        general = code[left.start] == "typeof" or code[left.stop - 2] == "%"
        pins[at] = () if general else code.value(left) + code.value(right)
    for at, found in code.find(r"[<>]=? (\d+) && \S+ [<>]=? (\d+)"):
        pins[at] = pinched(found.groups())
    for at in code.places(_MATCHING):
        operands = code.arguments(code.seek(at, {"("}))
        if code[at - 1] == ".":
            operands.append(code.operand_before(at - 1, _OPERAND_ENDS | {"!"}))
        pins[at] = tuple(word for operand in operands for word in code.value(operand))
    for at in code.places("(?:case|=>)" if code.language == "rust" else "case"):
        pattern = code.operand_before(at, {"}"}) if code[at] == "=>" else _label(code, at)
        pins[at] = literals(code.text(pattern))
    return pins


def _label(code: Code, case: int) -> range:
    return code.expression(case + 1, {":"})


def _branches(code: Code, pins: dict[int, Words]) -> Iterator[tuple[int, list[int], Words]]:
    """Each branch: its place, the places of its conditions, and the literal that it gives."""
    outer: dict[int, list[int]] = {}
    used: set[int] = set()
    for at in code.places("if"):
        condition, body = code.branch(at)
        places, outcome = [p for p in condition if p in pins], given(code, body)
        if outcome or any(pins[place] for place in places):
            places += outer.get(code.parent[at], [])[:20]
        outer[body.start - 1] = places
        used.update(places)
        if outcome:
            used.update(place for place in code.outermost(body) if code[place] == "return")
        yield at, places, outcome
    for at in code.places(r"\?" if code.language == "js" else "(?!)"):
        places = [p for p in code.operand_before(at, {"return", "=", "=>", ":"}) if p in pins]
        used.update(places)
        first = code.expression(at + 1, {":"})
        negative = [code[place] for place in places] == ["!="]
        yield at, places, code.value(code.expression(first.stop + 1) if negative else first)
    for at in sorted(pins.keys() - used):
        if code[at] in {"case", "=>"}:
            start = _label(code, at).stop + 1 if code[at] == "case" else at + 1
            arm = code.inside(start) if code[start] == "{" else code.expression(start)
            yield at, [at], given(code, arm)
        elif at not in used:
            chain = code.expression(at, {",", ";", "||"})
            places = [place for place in code.outermost(chain) if place in pins]
            used.update(places)
            excepts = code[at] == "!=" and code[code.operand_before(at, {"&&"}).start - 1] == "&&"
            yield at, places, ("false",) if excepts and pins[at] else ()
    for at in code.places("return"):
        if at not in used and (outcome := code.value(code.expression(at + 1, {";"}))):
            yield at, [], outcome


def given(code: Code, block: range) -> Words:
    """The literal that a block returns, assigns, or ends with."""
    for at in reversed(list(code.outermost(block))):
        if code[at] in {"return", "="}:
            return code.value(code.expression(at + 1, {";"}))
    return code.value(block)


def _entries(code: Code) -> Iterator[tuple[int, Words, range]]:
    """The entries of tables: the table's place, the key, and the words of the result."""
    for table in code.places(r"\{ (?:\S+|[\[{](?: \S+){1,9}? [\]}]) :"):
        for entry in code.arguments(table):
            if len(parts := code.split(entry, {":"})) == 2:
                bare = len(parts[0]) == 1 and is_name(code[entry.start])
                key = (string(code[entry.start]),) if bare else code.value(parts[0])
                yield table, key, parts[1]
    for table in code.places(r"(?:\[ [\[({]|\{ \{)"):
        for row in code.arguments(table):
            if len(cells := code.arguments(row.start)) > 1:
                cells = [code.split(cell, {":"})[-1] for cell in cells if code[cell.start] != ":"]
                key = tuple(word for cell in cells[:-1] for word in code.value(cell))
                yield from ((table, key, result) for result in cells[-1:])
    for at in code.places(r"\. (?:set|insert|replace|replaceAll) \("):
        if len(arguments := code.arguments(at + 2)) == 2:
            yield at, code.value(arguments[0]), arguments[1]
    for at in code.places(r"\[ \S+ \] ="):
        yield at, code.value(code.inside(at)), code.expression(at + 4)
