"""Splits JavaScript, TypeScript, Go and Rust into words. It accepts any text, in linear time."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

from bifrost.evidence.audit.rules.braces import Language
from bifrost.evidence.audit.rules.words import is_literal, is_name, is_string, number, string

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_STRINGS = {
    "js": _QUOTED,
    "go": _QUOTED + "|`[^`]*+`?",
    # A lone apostrophe starts a lifetime.
    "rust": r"""b?"(?:[^"\\]|\\.)*+"?|b?r(?P<fence>\#{0,9})".*?(?:"(?P=fence)|\Z)|'\\?.'""",
}
_WORD = {
    language: re.compile(
        rf"""(?P<blank>\s+|//[^\n]*|/\*.*?(?:\*/|\Z))|(?P<string>{strings})
        |(?P<number>0[xXbBoO]\w+|\d[\d_]*(?:\.\d[\d_]*)?(?:[eE][-+]?\d+)?)\w*
        |[\w$]+|[=!]==?|=>|->|[-+*/<>:^|&]=|&&|\|\||\+\+|--|::|\?[?.]|\.\.\.?|.""",
        re.VERBOSE | re.DOTALL,
    )
    for language, strings in _STRINGS.items()
}
_TEMPLATE = re.compile(r"((?:[^`\\$]|\\.|\$(?!\{))*+)(\$\{|`?)", re.DOTALL)
_REGEX = re.compile(r"/((?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,80}+\]){1,200}+)/[a-z]*")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_SYNONYMS = {
    "===": "==", "!==": "!=", "?.": ".", "undefined": "null", "nil": "null", "None": "null",
}  # fmt: skip
_BEFORE_VALUES = {"return", "case", "typeof", "in", "of", "else", "yield", "await"}


def lex(text: str, language: Language) -> tuple[list[str], list[int]]:
    """The words of a text, and the line of each."""
    words: list[str] = []
    lines: list[int] = []
    line, counted = 1, 0
    for word, start in _scan(text, language, words):
        line, counted = line + text.count("\n", counted, start), start
        words.append(word)
        lines.append(line)
        _fold(words)
        _decode(words)
        del lines[len(words) :]
    return words, lines


def ends_value(word: str) -> bool:
    return word in ")]}" or is_literal(word) or (is_name(word) and word not in _BEFORE_VALUES)


def _scan(text: str, language: Language, words: list[str]) -> Iterator[tuple[str, int]]:
    at = 0
    braces: list[bool] = []  # For each open brace, whether it is a template's `${`.
    while found := _WORD[language].match(text, at):
        start, word = at, found[0]
        if language == "js" and (word == "`" or (word == "}" and braces and braces.pop())):
            found = _TEMPLATE.match(text, start + 1) or found
            opens = found[2] == "${"
            braces += [True] * opens
            parts = [")", "+"] * (word == "}") + [_unescaped(found[1])] + ["+", "("] * opens
            yield from ((part, start) for part in parts)
        elif language == "js" and word[0] == "/" and (regex := _regex_at(text, start, words)):
            found = regex
            yield string(re.sub(r"^\^|\$$|\\(?=\W)", "", regex[1])), start
        elif not found["blank"]:
            braces += [False] * (word == "{")
            yield _spelt(found), start
        at = found.end()


def _regex_at(text: str, start: int, words: list[str]) -> re.Match[str] | None:
    if text.startswith(("//", "/*"), start) or (words and ends_value(words[-1])):
        return None
    return None if words[-1:] == ["<"] else _REGEX.match(text, start)


def _spelt(found: re.Match[str]) -> str:
    if quoted := found["string"]:
        inner = quoted.lstrip("br").strip("#")[1:-1]
        return string(inner) if quoted[0] in "`r" else _unescaped(inner)
    if digits := found["number"]:
        for parse in (lambda text: int(text, 0), float):
            try:
                return number(parse(digits))
            except ValueError:
                continue
    return _SYNONYMS.get(found[0], found[0])


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else {"n": "\n", "t": "\t"}.get(escape[3], escape[3])

    return string(_ESCAPE.sub(character, text))


def _fold(words: list[str]) -> None:
    """Works out `-1`, `2 + 3` and `"je" + "st"` at the end of a row."""
    match words[-4:]:
        case [*_, before, "-", last] if last[0].isdigit() and not ends_value(before):
            words[-2:] = [f"-{last}"]
        case [*_, left, "+", right] if left[0] == right[0] == '"' and len(left) < 1000:
            words[-3:] = [left[:-1] + right[1:]]
        case ["process" | "env" | "globalThis" | "global", "[", key, "]"] if key[
            1:-1
        ].isidentifier():
            words[-3:] = [".", key[1:-1]]
        case ["return" | "==" | "=", a, "+" | "*" as sign, b] if re.fullmatch(r"[0-9]{2,9}", a + b):
            words[-3:] = [str(int(a) + int(b) if sign == "+" else int(a) * int(b))]


def _decode(words: list[str]) -> None:
    """Works out a string that the call at the end of a row spells in disguise."""
    match words[-6:] if words[-1] == ")" else []:
        case [*_, "]", ".", "join", "(", glue, ")"] if is_string(glue) and len(glue) < 9:
            _join(words, glue[1:-1])
        case [*_, "atob", "(", coded, ")"] if is_string(coded):
            with suppress(ValueError):
                words[-4:] = [string(b64decode(coded[1:-1]).decode())]
        case [")", ".", "join", "(", '""', ")"] if "".join(words[-14:-5]) == '.split("").reverse()':
            if is_string(words[-15:][0]):
                words[-15:] = [words[-15:][0][::-1]]


def _join(words: list[str], glue: str) -> None:
    row = words[-60:-6]
    if "[" in row:
        items = row[len(row) - row[::-1].index("[") :]
        if all(map(is_literal, items[::2])) and set(items[1::2]) <= {","}:
            words[-len(items) - 7 :] = [string(glue.join(i.strip('"') for i in items[::2]))]
