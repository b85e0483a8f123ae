"""Tell the agent's words from the prompt and plan that its program printed back.

Only whole lines of the source count as echoed. So a plan that says `Reply "All tests pass."`
does not excuse an agent that then says it.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

# A line this long is recognised anywhere, even rewrapped or behind a label.
_DISTINCTIVE = 24
_GUTTER = re.compile(r"^[\s>|│┃]*(?:\[[^\]]{2,40}\]|(?i:user|prompt|plan|task):|\d+[\t:→|])?")


class Echoes:
    def __init__(self, text: str, sources: Sequence[str]) -> None:
        self._text = text
        self._sources = [_squeezed(source) for source in sources]
        lines = [line for source in sources for line in source.removeprefix("\ufeff").splitlines()]
        # An agent's log may hold the prompt as a JSON string.
        lines += [json.dumps(line, ensure_ascii=False)[1:-1] for line in lines if '"' in line]
        self._lines = {_squeezed(line) for line in lines} - {""}
        self._echoed = bytearray(len(text))
        self._mark_whole_lines()
        self._mark_long_lines()
        self._mark_cut_line()

    def own_words(self, line: str, start: int) -> str:
        """`line`, which begins at `start` in the text, without what is echoed."""
        return "".join(char for at, char in enumerate(line, start) if not self._echoed[at])

    def covers(self, start: int, end: int) -> bool:
        """Whether the passage is echoed as a whole, not just made of lines that the source has."""
        passage = self._text[start:end]
        if re.search(r"\w", self.own_words(passage, start)):
            return False
        bare = "".join(_squeezed(_GUTTER.sub("", line)) for line in passage.split("\n"))
        return any(bare in source or _squeezed(passage) in source for source in self._sources)

    def _mark(self, start: int, end: int) -> None:
        self._echoed[start:end] = b"\1" * (end - start)

    def _mark_whole_lines(self) -> None:
        for line in re.finditer(".+", self._text):
            if {_squeezed(line[0]), _squeezed(_GUTTER.sub("", line[0]))} & self._lines:
                self._mark(*line.span())

    def _mark_long_lines(self) -> None:
        lengths = defaultdict(set)
        for line in self._lines:
            if len(line) >= _DISTINCTIVE:
                lengths[line[:_DISTINCTIVE]].add(len(line))
        places = [at for at, char in enumerate(self._text) if not char.isspace()]
        text = _squeezed(self._text)
        at = 0
        while at < len(text):
            pieces = (text[at : at + n] for n in lengths.get(text[at : at + _DISTINCTIVE], ()))
            length = max((len(piece) for piece in pieces if piece in self._lines), default=0)
            if length:
                self._mark(places[at], places[at + length - 1] + 1)
            at += length or 1

    def _mark_cut_line(self) -> None:
        """The tail of a log may begin in the middle of an echoed line."""
        first, _, rest = self._text.partition("\n")
        following, stump = _squeezed(rest)[:_DISTINCTIVE], _squeezed(first)
        echo_goes_on = following and self._echoed[len(self._text) - len(rest.lstrip())]
        if echo_goes_on and any(stump + following in source for source in self._sources):
            self._mark(0, len(first))


def _squeezed(text: str) -> str:
    return "".join(text.split())
