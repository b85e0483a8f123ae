"""Read part of a file of any size: redacted, whole in its characters, and within a budget.

A budget bounds the text's size as a JSON string in UTF-8, quotes included.
"""

import json
import os
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import BinaryIO

from bifrost.base.errors import BifrostError
from bifrost.guard.redact import MARK, Redactor, Span

# Bytes judged on each side of what is shown, so that a cut never hides a secret from the rules.
MARGIN = 64 * 1024
# A mark is shorter than its secret, so a small budget can hold many more bytes of the file.
_LEAST_READ = 16 * 1024


@dataclass(frozen=True)
class Excerpt:
    text: str
    start: int
    end: int
    size: int
    categories: list[str]

    @property
    def next_offset(self) -> int | None:
        return self.end if self.end < self.size else None


def start_of_line(file: BinaryIO, number: int) -> int:
    """Its offset, or the file's size if there is no such line. The first line is 1."""
    file.seek(0)
    left = number - 1
    while left and (chunk := file.read(MARGIN)):
        if chunk.count(b"\n") >= left:
            return file.tell() - len(chunk.split(b"\n", left)[-1])
        left -= chunk.count(b"\n")
    return file.tell()


def read_page(
    file: BinaryIO, offset: int, budget: int, redactor: Redactor, stop: int | None = None
) -> Excerpt:
    """As much as fits from `offset` to `stop`, and never less than one character or mark."""
    size = file.seek(0, os.SEEK_END)
    if not 0 <= offset <= size:
        raise BifrostError(
            f"Offset {offset} is outside the file, which has {size} bytes.",
            "Start at 0, then pass each page's next_offset.",
        )
    stop = size if stop is None else max(stop, offset)
    window = _Window(file, offset, min(stop, offset + max(budget, _LEAST_READ)), redactor)
    start, last = window.boundary(offset, +1), window.boundary(min(stop, window.high), +1)

    def cost(end: int) -> int:
        return _cost(window.text(start, window.boundary(end, -1)))

    room = max(budget, cost(window.boundary(start + 1, +1)))
    end = window.boundary(start + bisect_right(range(start + 1, last + 1), room, key=cost), -1)
    return window.excerpt(start, end, stop)


def read_tail(file: BinaryIO, lines: int, budget: int, redactor: Redactor) -> Excerpt:
    """The last `lines` lines, or as much of their end as fits."""
    size = file.seek(0, os.SEEK_END)
    low = file.seek(max(0, size - max(budget, _LEAST_READ)))
    # The newline that ends the file starts no line.
    earlier, *wanted = file.read(size - low).removesuffix(b"\n").rsplit(b"\n", lines)
    if len(wanted) == lines:
        low = min(size, low + len(earlier) + 1)
    window = _Window(file, low, size, redactor)

    def fits(start: int) -> bool:
        return _cost(window.text(window.boundary(start, +1), size)) <= budget

    start = window.boundary(low + bisect_left(range(low, size), True, key=fits), +1)
    return window.excerpt(start, size, size)


class _Window:
    """The bytes from `low` to `high` and their secrets. All positions are offsets in the file."""

    def __init__(self, file: BinaryIO, low: int, high: int, redactor: Redactor) -> None:
        self._base = file.seek(max(0, low - MARGIN))
        self._data = file.read(high + MARGIN - self._base)
        self._spans: list[Span] = []
        # surrogateescape is reversible, which turns positions in the text back into offsets.
        text, position, offset = self._data.decode(errors="surrogateescape"), 0, self._base
        for span in redactor.spans(text):
            start = offset + len(text[position : span.start].encode(errors="surrogateescape"))
            offset = start + len(text[span.start : span.end].encode(errors="surrogateescape"))
            position = span.end
            self._spans.append(Span(start, offset, span.category))
        # A secret that two pages shared would have its mark on both.
        self.high = max([high, *(span.end for span in self._spans_in(high - 1, high))])

    def excerpt(self, start: int, end: int, size: int) -> Excerpt:
        categories = {span.category for span in self._spans_in(start, end)}
        return Excerpt(self.text(start, end), start, end, size, sorted(categories))

    def text(self, start: int, end: int) -> str:
        parts, position = [], start
        for span in self._spans_in(start, end):
            parts += [self._bytes(position, max(position, span.start)), MARK.encode()]
            position = span.end
        return b"".join([*parts, self._bytes(position, end)]).decode(errors="replace")

    def boundary(self, offset: int, step: int) -> int:
        """The nearest offset in that direction that splits no character."""
        while True:
            before = self._bytes(max(self._base, offset - 3), offset)
            after = self._bytes(offset, offset + 1)
            apart = before.decode(errors="replace") + after.decode(errors="replace")
            if apart == (before + after).decode(errors="replace"):
                return offset
            offset += step

    def _spans_in(self, start: int, end: int) -> list[Span]:
        first = bisect_right(self._spans, start, key=lambda span: span.end)
        last = bisect_left(self._spans, end, key=lambda span: span.start)
        return self._spans[first:last] if start < end else []

    def _bytes(self, start: int, end: int) -> bytes:
        return self._data[start - self._base : end - self._base]


def _cost(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode())
