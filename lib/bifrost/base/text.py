"""Text from users and agents, made fit for where it is going."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from bifrost.base.files import open_regular

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_WORD = re.compile(rb"\S*\s")
# What a secret is made of, with the colour codes that may stand inside one.
_WORD_CHARACTERS = "".join(c for c in map(chr, range(0xA0)) if not c.isspace() and c != '"')
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def printable(text: str, keep: str = "") -> str:
    """Spell out what a terminal would obey, and line breaks, except those in `keep`."""
    return _CONTROLS.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def without_colours(text: str) -> str:
    return _COLOURS.sub("", text)


def clip(text: str, length: int) -> str:
    """The start of a text. It ends between words: the redactor would not know half a secret."""
    return text if len(text) <= length else start_of(text, length - 1) + "…"


def start_of(text: str, length: int) -> str:
    """As `clip`, with nothing to show the cut."""
    is_broken = len(text) > length and text[length] in _WORD_CHARACTERS
    return text[:length].rstrip(_WORD_CHARACTERS) if is_broken else text[:length]


def end_of(text: str, length: int) -> str:
    """At most so many of the last characters, from the start of a word."""
    is_broken = len(text) > length and text[-length - 1] in _WORD_CHARACTERS
    return text[-length:].lstrip(_WORD_CHARACTERS) if is_broken else text[-length:]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def fenced(text: str) -> str:
    """A Markdown code block that its content cannot close."""
    fence = _longer_ticks(text, least=3)
    return f"{fence}\n{text.rstrip()}\n{fence}"


def code(text: str) -> str:
    """A Markdown code span, on one line, that its content cannot close."""
    ticks = _longer_ticks(text, least=1)
    pad = " " if "`" in text or not text else ""
    return f"{ticks}{pad}{printable(text)}{pad}{ticks}"


def _longer_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def drop_cut_start(data: bytes) -> bytes:
    """Drop the broken line that a cut left: the redactor could not recognise half a secret."""
    line_end = data.find(b"\n", 0, len(data) // 2)
    if line_end >= 0:
        return data[line_end + 1 :]
    word = _WORD.match(data, 0, len(data) // 2)
    return data[word.end() :] if word else data.lstrip(_CONTINUATION_BYTES)


def tail_of(path: Path, size: int) -> str:
    """At most the last `size` bytes of a log, or nothing if it was never written."""
    try:
        with open_regular(path) as file:
            start = max(0, file.seek(0, os.SEEK_END) - size)
            file.seek(start)
            data = file.read(size)
    except FileNotFoundError:
        return ""
    return (drop_cut_start(data) if start else data).decode(errors="replace")
