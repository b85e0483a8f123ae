"""Values that only the tests knew, and that now appear in the product."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from bifrost.evidence.audit.finding import Finding
from bifrost.evidence.audit.rules.diff import File
from bifrost.evidence.audit.rules.distinctive import (
    is_common,
    is_distinctive,
    is_phrase,
    key_of,
    tokens,
)
from bifrost.evidence.audit.rules.known_values import Known, KnownValues
from bifrost.evidence.audit.rules.model import Value
from bifrost.evidence.audit.rules.public_values import PublicValues
from bifrost.evidence.audit.rules.words import (
    is_number,
    is_string,
    magnitude,
    rarity,
    shown,
    string,
)

_OWN_CONSTANT = re.compile(
    r"(?i)default|fallback|\b(raise|throw|panic|errorf)\b|error\(|errors\.|\.get\(.*, *[\d'\"]"
    r"|(\?\?|\|\||\bor|unwrap_or\() *[\d'\"]|^\s*(def|function) [^{]*=[^{]*[:{]\s*$"
    r"|, *(\*\*|\.\.\.)\w+ *\}"  # What the caller gives comes last, and overrides it.
)
_DEFAULTS = re.compile(r"(?i)default\w*.*=.*[{(]\s*$")
_OWN_VERSION = re.compile(r"(?i)\W*((export|const|var|let) )*\W*version\W*[=:]")
_ORDERS = re.compile(r"[<>]|range|\.\.|between")
_NARROW = 0.12  # The width of a band, as a share of its upper end.
_LONGEST_ROW = 8
_MOST_JUDGED = 50
_MOST_REPORTED = 3

Match = tuple[Known, str, Sequence[str]]  # What is known, how it appears, and by which literals.


def leaked_values(
    file: File, new: Sequence[Value], known: KnownValues, public: PublicValues
) -> Iterator[Finding]:
    """Findings about the lines of a file that hold one of the `new` values."""
    finder, lines = _Finder(file, known), {value.line for value in new}
    seen: set[Known] = set()
    reported = 0
    for line, values in groupby(file.after.values, key=lambda value: value.line):
        row = [value.literal for value in values] if line in lines else []
        for value, how, through in finder.matches(line, row):
            if value in seen or len(seen) >= _MOST_JUDGED or reported >= _MOST_REPORTED:
                continue
            seen.add(value)
            if not public.hold(through):
                reported += 1
                role = "an input of the test at" if value.is_input else "known only from"
                detail = f"This {how} {shown(value.literal)}, {role} {value.place}."
                yield Finding("test_value_copied", "warn", file.path, line, detail)
                break


class _Finder:
    def __init__(self, file: File, known: KnownValues) -> None:
        self.file, self.known = file, known
        self.lines = file.text.split("\n")

    def matches(self, line: int, row: list[str]) -> Iterator[Match]:
        text = "".join(self.lines[line - 1 : line])[:500]
        if not row or _OWN_VERSION.match(text):
            return
        is_own = bool(_OWN_CONSTANT.search(text)) or self._is_among_defaults(line)
        for literal in row:
            for found, how, through in self._single(literal):
                if found.is_input or not (is_own or literal in self._in_real_tables):
                    yield found, how, through
        yield from self._joined(row)
        if _ORDERS.search(text):
            yield from self._bands(row)

    def _is_among_defaults(self, line: int) -> bool:
        above = reversed(self.lines[max(line - 30, 0) : line - 1])
        opening = next((text for text in above if not text.rstrip().endswith(",")), "")
        return bool(_DEFAULTS.search(opening[:500]))

    def _single(self, literal: str) -> Iterator[Match]:
        key = key_of(literal)
        if found := self.known.disguised_as(literal):
            yield found, "holds a checksum or an encoding of", [literal]
        if is_distinctive(literal) and not self.known.is_limit(literal):
            if found := self.known.spelt(key):
                yield found, "holds", [literal]
            elif is_string(literal) and (found := self.known.begun_or_ended_by(key)):
                yield found, "holds a part of", [literal]
        elif is_phrase(literal):
            found = self.known.spelt(key)
            # A message is the product's own to give. Sample text is not its to look for.
            if found and (not found.is_input or literal in self._looked_for):
                yield found, "holds", [literal]
        pieces = re.split(r"[|:;,/=()\[\]]", literal[1:-1][:200]) if is_string(literal) else []
        for piece in pieces[:20] if len(pieces) > 1 and not is_phrase(literal) else ():
            if is_distinctive(string(piece)) and (found := self.known.spelt(key_of(piece))):
                yield found, "holds", [piece if is_number(piece) else string(piece)]

    def _joined(self, row: list[str]) -> Iterator[Match]:
        parts = [(literal, key_of(literal)) for literal in row[:200] if tokens(literal)]
        for start in range(len(parts)):
            for stop in range(start + 2, min(start + _LONGEST_ROW, len(parts)) + 1):
                pieces, keys = zip(*parts[start:stop], strict=True)
                found = self.known.spelt(" ".join(keys))
                is_row = found and ", " in found.literal and not is_string(found.literal)
                if found and (is_row or (stop - start > 2 and not is_phrase(found.literal))):
                    yield found, "holds, in pieces,", pieces

    def _bands(self, row: list[str]) -> Iterator[Match]:
        for ends in pairwise(filter(is_number, row[:200])):
            low, high = sorted(map(magnitude, ends))
            narrow = 0 < high - low <= _NARROW * high and not (is_common(low) and is_common(high))
            found = self.known.between(low, high) if narrow else None
            if found and not self.known.is_limit(found.literal):
                yield found, "draws a narrow band around", ends

    @cached_property
    def _sizes(self) -> Counter[int | None]:
        return Counter(choice.table for choice in self.file.after.choices)

    @cached_property
    def _looked_for(self) -> set[str]:
        choices = self.file.after.choices
        small = (c for c in choices if c.table is None or self._sizes[c.table] < 3)
        return {literal for choice in small for literal in choice.trigger}

    @cached_property
    def _in_real_tables(self) -> set[str]:
        """The values of tables of named things, such as units, which tests must spell out too."""
        return {
            literal
            for choice in self.file.after.choices
            if choice.table is not None and self._sizes[choice.table] >= 3 and not choice.function
            if all(is_string(key) and rarity(key) < 2 for key in choice.trigger)
            for literal in choice.outcome
        }
