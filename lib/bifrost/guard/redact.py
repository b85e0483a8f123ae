"""Replace secrets with a mark. Every rule is local, so a window of a file can be judged alone."""

import json
import re
import tomllib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from bifrost.guard.private_keys import find_private_keys
from bifrost.guard.secret_values import Assignments, is_placeholder, is_wordy

MARK = "[REDACTED]"
# Hiding every "1" or "true" would shred the text and protect nothing.
MIN_LITERAL = 6
# Where finds start together, the first of these names the span.
CATEGORIES = (
    "private_key",
    "bearer_token",
    "npm_token",
    "credential_assignment",
    "known_token_format",
    "url_password",
    "known_secret",
)

_ESCAPE = re.compile(
    r"(?:\x1b|\\{1,4}u001[bB])\[[0-9;]{0,24}[mK]|\\{1,4}(?:[nrt/]|u[0-9a-fA-F]{4})"
)
# What a terminal shows as nothing: colours, cursor moves, character sets and links. A control
# character may be spelt out, as by JSON, a shell, `cat -v`, a JUnit report or our own reports.
_ESC = r"(?:\x1b|\\{1,4}(?:u001[bB]|u\{1[bB]\}|x1[bB]|0?33|[eE])|\^\[|&?#(?:x1[bB]|27);?|\u241b)"
_SHIFT = r"[\x0e\x0f]|\\{1,4}(?:(?:u000|x0)[eEfF]|01[67])|(?<=m)(?:\^[NO]|#x0[EF])"
_CODE_STARTS = ("\x1b", "\x9b", "\x0e", "\x0f", "\u241b", "\\", "^[", "#x", "#27")
_INVISIBLE = re.compile(
    rf"(?:{_ESC}\[|\x9b)[0-?]{{0,100}}[@-~]|{_ESC}[()][0-9A-Z]|{_SHIFT}"
    rf"|{_ESC}\]8;[^\x07\x1b\\\n]{{0,2000}}(?:\x07|{_ESC}\\{{1,4}})"
)
# UTF-16, as Windows PowerShell writes it, reads as letters with a NUL after each.
_WIDE_TEXT = re.compile(r"(?:[^\0]\0){5,}+[^\0]?")
_SHORTENED = re.compile(
    r"(?<![\w+/=.-])(?!\.{4})([\w+/=-]{0,99}+)(?:\.\.\.|…|\[\d+ chars\])([\w+/=-]{0,99}+)"
)
_FILLER = "4071" * 20
_INSIDE_ID = re.compile(r"(?:task|plan)_\d{13}_[\w-]{0,100}\Z")
_BASE85 = r"[!#-&(-+\-0-9;-Z^-~]"
_BINARY_PATCH = re.compile(
    rf"^(?:(?:literal|delta) \d+|z{_BASE85}{{65}})\n(?=([A-Za-z]{_BASE85}{{5,65}})$)",
    re.MULTILINE,
)


class Redacted(str):
    """Text that has been through the redactor, and that must stay as it is."""


class Span(NamedTuple):
    start: int
    end: int
    category: str


class Redactor:
    def __init__(self, literals: Iterable[str] = ()) -> None:
        """`literals` are values known to be secret, whatever they look like."""
        self._literals: set[str] = set()
        self.learn(*literals)

    def learn(self, *literals: str) -> None:
        self._literals |= {form for literal in literals for form in _spellings(literal)}

    def spans(self, text: str) -> list[Span]:
        """Where the secrets are: sorted, and never overlapping."""
        spans = _merged(self._find(text)) if len(text) >= MIN_LITERAL else []
        # A mark can expose a secret that was glued to the one it replaced.
        for _ in range(3):
            exposed = self._find(_marked(text, spans)) if spans else []
            if not exposed:
                break
            spans = _merged([*spans, *_carried_back(exposed, spans, len(MARK))])
        return spans

    def redact(self, text: str) -> tuple[str, list[str]]:
        """The text with its secrets marked out, and their categories."""
        spans = self.spans(text)
        if not spans:
            return text, []
        return _marked(text, spans), sorted({span.category for span in spans})

    def _find(self, text: str) -> list[Span]:
        """As the text is written, and as it looks: a colour can change inside a secret."""
        found = self._find_as_written(text)
        may_hold_codes = any(start in text for start in _CODE_STARTS)
        if may_hold_codes and (codes := [code.span() for code in _INVISIBLE.finditer(text)]):
            found += _carried_back(self._find_as_written(_INVISIBLE.sub("", text)), codes, 0)
        return found

    def _find_as_written(self, text: str) -> list[Span]:
        found = list(_rules().find(_unescaped(text)))
        for literal in self._literals:
            start = text.find(literal)
            while start >= 0:
                found.append(Span(start, start + len(literal), "known_secret"))
                start = text.find(literal, start + len(literal))
        if any(mark in text for mark in ("...", "…", " chars]")):
            found += (
                Span(*m.span(), "known_secret")
                for m in _SHORTENED.finditer(text)
                if self._is_cut_from_a_secret(*m.groups())
            )
        for wide in _WIDE_TEXT.finditer(text) if "\0" in text else ():
            found += (
                Span(wide.start() + 2 * start, wide.start() + 2 * end - 1, category)
                for start, end, category in self._find(wide[0][::2])
            )
        if MARK not in text:
            return found
        clipped = (_up_to_mark(text, span) for span in found)
        return [span for span in clipped if span.start < span.end]

    def _is_cut_from_a_secret(self, head: str, tail: str) -> bool:
        """Test runners leave out the middle of a long value, and no rule knows what remains."""
        starts = tuple(head[at:] for at in range(len(head) - MIN_LITERAL + 1))
        ends = tuple(tail[:at] for at in range(MIN_LITERAL, len(tail) + 1))
        if any(each.startswith(starts) or each.endswith(ends) for each in self._literals):
            return True
        if len(head + tail) < 2 * MIN_LITERAL or not re.search(r"\d|[a-z][A-Z]", head + tail):
            return False
        wholes = (head + _FILLER[: max(length - len(head + tail), 0)] + tail for length in (20, 80))
        return any(
            span.start + 4 < len(head) for each in wholes for span in _rules().by_format(each)
        )


