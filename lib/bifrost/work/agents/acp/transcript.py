"""The client's log: an agent's stream of updates, as one line of JSON for each whole step."""

import json
import re

from bifrost.base.documents import Json
from bifrost.base.text import clip
from bifrost.work.agents.steps import Kind, text_of

_KINDS: dict[str, Kind] = {"execute": "runs", "edit": "edits", "delete": "edits", "move": "edits"}
_LONGEST_STEP = 4000


class Transcript:
    def __init__(self, notices: str | None) -> None:
        self._notices = notices
        # One that it gave as its last message. Its turn then ends as if all were well.
        self.error: str | None = None
        # Nothing said and nothing done, as when an agent swallows its provider's error.
        self.is_empty = True
        # A message is written whole, since the redactor would not know a secret that is in pieces.
        self._pieces: list[str] = []
        # All that is known of each tool call. An update holds only what has changed.
        self._calls: dict[str, Json] = {}

    def write(self, **event: object) -> None:
        said, self._pieces, self.error = "".join(self._pieces), [], None
        if said.strip():
            _print(step="says", text=said)
        _print(**event)

    @property
    def has_last_words(self) -> bool:
        return bool("".join(self._pieces).strip())

    def hear(self, message: object) -> None:
        """As it came, since the SDK's models drop what agents still send of earlier revisions."""
        match message:
            case {"method": "session/update", "params": {"update": dict(update)}}:
                self._update(update)
                _note_usage(update)
            case {"result": {"usage": dict(usage)}}:
                _print(tokens=usage, of="turn")

    def _update(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                if self._notices and (notice := re.match(self._notices, text)):
                    self.write(step="notice", text=clip(text, _LONGEST_STEP))
                    self.error = text if notice.lastindex else None
                elif text:
                    self._pieces.append(text)
                    self.error, self.is_empty = None, self.is_empty and text.isspace()
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str()}:
                self.call(update)

    def call(self, update: Json) -> Json:
        """Returns all that is known of the call."""
        name, self.is_empty = update["toolCallId"], False
        call = self._calls.setdefault(name, {})
        call |= {key: value for key, value in update.items() if value and key != "rawOutput"}
        subject, status = _subject(call), call.get("status", "pending")
        # Some announce a call before its arguments are known.
        if not call.get("is_written") and (subject or status != "pending"):
            kind, title = _KINDS.get(str(call.get("kind")), "uses"), str(call.get("title", ""))
            text = f"{title} {subject * (subject not in title)}" if kind == "uses" else subject
            self.write(step=kind, text=clip(text.strip() or title, _LONGEST_STEP), call=name)
            call["is_written"] = True
        if status == "failed" and not call.get("has_failed"):
            cause = text_of(call.get("content") or update.get("rawOutput") or "It failed.")
            self.write(step="failed", text=clip(cause, _LONGEST_STEP), call=name)
            call["has_failed"] = True
        return call


def _print(**event: object) -> None:
    print(json.dumps(event), flush=True)


def _note_usage(update: object) -> None:
    match update:
        case {"cumulativeUsage": dict(usage)}:
            _print(tokens=usage, of="session")
        case {"_meta": {"usage": dict(usage)}}:  # Qwen Code's.
            _print(tokens=usage, of="request")
    match update:
        case {"cost": {"currency": "USD", "amount": amount}}:
            _print(cost_usd=amount)


def _subject(call: object) -> str:
    match call:
        case {"kind": "execute", "rawInput": {"command": str(command)}}:
            return command
        case {"kind": "execute"}:
            return ""
        case {"locations": [{"path": str(path)}, *_]} | {"content": [{"path": str(path)}, *_]}:
            return path
    return ""
