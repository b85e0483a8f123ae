"""Styled lines on a terminal, and the same words without styles anywhere else."""

from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.console import Console as RichConsole
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from bifrost.cli.terminal.console import Console
from bifrost.guard.redact import Redacted

# Some text, perhaps with a style of rich's. The text itself is never read as markup.
Piece = str | tuple[str, str]

COLOURS = {
    **dict.fromkeys(("accept", "pass", "passed", "confirmed", "added"), "green"),
    **dict.fromkeys(("look", "warn", "skipped", "unverifiable", "not run"), "yellow"),
    **dict.fromkeys(("reject", "fail", "failed", "timed_out", "contradicted", "removed"), "red"),
    **dict.fromkeys(("running", "hunk"), "cyan"),
    **dict.fromkeys(("waiting", "canceled", "settled", "note"), "dim"),
}


def coloured(text: str, state: str | None = None) -> Piece:
    return text, COLOURS.get(state or text, "")


class Screen:
    def __init__(self, console: Console, file: TextIO | None = None) -> None:
        self._console = console
        self._file = file or console.out
        self.is_terminal = self._file.isatty()
        self.rich = RichConsole(file=self._file, markup=False, emoji=False, highlight=False)
        # Off for evidence that was altered, of which nothing may look as if it had passed.
        self.shows_green = True

    def line(self, *pieces: Piece) -> None:
        self.lines([pieces])

    def lines(self, lines: Iterable[Sequence[Piece]]) -> None:
        safe = [[self._safe(piece) for piece in line] for line in lines]
        if not safe:
            return
        if self.is_terminal:
            self.rich.print(Text("\n").join(Text.assemble(*line) for line in safe), soft_wrap=True)
        else:
            plain = ("".join(text for text, _ in line) for line in safe)
            self._console.say(Redacted("\n".join(plain)), self._file)

    def table(
        self, rows: Sequence[Sequence[Piece]], indent: int = 0, *, wraps: bool = True
    ) -> None:
        """Aligned columns. On a terminal, the widest wrap within their own column."""
        safe = [[self._safe(cell) for cell in row] for row in rows]
        widths = [max(len(text) for text, _ in column) for column in zip(*safe, strict=True)]
        if not (self.is_terminal and wraps):
            self.lines([" " * indent, *_padded(row, widths)] for row in safe)
        elif safe:
            grid = Table.grid(*(Column(overflow="fold") for _ in widths), padding=(0, 2))
            for cells_of_row in safe:
                grid.add_row(*(Text.assemble(cell) for cell in cells_of_row))
            self.rich.print(Padding(grid, (0, 0, 0, indent), expand=False))

    def indented(self, text: str, by: int) -> list[list[Piece]]:
        return [[" " * by, line] for line in self._console.safe_lines(text)]

    def text(self, *pieces: Piece) -> Text:
        return Text.assemble(*map(self._safe, pieces))

    def _safe(self, piece: Piece) -> tuple[str, str]:
        text, style = (piece, "") if isinstance(piece, str) else piece
        style = style if self.shows_green else style.replace("green", "dim")
        return self._console.safe(text, keep="\t"), style


def _padded(row: list[tuple[str, str]], widths: list[int]) -> list[tuple[str, str]]:
    *first, last = row if row[-1][0] or not row[1:] else row[:-1]
    cells = zip(first, widths, strict=False)
    return [*((Redacted(text.ljust(width + 2)), style) for (text, style), width in cells), last]