class _Rules:
    def __init__(self) -> None:
        data = tomllib.loads(Path(__file__).with_name("secrets.toml").read_text(encoding="utf-8"))
        formats = "|".join(
            f"(?P<{category}>{'|'.join(patterns.values())})"
            for category, patterns in data["formats"].items()
        )
        # A word starts after anything but a letter or digit, or after an escape such as %20.
        word_start = r"(?:(?<![A-Za-z0-9])|(?<=%[23][0-9A-F]))"
        long_enough = r"(?=[A-Za-z0-9][\w.~+/:$=-]{15})"
        self._formats = re.compile(f"{word_start}{long_enough}(?:{formats})", re.ASCII)
        self._contexts = data["contexts"]
        self._assignments = Assignments(data["names"])

    def find(self, text: str) -> Iterator[Span]:
        for start, end in find_private_keys(text):
            yield Span(start, end, "private_key")
        for span in (*self.by_format(text), *self._by_context(text)):
            if not _is_binary_patch_data(text, span):
                yield span

    def by_format(self, text: str) -> Iterator[Span]:
        for match in self._formats.finditer(text):
            start = match.start()
            if not _is_phrase(match[0]) and not _INSIDE_ID.search(text, max(0, start - 120), start):
                yield Span(start, match.end(), str(match.lastgroup))

    def _by_context(self, text: str) -> Iterator[Span]:
        lowered = text.lower()
        for rule in self._contexts:
            if not any(hint in lowered for hint in rule["hints"]):
                continue
            for match in re.finditer(rule["pattern"], text, re.ASCII | re.IGNORECASE):
                if not is_placeholder(match[1]) and (rule.get("words") or not is_wordy(match[1])):
                    yield Span(*match.span(1), rule.get("category", "credential_assignment"))
        yield from map(Span._make, self._assignments.find(text))


_rules = cache(_Rules)


def _is_phrase(key: str) -> bool:
    """Whether a find is only words behind a provider's prefix, as in sk-learn-pipeline-helpers."""
    words = re.split(r"[-_]+", key[:200])
    return len(words) > 3 and all(
        re.fullmatch(r"[A-Z]?[a-z]{0,14}|[A-Z]{1,15}|[a-z]{0,8}\d{1,2}", w) for w in words
    )


def _is_binary_patch_data(text: str, span: Span) -> bool:
    low = max(0, span.start - 140)
    lines = _BINARY_PATCH.finditer(text, low, span.start + 70)
    return any(line.start(1) <= span.start and span.end <= line.end(1) for line in lines)


def _unescaped(text: str) -> str:
    """The text with JSON escapes and terminal colours undone, each padded to its old length."""
    return _ESCAPE.sub(_padded, text) if "\\" in text or "\x1b" in text else text


def _padded(match: re.Match[str]) -> str:
    escape = match[0].lstrip("\\")
    if "[" in escape:
        meaning = " "
    elif escape[0] == "u":
        meaning = chr(int(escape[1:], 16))
    else:
        meaning = {"n": "\n", "r": " ", "t": " ", "/": "/"}[escape]
    # Blanks would split a value in two, so what may be part of one is repeated instead.
    return meaning.rjust(len(match[0]), " " if meaning in "\n=\"'<>" else meaning)


def _spellings(literal: str) -> set[str]:
    """A value as it is, in a URL, and in JSON once or twice. A diff shows it line by line."""
    literal = literal.strip()
    if len(literal) < MIN_LITERAL:
        return set()
    forms = {literal, *(line for line in map(str.strip, literal.splitlines()) if len(line) >= 16)}
    for _ in range(2):
        forms |= {
            json.dumps(form, ensure_ascii=escaped)[1:-1]
            for form in forms
            for escaped in (True, False)
        }
    return forms | {quote(literal, safe="", errors="replace")}


def _up_to_mark(text: str, span: Span) -> Span:
    reach = len(MARK) - 1
    mark = text.find(MARK, max(0, span.start - reach), span.end + reach)
    return span if mark < 0 else span._replace(end=mark)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, CATEGORIES.index(span.category))):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


def _marked(text: str, spans: list[Span]) -> str:
    starts = [0, *(span.end for span in spans)]
    ends = [*(span.start for span in spans), len(text)]
    return MARK.join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _carried_back(
    found: list[Span], replaced: Sequence[Span | tuple[int, int]], length: int
) -> Iterator[Span]:
    """Their places in the text as it was before `length` characters replaced each of some parts."""
    shifts = [0, *accumulate(part[1] - part[0] - length for part in replaced)]
    ends = [part[1] - shift for part, shift in zip(replaced, shifts[1:], strict=True)]
    for start, end, category in found:
        first, last = (shifts[bisect_right(ends, index)] for index in (start, end - 1))
        yield Span(start + first, end + last, category)
