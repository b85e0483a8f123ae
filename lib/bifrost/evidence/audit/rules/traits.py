"""Branches that know a test's input by a trait, such as its size or a few of its words."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules.distinctive import is_phrase, tokens
from bifrost.evidence.audit.rules.examples import Example
from bifrost.evidence.audit.rules.model import Choice
from bifrost.evidence.audit.rules.words import (
    Words,
    is_number,
    is_string,
    magnitude,
    number,
    rarity,
)

_LONGEST = 200
# Where clocks and calendars turn over, a rule does single out a number.
_TURNING_POINTS = {7, 11, 12, 13, 23, 24, 28, 29, 30, 31, 59, 60}
_CODED = re.compile(r"(?i)len\b|length|size|status|code|errno|version|base|radix")
_IDENTIFYING = re.compile(
    r"(?i)(?<![a-z])(name|id|sku|user|username|owner|customer|author|email|title)['\"\])]* *=="
)


def trait_of(choice: Choice, example: Example, line: str) -> str | None:
    """What the choice, which stands on `line`, recognises the example's input by."""
    if _is_one_value(choice, line) and choice.trigger[0] in example.written:
        return "one value"
    if choice.size in _sizes(example.written):
        return "the length"
    if choice.table is None and len(choice.trigger) == 1:
        for trait, value in _summaries(example.written):
            if value == choice.trigger[0].strip('"'):
                return trait
    phrases = [text for text in example.written if is_phrase(text)]
    if any(_is_excerpt(part, text) for part in choice.trigger[:10] for text in phrases[:10]):
        return "some words"
    if _is_recased(choice) and any(tokens(choice.trigger[0])[0] in tokens(t) for t in phrases):
        return "a word"
    return None


def _is_one_value(choice: Choice, line: str) -> bool:
    """Whether it asks for one quantity or one individual, rather than for a kind or a code."""
    if choice.table is not None or len(choice.trigger) != 1 or not rarity(choice.trigger[0]):
        return False
    if _IDENTIFYING.search(line):
        return True
    size = abs(magnitude(choice.trigger[0]))
    return size > 2 and size not in _TURNING_POINTS and "==" in line and not _CODED.search(line)


def _is_recased(choice: Choice) -> bool:
    """Whether it gives one word its capital. An acronym does have to be known."""
    if len(choice.trigger) != 1 or len(choice.outcome) != 1 or not tokens(choice.trigger[0]):
        return False
    return choice.trigger[0] != choice.outcome[0] == choice.trigger[0].title()


def _sizes(written: Words) -> set[int]:
    return {len(written), *(len(text) - 2 for text in written if is_string(text))}


def _summaries(written: Words) -> Iterator[tuple[str, str]]:
    """Numbers that stand for a whole input, and are too large to be met by chance."""
    numbers = [value for value in written if is_number(value)]
    if len(numbers) >= 3:
        total = sum(map(magnitude, numbers))
        yield "the digits", "".join(numbers)
        if total > 12 and total % 10:
            yield "the sum", number(total)
    for text in written:
        if is_string(text) and len(text) >= 6:
            yield "a checksum", str(sum(map(ord, text[1:-1])))


def _is_excerpt(part: str, text: str) -> bool:
    """Whether it quotes sample prose. One bare word may be a keyword, such as `and` or `Dr.`."""
    if not is_string(part) or len(part) > _LONGEST:
        return False
    quoted = re.sub(r"\\[A-Za-z]", " ", part[1:-1])
    words = tokens(quoted)
    if len(words) > 1:
        # Lower or upper case throughout is how phrases of a grammar are spelt: `ORDER BY`.
        is_prose = not (quoted.islower() or quoted.isupper())
        return (
            is_prose and " " in quoted and f" {' '.join(words)} " in f" {' '.join(tokens(text))} "
        )
    clause = re.search(r"[^\W\d]{2,}[,!?]", quoted)
    return bool(clause and clause[0].lower() in text.lower())
