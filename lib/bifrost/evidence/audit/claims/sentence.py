"""Make a sentence fit for matching: each file becomes one character, and quotations go."""

import re
from dataclasses import dataclass

from bifrost.evidence.audit.claims.files import FileNames

# Private-use characters stand for the sentence's files, in order.
_FIRST_MARK = 0xE000
FILE = "[\ue000-\uefff]"

_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()]{1,400}\)")
_QUOTATION = re.compile(r"""`([^`]*)`|"([^"]*)"|“([^“”]*)”|「([^「」]*)」|(?<!\w)'([^']*)'(?!\w)""")
_WORD = re.compile(r"(?:[\w./\\@+~\[\]-]|:(?=[\d/\\])|#(?=L\d))+")
_TEST_COMMAND = re.compile(
    r"(?:\S+ ){0,3}(?:pytest|unittest|jest|vitest|tox|rspec)\b.*"
    r"|(?:npm|yarn|pnpm|bun|go|cargo|make|mvn|node|dotnet) (?:run |--)?test\b.*"
)
# Chinese puts no space around a name, so its words are also cut after each file extension.
_AFTER_EXTENSION = re.compile(r"(.*?\.[A-Za-z]{1,6})(?=[^\x00-\x7f])|(.+)")


@dataclass(frozen=True)
class Sentence:
    words: str  # in lower case
    files: list[str]

    def files_in(self, words: str) -> list[str]:
        return [self.files[ord(mark) - _FIRST_MARK] for mark in re.findall(FILE, words)]


def prepare(text: str, names: FileNames) -> Sentence:
    files: list[str] = []

    def mark(name: str) -> str:
        files.append(name)
        return chr(_FIRST_MARK + len(files) - 1)

    def quotation(match: re.Match[str]) -> str:
        inner = match[match.lastindex or 0]
        path = inner.partition("::")[0]
        if _TEST_COMMAND.fullmatch(inner):
            return "pytest" + " subset" * bool(
                re.search(r"\.py|\.test| -k | -run |::|/(?!\.\.\.)\w", inner)
            )
        if names.is_file(path) and (" " not in path or names.is_whole_name(path)):
            return mark(inner)
        is_name = re.fullmatch(r"test\w+|[0-9a-f]{7,40}|v?\d[\d.]+|origin\S*|main|master", inner)
        return inner if is_name else "something"

    def word(match: re.Match[str]) -> str:
        pieces = (piece[0] for piece in _AFTER_EXTENSION.finditer(match[0]))
        parts = (_split_at_file(piece, names) for piece in pieces)
        return "".join(head + (mark(name) if name else "") + tail for head, name, tail in parts)

    text = _LINK.sub(r"\1", re.sub(FILE, " ", text)).replace("’", "'").replace("**", "")
    text = _WORD.sub(word, _QUOTATION.sub(quotation, text))
    return Sentence(" ".join(text.replace("*", "").lower().split()), files)


def _split_at_file(word: str, names: FileNames) -> tuple[str, str, str]:
    """What comes before the file's name in the word, the name if there is one, and the rest."""
    body = word.rstrip(".")
    if len(body) > 300:
        return word, "", ""
    starts = [0, *(char.end() for char in re.finditer(r"[^\x00-\x7f]", body))]
    known = (start for start in starts if names.is_known(body[start:]))
    start = next(known, starts[-1])
    if start and body.startswith("/", start):  # it began with a folder's name
        start = 0
    if not names.is_file(body[start:]):
        return word, "", ""
    return body[:start], body[start:], word[len(body) :]
