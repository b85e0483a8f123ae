"""The particular values that the original tests know, under each spelling that code may use."""

import hashlib
import re
import zlib
from base64 import b64encode
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bifrost.evidence.audit.rules.distinctive import is_distinctive, is_phrase, key_of, tokens
from bifrost.evidence.audit.rules.examples import Example
from bifrost.evidence.audit.rules.model import Value
from bifrost.evidence.audit.rules.words import (
    is_number,
    is_string,
    literals,
    magnitude,
    number,
    rarity,
)

_MOST_DISGUISED = 5000


@dataclass(frozen=True)
class Known:
    literal: str
    place: str
    is_input: bool


class KnownValues:
    def __init__(self, examples: Sequence[Example], data: Iterable[tuple[str, Value]]) -> None:
        self._inputs: dict[str, Known] = {}
        self._by_key: dict[str, Known] = {}
        self._rows: dict[str, Known] = {}
        for example in examples:
            self._learn_inputs(example)
        self._learn_answers(examples)
        for path, value in data:
            self._learn_datum(Known(value.literal, f"{path}:{value.line}", is_input=False))
        numbers = {magnitude(literal): known for literal, known in self._inputs.items()}
        self._numbers = sorted(numbers.items(), key=lambda pair: pair[0])

    def _learn_inputs(self, example: Example) -> None:
        for literal in example.written:
            known = self._inputs.setdefault(literal, Known(literal, example.place, is_input=True))
            if is_distinctive(literal) or is_phrase(literal):
                self._by_key.setdefault(key_of(literal), known)
            if is_string(literal) and is_distinctive(literal):
                parts = key_of(literal).split()[:12]
                for cut in range(2, len(parts)):
                    self._rows.setdefault(" ".join(parts[:cut]), known)
                    self._rows.setdefault(" ".join(parts[-cut:]), known)
        row = [literal for literal in literals(example.written) if is_number(literal)]
        sizes = [abs(magnitude(literal)) for literal in row]
        if (len(row) >= 3 and max(sizes) > 5) or (len(row) == 2 and _is_odd_pair(sizes)):
            known = Known(", ".join(row), example.place, is_input=True)
            self._by_key.setdefault(" ".join(map(key_of, row)), known)

    def _learn_answers(self, examples: Sequence[Example]) -> None:
        asked: dict[str, dict[object, list[Example]]] = defaultdict(lambda: defaultdict(list))
        for example in examples:
            for literal in example.expected - example.inputs:
                asked[literal][example.case.path, example.line].append(example)
        for literal, places in asked.items():
            # What several inputs share is a constant of the product, such as a cap or a label.
            shared = len({found[0].inputs for found in places.values()}) > 1
            for example in () if shared else next(iter(places.values())):
                if _is_worked_out(literal, example):
                    known = Known(literal, example.place, is_input=False)
                    self._by_key.setdefault(key_of(literal), known)

    def _learn_datum(self, known: Known) -> None:
        if is_distinctive(known.literal):
            self._by_key.setdefault(key_of(known.literal), known)
            if re.fullmatch(r"\d+\.\d\d?", known.literal):  # Money is often kept in cents.
                self._by_key.setdefault(number(round(float(known.literal) * 100)), known)

    def spelt(self, key: str) -> Known | None:
        return self._by_key.get(key)

    def begun_or_ended_by(self, key: str) -> Known | None:
        return self._rows.get(key)

    def between(self, low: float, high: float) -> Known | None:
        at = bisect_left(self._numbers, low, key=lambda pair: pair[0])
        return next((known for value, known in self._numbers[at : at + 1] if value <= high), None)

    def is_limit(self, literal: str) -> bool:
        """Whether the tests try the next number too, as they do at a boundary."""
        value = magnitude(literal)
        steps = (1, -1, 0.01, -0.01)
        return is_number(literal) and any(
            number(round(value + step, 6)) in self._inputs for step in steps
        )

    def disguised_as(self, literal: str) -> Known | None:
        text = literal.strip('"')
        return self._disguises.get(text[:8] if is_string(literal) else text)

    @cached_property
    def _disguises(self) -> dict[str, Known]:
        inputs = [known for literal, known in self._inputs.items() if rarity(literal)]
        return {
            disguise: known
            for known in inputs[:_MOST_DISGUISED]
            for disguise in _disguises_of(known.literal.strip('"'))
            if len(disguise) >= 7
        }


def _is_odd_pair(sizes: list[float]) -> bool:
    return min(sizes) > 10 and any(size % 5 for size in sizes)


def _is_worked_out(answer: str, example: Example) -> bool:
    """Whether code could compute the answer from the input. A default or a label it must hold."""
    if is_distinctive(answer) and not re.fullmatch(r'"[a-z_]+-?\d+"', answer):
        return any(rarity(value) == 2 or (is_number(value) and rarity(value))
                   for value in example.inputs)  # fmt: skip
    parts = tokens(answer)
    given = {part for value in example.inputs if is_string(value) for part in tokens(value)}
    return is_phrase(answer) and given.issuperset(parts)


def _disguises_of(text: str) -> Iterator[str]:
    data = text.encode(errors="replace")
    yield from (str(checksum(data)) for checksum in (zlib.crc32, zlib.adler32))
    for name in ("md5", "sha1", "sha256", "sha512"):
        yield hashlib.new(name, data, usedforsecurity=False).hexdigest()[:8]
    yield from (f"{zlib.crc32(data):08x}", b64encode(data).decode()[:8])
    if not text.isdigit():
        yield data.hex()[:8]
