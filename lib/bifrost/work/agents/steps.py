"""What an agent does, in the same terms for all of them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

# "saying" is a piece of a message, "failed" a tool's error, "notice" a word from the CLI itself.
Kind = Literal["says", "saying", "runs", "edits", "uses", "failed", "notice"]

_SUBJECTS = ("command", "file_path", "filePath", "target_file", "notebook_path", "pattern", "path")


@dataclass(frozen=True)
class Step:
    kind: Kind
    text: str
    # What ties a failure to its tool call.
    call_id: object = None


def tool_call(name: str, given: object, call_id: object, shell: str, edits: Iterable[str]) -> Step:
    """A call of the tool `name`, by an agent whose shell and edit tools are named as shown."""
    values = given if isinstance(given, dict) else {}
    subject = next((values[key] for key in _SUBJECTS if isinstance(values.get(key), str)), "")
    if name == shell:
        return Step("runs", subject, call_id)
    if name in edits:
        return Step("edits", subject or "files", call_id)
    return Step("uses", f"{name} {subject}".strip(), call_id)


def text_of(content: object) -> str:
    """The words of a tool's result or an error, however they are wrapped."""
    match content:
        case str():
            return content
        case list():
            return "\n".join(map(text_of, content))
        case {"text": inner} | {"content": inner} | {"message": inner}:
            return text_of(inner)
    return json.dumps(content)


def total(usage: Mapping[str, object], *names: str) -> int:
    return sum(count for name in names if type(count := usage.get(name)) is int)


def joined(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps, with the pieces of each message put together."""
    for in_pieces, group in groupby(steps, lambda step: step.kind == "saying"):
        run = list(group)
        yield from [Step("says", "".join(step.text for step in run))] if in_pieces else run
