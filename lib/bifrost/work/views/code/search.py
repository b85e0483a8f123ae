"""Searching code. Only redacted text is matched, so a search tells nothing about a secret."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from pathspec import GitIgnoreSpec

from bifrost.base.errors import BifrostError
from bifrost.guard.redact import Redacted, Redactor
from bifrost.work.review.patch import redacted_in_place
from bifrost.work.views.code.query import Query
from bifrost.work.views.code.trees import Tree

MAX_FILE_BYTES = 2 << 20
_SHOWN_BEFORE, _SHOWN_CHARACTERS = 100, 300


class Match(TypedDict):
    path: str
    line: int
    text: str


def files(tree: Tree, path: str, glob: str | None) -> Iterator[str]:
    if not glob:
        return tree.files(path)
    # Each further wildcard multiplies the time that a name can take to match.
    if glob.count("*") > 6:
        raise BifrostError("A glob may hold * six times at most.", "Give a simpler one.")
    try:
        wanted = GitIgnoreSpec.from_lines([glob])
    except ValueError:
        raise BifrostError(
            f"{glob!r} is not a valid glob.", "Write one such as *.py or src/**."
        ) from None
    # One with a folder in it may count from the workspace, or from the folder that is searched.
    depth = len(tree.place_of(path).relative_to(tree.place_of(".")).parts)
    return (
        name
        for name in tree.files(path)
        if wanted.match_file(name) or wanted.match_file(name.split("/", depth)[-1])
    )


def matches(tree: Tree, name: str, query: Query, redactor: Redactor) -> Iterator[Match]:
    """One for each line of a file that matches. Binary and very large files have none."""
    if not (start := tree.peek(name, MAX_FILE_BYTES)) or not query.may_match(start):
        return
    content = b""
    with suppress(BifrostError), tree.open(name) as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if not content or len(content) > MAX_FILE_BYTES or b"\0" in content:
        return
    text = redacted_in_place(content.decode("utf-8-sig", errors="replace"), redactor, "\n")
    for number, whole in enumerate(text.removesuffix("\n").split("\n"), 1):
        if found := query.pattern.search(line := whole.removesuffix("\r")):
            yield {"path": name, "line": number, "text": _around(line, found.start())}


def _around(line: str, position: int) -> Redacted:
    start = max(0, position - _SHOWN_BEFORE) if len(line) > _SHOWN_CHARACTERS else 0
    end = start + _SHOWN_CHARACTERS
    return Redacted("…" * bool(start) + line[start:end] + "…" * (end < len(line)))
