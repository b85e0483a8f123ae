"""The block between two `---` lines at the top of a plan, with the line that each key is on."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

import yaml

from bifrost.base.errors import InvalidFile

MAX_CHARACTERS = 100_000
_MOST_DEPTH = 2
_OPENING = re.compile(r"\s*(---|\+\+\+)[ \t]*(?:ya?ml[ \t]*)?(?:\r\n?|\n)", re.I)
_CLOSING = re.compile(r"(?<![^\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|\Z)")
_LINE_END = re.compile(r"\r\n?|\n")
_TITLE = re.compile(r"(?<![^\r\n])(title *: +)((?![\"'|>])(?=[^\r\n]*(?:#|: ))[^\r\n]*\S)", re.I)
_BLOCK = re.compile(r"^(?:---|`{3,}ya?ml)[ \t]*\r?\n(?=[\w-]+ ?:)", re.M | re.I)
_BLOCK_END = re.compile(r"^(?:---|\.\.\.|`{3,})[ \t]*(?=\r?$)", re.M)
_KEY = re.compile(r"(?<![^\r\n])(\w[\w -]{0,40}):")
_HEADING = re.compile(r"^# .*", re.M)
_FENCE = re.compile(r"^(`{3,}|~{3,})\w*[ \t]*\r?$", re.M)
_NULL = "tag:yaml.org,2002:null"


class Mistake(InvalidFile):
    """One that has a line."""

    def __init__(self, line: int, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.line = line


@dataclass(frozen=True)
class Entry:
    key: str
    line: int
    # As they were written, since YAML would make numbers of the commit 0123456 and the tag 1.10.
    values: list[str]


def line_at(text: str, offset: int) -> int:
    return len(_LINE_END.findall(text, 0, offset)) + 1


def keys_at_the_top(text: str) -> list[str]:
    """Even of a block that is not sound."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    return (
        _KEY.findall(text[opening.end() : closing.start() if closing else None]) if opening else []
    )


def lifted(text: str, are_options: Callable[[list[str]], bool]) -> str:
    """With options that stand under the heading, or in a chat's fence, moved to the top.

    They keep their line numbers.
    """
    opening = None if _OPENING.match(text) else _BLOCK.search(text)
    closing = opening and _BLOCK_END.search(text, opening.end())
    if not opening or not closing:
        return text
    before, block = text[: opening.start()], text[opening.end() : closing.start()]
    if not are_options(_KEY.findall(block)):
        return text
    heading, fence, rest = _HEADING.search(before), _FENCE.search(before), text[closing.end() :]
    if _FENCE.sub("", _HEADING.sub("", before, 1), 1).strip():
        raise Mistake(
            line_at(text, opening.start()),
            "This looks like front matter, but text comes before it.",
            "Move it to the top. If it is only an example, begin the file with two lines of ---.",
        )
    if fence and rest.lstrip().startswith(fence[1]):
        rest = rest.replace(fence[1], "", 1)
    elif fence:
        rest = rest.rstrip().removesuffix(fence[1])
    top = "\n" * before.count("\n")
    return f"{top}---\n{block}---\n{heading[0] if heading else ''}{rest}"


def split(text: str) -> tuple[list[Entry], int]:
    """The entries, and where the rest of the text begins."""
    if (opening := _OPENING.match(text)) is None:
        return [], 0
    line = line_at(text, opening.start(1))
    if opening[1] == "+++":
        raise Mistake(line, "This front matter is TOML.", "Write `key: value` between --- lines.")
    if (closing := _CLOSING.search(text, opening.end())) is None:
        raise Mistake(line, "The front matter that begins here never ends.", "Close it with ---.")
    block = text[opening.end() : closing.start()]
    if len(block) > MAX_CHARACTERS:
        raise Mistake(line, f"The front matter is over {MAX_CHARACTERS:,} characters.")
    return _entries(block, line + 1), closing.end()


def _entries(block: str, first_line: int) -> list[Entry]:
    def line_of(offset: int) -> int:
        return first_line + line_at(block, offset) - 1

    # Word processors and web pages put the second where a space was meant.
    block = re.sub("(?<=[:-])[\t\u00a0]", " ", block)
    # YAML forbids tabs as indentation. One space each keeps every offset.
    block = re.sub(r"(?<![^\r\n])\t+", lambda tabs: " " * len(tabs[0]), block)
    # To YAML, the rest of "Fix issue #12" is a comment.
    block = _TITLE.sub(lambda found: found[1] + json.dumps(found[2], ensure_ascii=False), block)
    try:
        _refuse_depth(block, first_line)
        root = yaml.compose(block, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise Mistake(
            line_of(mark.index if mark else 0),
            f"This is not YAML: {error.problem}.",
            "Write `key: value`, indent with spaces, and put a value that holds `: ` in quotes.",
        ) from None
    except yaml.reader.ReaderError as error:
        raise Mistake(line_of(error.position), "It holds a control character.") from None
    if root is None:
        return []
    if not isinstance(root, yaml.MappingNode):
        raise Mistake(
            line_of(root.start_mark.index),
            "Front matter is lines of `key: value`.",
            "Put a space after the colon.",
        )
    entries = []
    for key, value in root.value:
        line = line_of(key.start_mark.index)
        items = value.value if isinstance(value, yaml.SequenceNode) else [value]
        if not all(isinstance(node, yaml.ScalarNode) for node in (key, *items)):
            raise Mistake(line, "A value is a text or a list of texts.", "Put it in quotes.")
        entries.append(Entry(key.value, line, [item.value for item in items if item.tag != _NULL]))
    return entries


def _refuse_depth(block: str, first_line: int) -> None:
    """Before it is composed, which recurses."""
    depth = 0
    for event in yaml.parse(block, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MOST_DEPTH + 1 or isinstance(event, yaml.AliasEvent):
            line = first_line + (event.start_mark.line if event.start_mark else 0)
            raise Mistake(line, "A value is a text or a list of texts.", "Put it in quotes.")
