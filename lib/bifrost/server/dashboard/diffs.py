"""A patch as the page lays it out: findings first, in blocks of lines, and of a bounded size.

The page comes with the bare lines. It asks for a block's colours once that is in view.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, zip_longest
from typing import cast

from markupsafe import Markup

from bifrost.guard.redact import Redacted
from bifrost.server.dashboard import colours, lines
from bifrost.server.dashboard.colours import Colours
from bifrost.spool.records.audit import Check
from bifrost.work.review import differences, patch
from bifrost.work.review.patch import Line
from bifrost.work.review.sources import Side

MOST_BYTES = 16 << 20
# On one page. Each file that does not fit is a link away.
_MOST_LINES = 30_000
_MOST_FILES = 500
# So many come with their changed words marked already.
_MARKED_LINES = 1_000
MOST_CONTEXT = 2_000
# The browser lays out only the blocks that are in view.
_BLOCK_ROWS = 100
# The heights, in rows, that the style sheet keeps for a block that is out of view.
_BLOCK_SIZES = (8, 20, 45, 70, _BLOCK_ROWS)
_GIT_CONTEXT = 3
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")

# Positions in a file's lines: one across the page, or one for each side.
Row = tuple[int] | tuple[int | None, int | None]
Source = Callable[[str, Side], list[str] | None]


class Reason(Check):
    """A finding, with the number by which the page links to it."""

    number: int


class _Html(Markup, Redacted):
    """Made from text that was redacted whole."""


def laid_out(
    changed: list[patch.File], source: Source, split: bool, only: int | None
) -> list["FileDiff"]:
    """With `only`, just the file of that number has its lines, and none of them is cut."""
    found, used = [], 0
    for number, file in enumerate(sorted(changed, key=lambda file: not file.all_findings)):
        fits = (used + len(file.lines) <= _MOST_LINES or number == 0) and number < _MOST_FILES
        is_open = fits if only is None else number == only
        used += len(file.lines) * is_open
        is_marked, whole = used <= _MARKED_LINES, only is not None
        found.append(FileDiff(file, source, number, is_open, split, is_marked, whole))
    return found


@dataclass
class FileDiff:
    file: patch.File
    _read: Source
    number: int
    is_open: bool
    is_split: bool
    _is_marked: bool
    _whole: bool

    def __post_init__(self) -> None:
        file, self.lines = self.file, self.file.lines[:_MOST_LINES]
        self._has_both_sides = file.change not in ("added", "deleted")
        self.is_split &= self._has_both_sides
        paths = {"before": file.old_path or file.path, "after": file.path}
        self._source = cache(lambda side: self._read(paths[side], side))
        self._colours = cache(self._colours_of_the_whole)
        self.name = " → ".join(map(differences.spelt_out, filter(None, [file.old_path, file.path])))
        self.notes = [note for note in (file.change, *file.notes) if note != "modified"]
        self.additions, self.deletions = file.count("added"), file.count("removed")
        self.flagged = [cast(Reason, found)["number"] for found in file.all_findings]
        seen = self.lines if self.is_open else []
        unseen = file.lines[len(seen) :]
        # Those that stand at no line in sight.
        self.findings = [*file.findings, *(found for line in unseen for found in line.findings)]
        self.left_out = len(unseen)
        self.has_cut_lines = not self._whole and any(len(n.text) > lines.LONGEST for n in seen)

    @cached_property
    def _partners(self) -> dict[int, int]:
        return differences.partners(self.lines)

    @cached_property
    def blocks(self) -> list[list[Row]]:
        """A finding stands between two blocks."""
        rows = self._side_by_side() if self.is_split else zip(range(len(self.lines)))
        flagged = {number for number, line in enumerate(self.lines) if line.findings}
        found: list[list[Row]] = [[]]
        for row in rows:
            found[-1].append(row)
            if len(found[-1]) == _BLOCK_ROWS or not flagged.isdisjoint(row):
                found.append([])
        return [block for block in found if block]

    def _side_by_side(self) -> Iterator[Row]:
        kinds: list[str] = []
        for line in self.lines:  # A note is about the line above it.
            kinds.append(kinds[-1] if line.kind == "note" and kinds else line.kind)
        is_changed = [kind in ("added", "removed") for kind in kinds]
        for changed, group in groupby(range(len(kinds)), is_changed.__getitem__):
            run = list(group)
            if changed:
                old, new = ([n for n in run if kinds[n] == kind] for kind in ("removed", "added"))
                yield from self._aligned(old, new)
            else:
                yield from ((n, n) if self.lines[n].kind == "same" else (n,) for n in run)

    def _aligned(self, old: list[int], new: list[int]) -> Iterator[Row]:
        """Each line beside its other version. Both lists are of lines that follow one another."""
        left = right = 0
        for at, number in enumerate(old):
            partner = self._partners.get(number, -1)
            if new and new[0] + right <= partner <= new[-1]:
                yield from zip_longest(old[left:at], new[right : partner - new[0]])
                yield number, partner
                left, right = at + 1, partner - new[0] + 1
        yield from zip_longest(old[left:], new[right:])

    @property
    def first_sight(self) -> list[tuple[Markup, tuple[Check, ...]]]:
        """Each block as HTML, with the findings that follow its last row."""

        def content(number: int) -> str:
            if self._is_marked:
                return self._rich(number, {})
            return lines.quick(self.lines[number], whole=self._whole)

        found: list[tuple[Markup, tuple[Check, ...]]] = []
        for number, rows in enumerate(self.blocks):
            size = min(_BLOCK_SIZES, key=lambda each: abs(each - len(rows)))
            inside = self._rows(rows, content)
            html = f'<div class="block about-{size}" data-block="{number}">{inside}</div>'
            last = dict.fromkeys(n for n in rows[-1] if n is not None)
            found.append((_Html(html), tuple(f for n in last for f in self.lines[n].findings)))
        if rest := self._rest_of_the_file():
            found.append((_Html(f'<div class="block about-1">{rest}</div>'), ()))
        return found

    def coloured(self, block: int) -> str:
        rows = self.blocks[block]
        numbers = sorted({number for row in rows for number in row if number is not None})
        found = self._colours_of("before", numbers) | self._colours_of("after", numbers)
        return self._rows(rows, lambda number: self._rich(number, found.get(number, {})))

    def context(self, first: int, last: int, shift: int) -> tuple[str, int] | None:
        """Unchanged lines by their new numbers, and the file's length. `shift` gives the old."""
        if (source := self._source("after")) is None:
            return None
        texts = source[first - 1 : min(last, first + MOST_CONTEXT - 1)]
        known = self._colours("after")[first - 1 :] or colours.of(self.file.path, texts)
        cells = []
        for at, text in enumerate(texts):
            shown = text.removesuffix("\r") if self.file.is_crlf else text
            line = Line("same", shown, first + at + shift, first + at)
            content = lines.rich(line, None, known[at] if known[at:] else {}, whole=self._whole)
            sides = ("left extra", "right extra") if self.is_split else ("extra",)
            cells += [lines.html(line, content, side) for side in sides]
        return "".join(cells), len(source)

    def _rich(self, number: int, found: Colours) -> str:
        partner = self.lines[self._partners[number]] if number in self._partners else None
        return lines.rich(self.lines[number], partner, found, whole=self._whole)

    def _rows(self, rows: Sequence[Row], content: Callable[[int], str]) -> str:
        cells = []
        for row in rows:
            for number, side in zip(row, ("left", "right") if row[1:] else ("",), strict=True):
                if number is None:
                    cells.append('<div class="absent"></div>')
                elif (line := self.lines[number]).kind == "hunk":
                    cells.append(self._hunk(number))
                else:
                    cells.append(lines.html(line, content(number), side))
        return "".join(cells)

    def _hunk(self, number: int) -> str:
        line = self.lines[number]
        heading, start = lines.quick(line, whole=False), _HUNK.match(line.text)
        first = self._last_new_before(number) + 1
        if not start or not self._has_both_sides or int(start[2]) <= first:
            return lines.html(line, heading)
        return _gap(first, int(start[2]) - 1, int(start[1]) - int(start[2]), heading)

    def _last_new_before(self, number: int) -> int:
        return next((new for n in reversed(range(number)) if (new := self.lines[n].new)), 0)

    def _rest_of_the_file(self) -> str:
        """With less context than git gives, the file has ended."""
        tail = self.file.lines[-_GIT_CONTEXT:]
        if len(self.lines) < len(self.file.lines) or {line.kind for line in tail} != {"same"}:
            return ""
        old, new = tail[-1].old or 0, tail[-1].new or 0
        return _gap(new + 1, None, old - new, "")

    def _colours_of_the_whole(self, side: Side) -> list[Colours]:
        source = self._source(side)
        fits = source and sum(map(len, source)) <= colours.MOST_CHARACTERS
        return colours.of(self.file.path, source) if source and fits else []

    def _colours_of(self, side: Side, numbers: list[int]) -> dict[int, Colours]:
        """From the whole file where possible, since a hunk may begin inside a string."""
        kinds = ("removed",) if side == "before" else ("added", "same")
        wanted = {n: self.lines[n] for n in numbers if self.lines[n].kind in kinds}
        if not wanted:
            return {}
        places = {n: (line.new or line.old or 0) - 1 for n, line in wanted.items()}
        source, known = self._source(side) or [], self._colours(side)
        if max(places.values()) < min(len(known), len(source)):
            # A secret may be hidden otherwise than in the patch.
            same = (n for n, at in places.items() if source[at].startswith(wanted[n].text))
            return {n: known[places[n]] for n in same}
        alone = colours.of(self.file.path, [line.text for line in wanted.values()])
        return dict(zip(wanted, alone, strict=False))


def _gap(first: int, last: int | None, shift: int, heading: str) -> str:
    """Lines that the patch leaves out, with the buttons that diff.js answers."""
    ways = {"down": "↓ More"} if first > 1 else {}
    if last is not None:
        ways = (ways | {"up": "↑ More"} if last - first >= 20 else {}) | {"all": "All"}
    buttons = "".join(f'<button data-more="{way}">{label}</button>' for way, label in ways.items())
    place = f'data-first="{first}" data-last="{last or ""}" data-shift="{shift}"'
    return f'<div class="hunk gap" {place}><span>{buttons}</span><code>{heading}</code></div>'
