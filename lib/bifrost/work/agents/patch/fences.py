"""Find the diff blocks of a Markdown plan.

A Markdown parser would not do: CommonMark lets an indented fence close a block, and in a diff
of a Markdown file that is a context line.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile

from bifrost.work.agents.patch.model import PatchError, quoted

_OPENING = re.compile(
    r"(?P<lead>[ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?)(?P<fence>`{3,}+(?!.*`)|~{3,}+)"
    r"[ \t]*+(?P<language>[\w-]*)"
)
_MARGIN = " \t>"
_DIFF_LANGUAGES = ("diff", "patch", "udiff", "git-diff", "gitdiff", "unified-diff")
_DIFF_OPENING = re.compile(r"diff --git |\*\*\* Begin Patch|--- \S.*\n[ \t>]*\+\+\+ ")
# Unlike a list item or a rule, these lines make no sense as Markdown.
_CHANGE = re.compile(r"@@|[-+](?:[^\s-]| {4}|\t)")


def diff_blocks(plan: str) -> list[list[str]]:
    """The lines of each `diff` or `patch` block, without the block's indentation."""
    blocks: list[list[str]] = []
    unread = deque(plan.split("\n"))
    lines = _taken_from(unread)
    for line in lines:
        if not (opening := _OPENING.match(line)):
            continue
        # In a plan with LF endings, a CR belongs to the file that is being patched.
        rest = (each.removesuffix("\r") for each in lines) if line.endswith("\r") else lines
        if not _opens_diff(opening["language"].lower(), unread):
            _skip_block(rest, opening)
        elif (block := _read_block(rest, opening)) is not None:
            blocks.append(block)
            _check_nothing_follows(unread, opening, len(blocks))
        else:
            raise PatchError(
                f"Block {len(blocks) + 1} is never closed, so the plan may have been cut short.",
                f"End it with {opening['fence']} on a line of its own, indented like its opening.",
            )
    return blocks


def _taken_from(unread: deque[str]) -> Iterator[str]:
    while unread:
        yield unread.popleft()


def _opens_diff(language: str, unread: deque[str]) -> bool:
    if language or len(unread) < 2:
        return language in _DIFF_LANGUAGES
    return bool(_DIFF_OPENING.match(f"{unread[0].lstrip(_MARGIN)}\n{unread[1]}"))


def _check_nothing_follows(unread: Iterable[str], opening: re.Match[str], number: int) -> None:
    """In a diff of Markdown, a fence that lost its sign ends the block halfway."""
    after = (_dedent(line.rstrip("\r"), opening["lead"]) for line in unread)
    for line in takewhile(lambda line: line[:1] in " +-@", after):
        if _CHANGE.match(line):
            raise PatchError(
                f"Block {number} ends before {quoted(line)}, which looks like more of the diff.",
                "Start each fence inside the diff with a space, '+' or '-'.",
            )


def _skip_block(lines: Iterator[str], opening: re.Match[str]) -> None:
    for line in lines:
        if _is_fence(line, opening) and len(_margin(line)) < len(opening["lead"]) + 4:
            return


def _read_block(lines: Iterator[str], opening: re.Match[str]) -> list[str] | None:
    block: list[str] = []
    margin = ""
    for line in lines:
        if not block:
            if not line.strip(_MARGIN):
                continue
            margin = _margin(line)  # a diff opens with a header, which has no indent of its own
        if _is_fence(line, opening):
            depth = len(_margin(line))
            if depth <= len(margin) or depth == len(opening["lead"]):
                return block
        block.append(_dedent(line, margin))
    return None


def _is_fence(line: str, opening: re.Match[str]) -> bool:
    marks = line.lstrip(_MARGIN).rstrip()
    return marks.startswith(opening["fence"]) and len(set(marks)) == 1


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(_MARGIN))]


def _dedent(line: str, margin: str) -> str:
    return "" if margin.startswith(line) else line.removeprefix(margin)
