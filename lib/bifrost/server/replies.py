"""Making a reply fit: files and lists are paged, and anything else is shortened."""

import json
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

from bifrost.base.documents import Json
from bifrost.guard.excerpt import read_page
from bifrost.guard.redact import CATEGORIES
from bifrost.server.tool import Call
from bifrost.work.outgoing import Redacted, redacted

_MORE = "Truncated. Call again with offset set to next_offset for the rest."
_SHORTENED = (
    "Truncated to fit. get_diff pages the changed files, and get_result_json with offset 0 pages "
    "all of the result."
)
# The most items of a list, and characters of a string, at each try.
_LIMITS = (
    (1000, 20_000),
    (200, 4000),
    (50, 2000),
    (20, 1000),
    (10, 400),
    (3, 200),
    (1, 60),
    (0, 20),
)
# Cut short, these would name something else.
_WHOLE = frozenset({"task_id", "plan_id", "new_task_id", "original_task_id", "status", "reason"})


def encode(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def size(value: Any) -> int:
    return len(encode(value).encode(errors="replace"))


def finished(call: Call, reply: Json) -> str:
    return encode(fitted(call, reply, lambda candidate: size(candidate) <= call.limit))


def fitted(
    call: Call, document: Json, fits: Callable[[Json], bool], categories: set[str] | None = None
) -> Json:
    """The document, redacted, then shortened until it fits. It says what was left out."""
    omitted: dict[str, int] = {}
    # Items that could never fit need no redacting.
    bounded = _shortened(document, call.limit // 8, None, "", omitted)
    whole: Json = redacted(bounded, call.redactor, categories)
    if not omitted and fits(whole):
        return whole
    for items, characters in _LIMITS:
        dropped = dict(omitted)
        short: Json = _shortened(whole, items, characters, "", dropped)
        short |= {"truncated": True, "omitted_items": dropped, "truncation_note": _SHORTENED}
        if fits(short):
            return short
    # Too many keys for so small a limit: the last ones matter least.
    while len(short) > 1 and not fits({**short, "truncated": True}):
        short.popitem()
    return {**short, "truncated": True}


def _shortened(
    value: Any, items: int, characters: int | None, key: str, omitted: dict[str, int]
) -> Any:
    if isinstance(value, dict):
        return {k: _shortened(v, items, characters, k, omitted) for k, v in value.items()}
    if isinstance(value, list):
        if len(value) > items:
            omitted[key] = max(omitted.get(key, 0), len(value) - items)
        return [_shortened(item, items, characters, key, omitted) for item in value[:items]]
    if characters and isinstance(value, str) and len(value) > characters and key not in _WHOLE:
        keeps_its_end = key.endswith("_tail") or key == "message"
        return "…" + value[-characters:] if keeps_its_end else value[:characters] + "…"
    return value


def redaction(categories: Iterable[str]) -> Json:
    found = sorted(categories)
    return {"redacted": bool(found), "redaction_categories": found}


def room(call: Call, envelope: Json) -> int:
    """The bytes that are left for a page's content."""
    widest = {"content": "", "offset": 10**12, "next_offset": 10**12, "truncated": False}
    return call.limit - size(envelope | widest | redaction(CATEGORIES) | {"next_action": _MORE})


def file_page(call: Call, file: BinaryIO, facts: Json) -> Json:
    envelope: Json = redacted(facts, call.redactor)
    page = read_page(file, call.offset, room(call, envelope), call.redactor)
    return {
        **envelope,
        "content": Redacted(page.text),
        **redaction(page.categories),
        **_position(page.start, page.next_offset),
    }


def list_page(call: Call, key: str, items: Iterable[Json], most: int, facts: Json) -> Json:
    """A page of a list. `items` begins at the call's offset."""
    page, more = leading(call, items, most, room(call, facts | {key: [], "total": 10**12}))
    return {**facts, key: page, **_position(call.offset, call.offset + len(page) if more else None)}


def leading(call: Call, items: Iterable[Any], most: int, budget: int) -> tuple[list[Any], bool]:
    """The first items that fit, and at least one; and whether more follow."""
    page: list[Any] = []
    for item in (redacted(item, call.redactor) for item in items):
        budget -= size(item) + 1
        if len(page) == most or (page and budget < 0):
            return page, True
        page.append(item)
    return page, False


def _position(offset: int, next_offset: int | None) -> Json:
    more = next_offset is not None
    return {"offset": offset, "next_offset": next_offset, "truncated": more} | (
        {"next_action": _MORE} if more else {}
    )
