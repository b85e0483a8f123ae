"""The exit for replies. Each is redacted here, and paged or shortened to fit."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NotRequired, TypedDict, TypeVar

from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.guard.excerpt import read_page
from bifrost.guard.redact import CATEGORIES, Redacted
from bifrost.server.tool import Call, Tool, Wrapped
from bifrost.work.outgoing import redacted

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


Item = TypeVar("Item")


@dataclass(frozen=True)
class Reply:
    text: str
    is_error: bool
    structured: Mapping[str, object] | None = None
    # A second block of text, since a wrapped payload may be a bare list.
    aside: str = ""


class Redaction(TypedDict):
    redacted: bool
    redaction_categories: list[str]


class Position(TypedDict):
    offset: int
    next_offset: int | None
    truncated: bool
    next_action: NotRequired[str]


class Page(Redaction, Position):
    content: str


def outgoing(
    call: Call, tools: Sequence[Tool], outcome: Mapping[str, object] | BifrostError
) -> Reply:
    """A handler's record or refusal, in the form that all of `tools` share."""
    if all(tool.wrapped for tool in tools):
        if isinstance(outcome, BifrostError):
            outcome = Wrapped(result={"error": str(outcome)}, failed=True)
        payload = redacted(outcome["result"], call.redactor)
        aside = redacted(str(outcome.get("ignored_arguments", "")), call.redactor)
        return Reply(encode(payload), bool(outcome["failed"]), {"result": payload}, aside)
    if all(tool.structured for tool in tools):
        if isinstance(outcome, BifrostError):
            return Reply(redacted(str(outcome), call.redactor), is_error=True)
        record = redacted(outcome, call.redactor)
        return Reply(encode(record), False, record)
    record = outcome.reply() if isinstance(outcome, BifrostError) else outcome
    short = fitted(call, record, lambda candidate: size(candidate) <= call.limit)
    return Reply(encode(short), is_error=isinstance(outcome, BifrostError))


def encode(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def size(value: object) -> int:
    return len(encode(value).encode(errors="replace"))


def fitted(
    call: Call,
    document: Mapping[str, object],
    fits: Callable[[object], bool],
    categories: set[str] | None = None,
) -> Mapping[str, object]:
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


def redaction(categories: Iterable[str]) -> Redaction:
    found = sorted(categories)
    return {"redacted": bool(found), "redaction_categories": found}


def room(call: Call, envelope: Mapping[str, object]) -> int:
    """The bytes that are left for a page's content."""
    widest = {"content": "", "offset": 10**12, "next_offset": 10**12, "truncated": False}
    beside = {**redacted(envelope, call.redactor), **widest, **redaction(CATEGORIES)}
    return call.limit - size({**beside, "next_action": _MORE})


def file_page(
    call: Call,
    file: BinaryIO,
    envelope: Mapping[str, object],
    start: int = 0,
    stop: int | None = None,
) -> Page:
    """As much of a file, or of the bytes from `start` to `stop`, as fits beside `envelope`."""
    page = read_page(file, max(call.offset, start), room(call, envelope), call.redactor, stop)
    return {
        "content": Redacted(page.text),
        **redaction(page.categories),
        **_position(page.start, page.next_offset),
    }


def list_page(
    call: Call, items: Iterable[Item], most: int, envelope: Mapping[str, object]
) -> tuple[list[Item], Position]:
    """As many items as fit in `envelope`. They begin at the call's offset."""
    page, more = leading(call, items, most, room(call, {**envelope, "total": 10**12}))
    return page, _position(call.offset, call.offset + len(page) if more else None)


def leading(call: Call, items: Iterable[Item], most: int, budget: int) -> tuple[list[Item], bool]:
    """The first items that fit, and at least one; and whether more follow."""
    page: list[Item] = []
    for item in (redacted(item, call.redactor) for item in items):
        budget -= size(item) + 1
        if len(page) == most or (page and budget < 0):
            return page, True
        page.append(item)
    return page, False


def _position(offset: int, next_offset: int | None) -> Position:
    if next_offset is None:
        return {"offset": offset, "next_offset": None, "truncated": False}
    return {"offset": offset, "next_offset": next_offset, "truncated": True, "next_action": _MORE}
