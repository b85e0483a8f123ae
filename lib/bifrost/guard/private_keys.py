"""Find PEM private keys, whole or with one end cut away, however their lines are dressed."""

import re
from collections.abc import Iterator

# How far a key's lines may lie from its marker. A 16,384-bit RSA key has 12,700 characters.
REACH = 32_000
# Room between two lines for a log prefix, or for the headers of an encrypted key.
_MAX_GAP = 160

_MARKER = re.compile(r"---- ?(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}")
_FULL_LINE = re.compile(r"[A-Za-z0-9+/]{40,}={0,2}")
_DRESSING = r"""[\s\\"',+#>*-]"""
_ONLY_DRESSING = re.compile(f"{_DRESSING}*")
_ONLY_BASE64 = re.compile(r"[\s\\+-]*+[A-Za-z0-9/][A-Za-z0-9+/=\s-]*")
_SHORT_LINE = re.compile(
    r"""(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{2,39}+={0,2}(?=[ \\"',+]{0,8}(?:[\r\n]|$))"""
)
_PUTTY = re.compile(r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]++\s++){1,200})")

Range = tuple[int, int]


def find_private_keys(text: str) -> Iterator[Range]:
    yield from (match.span(1) for match in _PUTTY.finditer(text))
    if "PRIVATE KEY" not in text:
        return
    markers = list(_MARKER.finditer(text))
    for before, after in zip([None, *markers], [*markers, None], strict=True):
        low = before.end() if before else 0
        high = after.start() if after else len(text)
        begin = _extent(before) if before and before[1] == "BEGIN" else None
        end = _extent(after) if after and after[1] == "END" else None
        if begin and end and high - low < REACH and _ONLY_BASE64.fullmatch(text, low, high):
            yield begin[0], end[1]
            continue
        parts = _after_begin(text, begin, min(high, low + REACH)) if begin else []
        parts += _before_end(text, max(low, high - REACH), end) if end else []
        yield from _joined(text, sorted(parts))


def _extent(marker: re.Match[str]) -> Range:
    has_fifth_dash = marker.string.endswith("-", 0, marker.start())
    return marker.start() - has_fifth_dash, marker.end()


def _after_begin(text: str, marker: Range, limit: int) -> list[Range]:
    parts = [marker]
    for line in _FULL_LINE.finditer(text, marker[1], limit):
        if line.start() - parts[-1][1] > _MAX_GAP:
            break
        parts.append(line.span())
    if len(parts) == 1:
        return []  # Code that only mentions the marker.
    last = parts[-1][1]
    short = _SHORT_LINE.search(text, last, min(limit, last + _MAX_GAP))
    if short and _ONLY_DRESSING.fullmatch(text, last, short.start()):
        parts.append(short.span())
    return parts


def _before_end(text: str, limit: int, marker: Range) -> list[Range]:
    parts = [marker]
    for line in reversed(list(_FULL_LINE.finditer(text, limit, marker[0]))):
        if parts[-1][0] - line.end() > _MAX_GAP:
            break
        parts.append(line.span())
    if len(parts) > 1:
        parts += [line.span() for line in _SHORT_LINE.finditer(text, parts[1][1], marker[0])]
    # A cut can leave the text starting with part of a line.
    first = min(parts)[0]
    stub = _SHORT_LINE.match(text, 0, first) if first < _MAX_GAP else None
    if stub and "\n" in (gap := text[stub.end() : first]) and _ONLY_DRESSING.fullmatch(gap):
        parts.append(stub.span())
    return parts if len(parts) > 1 else []


def _joined(text: str, parts: list[Range]) -> list[Range]:
    """Join parts across punctuation only, so that no code can be hidden between them."""
    joined: list[Range] = []
    for start, end in parts:
        if joined and (
            start <= joined[-1][1] or _ONLY_DRESSING.fullmatch(text, joined[-1][1], start)
        ):
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
