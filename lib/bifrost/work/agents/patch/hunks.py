"""Apply hunks to a file's bytes. Lines that no hunk changes keep every byte."""

import re

from bifrost.work.agents.patch.locate import Locator
from bifrost.work.agents.patch.model import ADDED, REMOVED, Hunk, Line, PatchError, located, quoted

_BOM = "\ufeff"


def apply_hunks(content: bytes, hunks: list[Hunk]) -> bytes:
    text = content.decode(errors="surrogateescape")
    # The BOM stays in front, unless the diff shows it and so says what becomes of it.
    shows_bom = any(line.text.startswith(_BOM) for hunk in hunks for line in hunk.old[:1])
    bom = _BOM if text.startswith(_BOM) and not shows_bom else ""
    edit = _Edit(text.removeprefix(bom))
    for number, hunk in enumerate(hunks, 1):
        with located(f"hunk {number}: "):
            edit.add(hunk)
    return (bom + edit.result().removeprefix(bom)).encode(errors="surrogateescape")


class _Edit:
    """Removals and insertions by the old file's line numbers, so hunks may share context."""

    def __init__(self, text: str) -> None:
        self._lines: list[str] = re.findall(r"[^\n]*\n|[^\n]+", text)
        self._is_utf8 = not re.search("[\udc80-\udcff]", text)
        self._has_nul = "\0" in text
        self._locator = Locator(self._lines, is_utf8=self._is_utf8)
        self._removed: set[int] = set()
        self._inserted: dict[int, list[str]] = {}
        self._ends_in_newline = text.endswith("\n") or not text

    def add(self, hunk: Hunk) -> None:
        self._check_encoding(hunk)
        index = start = self._locator.find(hunk)
        verbatim = self._shows_true_endings(hunk, start)
        removed: set[int] = set()
        inserted: dict[int, list[str]] = {}
        for line in hunk.lines:
            if line.sign == ADDED:
                inserted.setdefault(index, []).append(self._spell(line, index, verbatim))
                continue
            if line.sign == REMOVED:
                removed.add(index)
            index += 1
        if removed & self._removed or inserted.keys() & self._inserted.keys():
            raise PatchError(
                f"an earlier hunk changes the same lines, near line {start + 1}.",
                "Merge the two hunks into one.",
            )
        self._removed |= removed
        self._inserted |= inserted
        if index == len(self._lines) and any(line.ends_file for line in hunk.lines):
            self._set_last_newline(hunk)

    def result(self) -> str:
        lines = []
        for index, line in enumerate(self._lines):
            lines += self._inserted.get(index, [])
            if index not in self._removed:
                lines.append(line)
        lines += self._inserted.get(len(self._lines), [])
        ending = self._ending_near(len(self._lines))
        ended = [line if line.endswith("\n") else line + ending for line in lines]
        if lines and not self._ends_in_newline:
            ended[-1] = re.sub(r"\r?\n", "", lines[-1])
        return "".join(ended)

    def _check_encoding(self, hunk: Hunk) -> None:
        if self._has_nul:
            raise PatchError("the file is binary or UTF-16.", "Leave it out, or save it as UTF-8.")
        for line in hunk.lines:
            if line.sign == ADDED and not self._is_utf8 and not line.text.isascii():
                raise PatchError(
                    f"the file is not UTF-8, so adding {quoted(line.text)} would mix encodings.",
                    "Add only ASCII text, or save the file as UTF-8 first.",
                )

    def _shows_true_endings(self, hunk: Hunk, start: int) -> bool:
        """Whether the hunk has a CR wherever the file has one, as a diff made by a tool does."""
        agree = [
            line.text.endswith("\r") == self._lines[index].endswith("\r\n")
            for index, line in enumerate(hunk.old, start)
            if self._lines[index].endswith("\n")
        ]
        return all(agree) if agree else any(line.text.endswith("\r") for line in hunk.lines)

    def _spell(self, line: Line, index: int, verbatim: bool) -> str:
        if verbatim:
            return line.text if line.ends_file else line.text + "\n"
        return line.text.removesuffix("\r") + self._ending_near(index)

    def _ending_near(self, index: int) -> str:
        nearby = self._lines[max(index - 2, 0) : max(index, 1)]
        ended = [line for line in nearby if line.endswith("\n")]
        return "\r\n" if ended and ended[-1].endswith("\r\n") else "\n"

    def _set_last_newline(self, hunk: Hunk) -> None:
        if not hunk.new or not hunk.new[-1].ends_file:
            self._ends_in_newline = True
        elif hunk.new[-1].sign == ADDED:
            self._ends_in_newline = False
