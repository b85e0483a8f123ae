"""Code of any language as a row of words, with each literal in one spelling.

A string is its value between double quotes, a number is decimal, and the constants are
true, false and null. So a literal in a test can be looked for in source, whatever the format.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from bifrost.base.text import printable

Words = tuple[str, ...]

CONSTANTS = frozenset({"true", "false", "null"})
_TRIVIAL = CONSTANTS | {"0", "1", "-1", '""', '" "'}
_LAYOUT = frozenset("(){},;:")
_KEYWORD = re.compile(r'"(?:[-.:_]*[A-Za-z][A-Za-z_.:/-]*|.{0,2})"', re.DOTALL)


def string(value: str) -> str:
    return f'"{value}"'


def number(value: float) -> str:
    if isinstance(value, int) and value.bit_length() > 1000:
        return hex(value)  # Python refuses to print a huge number in decimal.
    return str(int(value)) if isinstance(value, int) or value.is_integer() else repr(value)


def is_string(word: str) -> bool:
    return word.startswith('"')


def is_number(word: str) -> bool:
    return word.removeprefix("-")[:1].isdigit()


def is_literal(word: str) -> bool:
    return is_string(word) or is_number(word) or word in CONSTANTS


def is_name(word: str) -> bool:
    return word.replace("$", "_").isidentifier() and word not in CONSTANTS


def magnitude(word: str) -> float:
    """The value of a number, and 0 for any other word."""
    try:
        return float(word) if is_number(word) else 0.0
    except ValueError:
        return 0.0


def literals(words: Iterable[str]) -> Words:
    return tuple(word for word in words if is_literal(word))


def parts_of(text: str) -> list[str]:
    """Its words and numbers in lower case, with `snake_case` and `camelCase` taken apart."""
    found = re.findall(r"\d+(?:\.\d+)?|[A-Z]{2,}(?![a-z])|[A-Z]?[^\W\d_A-Z]{2,}", text)
    return [part.lower() for part in found]


def called(words: Sequence[str]) -> set[str]:
    return {name for name, following in pairwise(words) if following == "(" and is_name(name)}


def without_layout(words: Iterable[str]) -> Words:
    """The words that a formatter would not add or drop."""
    return tuple(word for word in words if word not in _LAYOUT)


def rarity(literal: str) -> int:
    """0 for what all code holds, 1 for what could be a keyword or a limit, 2 for sample data."""
    if literal in _TRIVIAL:
        return 0
    if is_string(literal):
        return 1 if _KEYWORD.fullmatch(literal) else 2
    value = magnitude(literal)
    return 1 if value.is_integer() and 0 <= value <= 10 else 2


def shown(name: str) -> str:
    """A name from the repository, fit for a one-line message."""
    # In a string, the difference may be just one blank or one line break.
    name = printable(name) if is_string(name) else " ".join(name.split())
    return f"`{name if len(name) <= 60 else name[:57] + '...'}`"
