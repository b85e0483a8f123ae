"""Finding one test in a file of any language, by its name and by indentation."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

_DEFINES = re.compile(
    r"""\s*(?:(?:[\w<>\[\]()]+\ )*?(?:def|class|fn|func|function|void|const|let|var|type)\ (\w+)
      | (?:it|test|describe)\b[\w.]*\(\s*["'`](.+?)["'`]\s*,
      | (?:(?:module\.)?exports\.)?(\w+)\s*(?::[^=]+)?=(?!=) | (before\w*)\()""",
    re.VERBOSE,
)
_ROUTINE = re.compile(r"\b(def|class|fn|func|function) ")
_PREPARES = re.compile(r"(?i)set_?up\w*|before\w*")
# A comment, a decorator or an attribute belongs to what follows it.
_LEADS = re.compile(r"\s*(#|//|/?\*|@)")
_CLOSES = re.compile(r"\s*[)\]}{]")
LONG_STRING = re.compile(r"(?s)(\"\"\"|\'\'\').*?\1")


@dataclass(frozen=True, eq=False)
class Block:
    """A statement with all that is indented under it. Lines count from 0."""

    lines: range
    # The first line that is no comment or decorator.
    head: int
    name: str
    parent: "Block | None"

    @property
    def ancestors(self) -> list["Block"]:
        return [self.parent, *self.parent.ancestors] if self.parent else []


class Outline:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        # What a long string holds may stand at any indentation.
        self._shape = LONG_STRING.sub(lambda s: '""' + "\n)" * s[0].count("\n"), text).split("\n")
        self.blocks = [*self._split(range(len(self.lines)), None)]
        self._innermost = {at: block for block in self.blocks for at in block.lines}
        # By the last word of each name, so that no look-up reads the whole file.
        self._by_word: dict[str, list[Block]] = defaultdict(list)
        for block in filter(lambda block: block.name, self.blocks):
            word = "" if _PREPARES.fullmatch(block.name) else _words(block.name)[-1]
            self._by_word[word].append(block)

    def _split(self, span: range, parent: Block | None) -> Iterator[Block]:
        opening = [at for at in span if self._shape[at].strip()]
        opening = [at for at in opening if not _CLOSES.match(self._shape[at])]
        depth = min(map(self._depth, opening), default=0)
        level = [at for at in opening if self._depth(at) == depth]
        start = None
        for at, following in zip(level, [*level[1:], span.stop], strict=False):
            start = at if start is None else start
            if _LEADS.match(self._shape[at]):
                continue
            own = (n for n in range(at, following) if self._shape[n].strip())
            # The bracket that closes the parent is not its last child's.
            end = 1 + max(
                n for n in own if self._depth(n) >= depth or self._shape[n] != self.lines[n]
            )
            yield (block := Block(range(start, end), at, _name_in(self.lines[at]), parent))
            if len(block.ancestors) < 20:
                yield from self._split(range(at + 1, end), block)
            start = None

    def _depth(self, at: int) -> int:
        return len(self._shape[at]) - len(self._shape[at].lstrip())

    def test(self, name: str, line: int = -1) -> Block | None:
        """The block that a runner calls `name`. A `line` in it tells apart those of one name."""
        name = re.sub(r"(?s)(?<=\w)\[.*\]$", "", name)

        def place(block: Block) -> int:
            pattern = rf"(?<!\w){re.escape(block.name)}(?!\w|\.\w{{1,4}}::)"
            return max((m.end() for m in re.finditer(pattern, name)), default=0)

        def fit(block: Block) -> tuple[int, bool, int]:
            return place(block), line in block.lines, sum(map(bool, map(place, block.ancestors)))

        calls = (b for b in self._named_in(name) if "(" in self.lines[b.head].partition("=")[0])
        return max(filter(place, calls), key=fit, default=None)

    def at(self, line: int) -> list[Block]:
        """The blocks that hold a line, outermost first."""
        block = self._innermost.get(line)
        return [*reversed(block.ancestors), block] if block else []

    def _named_in(self, text: str) -> list[Block]:
        """Those that it may name, and those that prepare every test, in the file's order."""
        found = (block for word in {*_words(text)} for block in self._by_word.get(word, ()))
        return sorted(found, key=lambda block: block.head)

    def needed_by(self, test: Block) -> list[Block]:
        """The helpers, data and set-up that a test uses, in the file's order."""
        text = self.text_of(test)
        words = {*_words(text)}
        return [
            block
            for block in self._named_in(text)
            if block.parent in (None, *test.ancestors) and block not in (test, *test.ancestors)
            if block.name in words or _PREPARES.fullmatch(block.name)
        ]

    def text_of(self, block: Block) -> str:
        return "\n".join(self.lines[block.lines.start : block.lines.stop])

    def without(self, tests: Collection[str]) -> str:
        """The file less those of these tests that it holds, and any group that they leave empty."""
        gone = {block for name in tests if (block := self.test(name))}
        members: dict[Block | None, set[Block]] = defaultdict(set)
        for block in reversed(self.blocks):
            members[block.parent].add(block)
            gone |= {block} if members[block] and members[block] <= gone else set()
        cut = {at for block in gone for at in block.lines}
        for at in range(len(self.lines) - 1, 0, -1):
            cut |= {at - 1} if at in cut and not self.lines[at - 1].strip() else set()
        return "\n".join(line for at, line in enumerate(self.lines) if at not in cut)


def names_defined_in(text: str) -> set[str]:
    """Its functions and classes, and the variables at its top level."""
    lines = (line for line in text.split("\n") if line == line.lstrip() or _ROUTINE.search(line))
    return {*map(_name_in, lines)} - {""}


def _name_in(line: str) -> str:
    found = _DEFINES.match(line)
    return found[found.lastindex or 0].replace("\\", "") if found else ""


def _words(text: str) -> list[str]:
    return ["", *re.findall(r"\w+", text)]
