"""What a tool declares, and how a call's arguments are checked against it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypedDict

from jsonschema.protocols import Validator

from bifrost.base import documents
from bifrost.base.config import Config, load_config
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import clip, listed
from bifrost.guard.redact import Redactor
from bifrost.spool.layout import Spool
from bifrost.work.outgoing import redactor_for
from bifrost.work.task import frozen

Effect = Literal["reads", "watches", "adds", "runs", "stops", "asks", "consults", "ends"]
# Takes how far the call has come, of what total, and a message.
Progress = Callable[[float, float | None, str], Awaitable[None]]

TEXT: Json = {"type": "string"}
FLAG: Json = {"type": "boolean"}
INTEGER: Json = {"type": "integer"}
OFFSET: Json = {"type": "integer", "minimum": 0}
TASK = {"task_id": TEXT}
PAGED = {"offset": OFFSET}
_DEFAULT_REPLY_BYTES = 19_000
# Within the time that clients give a call.
WAIT_SECONDS = 25


class Call:
    """One call of a tool. The config is read afresh for each, so an edit needs no restart."""

    def __init__(
        self, config_path: str | None, arguments: Json, progress: Progress | None = None
    ) -> None:
        self.progress = progress
        self.config_path = config_path
        self.arguments = arguments
        self.only_follows = False

    @cached_property
    def config(self) -> Config:
        return (frozen.for_following if self.only_follows else load_config)(self.config_path)

    @cached_property
    def config_if_sound(self) -> Config | None:
        try:
            return self.config
        except BifrostError:
            return None

    @property
    def spool(self) -> Spool:
        return Spool(self.config.spool_dir)

    @property
    def task_id(self) -> str:
        return str(self.arguments["task_id"])

    @property
    def offset(self) -> int:
        return int(self.arguments.get("offset", 0))

    @cached_property
    def redactor(self) -> Redactor:
        return redactor_for(self.config_if_sound)

    @cached_property
    def limit(self) -> int:
        config = self.config_if_sound
        return config.max_reply_bytes if config else _DEFAULT_REPLY_BYTES


class Wrapped(TypedDict):
    result: object
    failed: bool


@dataclass(frozen=True)
class Tool:
    """`handler` takes a Call and gives a JSON object. Unless it is async, it runs in a thread."""

    name: str
    description: str
    handler: Callable[[Call], Any]
    required: Mapping[str, Json] = field(default_factory=dict)
    optional: Mapping[str, Json] = field(default_factory=dict)
    effect: Effect = "reads"
    # The `reason` to give when an argument is missing or malformed.
    reasons: Mapping[str, str] = field(default_factory=dict)
    # For a tool that the config must switch on.
    enabled: Callable[[Config], bool] | None = None
    # A structured tool bounds its own reply, which is sent as structuredContent too. Its errors
    # are plain sentences. Any other tool's reply or error is JSON text within maxReplyBytes.
    structured: bool = False
    # A wrapped tool gives a `Wrapped`. Its payload, whole, is the text,
    # and structuredContent is {"result": payload}. A refusal's payload is {"error": message}.
    wrapped: bool = False
    # It follows or stops a task, and so goes on working while the config is spoilt.
    only_follows: bool = False
    # It only stops a job, though its hints are those of a tool that ends something for good.
    only_stops: bool = False
    # For a host of MCP Apps: its reply's task is shown as a card, or it serves that card alone.
    card: Literal["shows", "serves"] | None = None

    @cached_property
    def schema(self) -> Json:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": {**self.required, **self.optional}, **required}

    @cached_property
    def _validator(self) -> Validator:
        return documents.validator_for(self.schema)

    def offered(self, call: Call) -> bool:
        return not self.enabled or bool(call.config_if_sound and self.enabled(call.config))

    def ignored(self, given: dict[str, object]) -> dict[str, object]:
        """What a reply says of unknown arguments. A call that starts anything is refused for one.

        Some clients add arguments of their own, and they can still look at a task or stop it.
        """
        known = self.schema["properties"]
        unknown = [repr(clip(n, 60)) for n in given if n not in known and given[n] is not None]
        if not unknown:
            return {}
        cause = f"{self.name} does not know {listed(unknown)}."
        if self.effect not in ("reads", "watches", "stops") and not self.only_stops:
            raise BifrostError(cause, f"Nothing was done. It takes {self._signature()}.")
        return {"ignored_arguments": f"{cause} It takes {self._signature()}."}

    def checked(self, given: Json) -> Json:
        known = self.schema["properties"]
        usage = f"{self.name} takes {self._signature()}."
        if slip := documents.misspelling(given, known):
            raise BifrostError(f"The argument {slip}", usage)
        # Models send null for "not given", and some clients write every number as a float.
        arguments = {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in given.items()
            if name in known and value is not None
        }
        for name in self.required:
            if name not in arguments:
                raise self._refusal(name, f"{name} is required.", usage)
        if error := documents.first_error(self._validator, arguments):
            raise self._refusal(str(error.absolute_path[0]), documents.explain(error), usage)
        return arguments

    def _refusal(self, name: str, message: str, usage: str) -> BifrostError:
        if reason := self.reasons.get(name):
            return Blocked(reason, message, usage)
        return BifrostError(message, usage)

    def _signature(self) -> str:
        words = [
            f"{name}{'' if name in self.required else '?'}: {schema['type']}"
            + (f" {schema['minimum']} to {schema['maximum']}" if "maximum" in schema else "")
            for name, schema in self.schema["properties"].items()
        ]
        return ", ".join(words) or "no arguments"


def tool(*arguments: Any, **more: Any) -> Callable[[Callable[[Call], Any]], Tool]:
    """Make a handler the tool of its name, which its docstring describes. The rest is `Tool`'s."""
    return lambda handler: Tool(
        handler.__name__, " ".join(str(handler.__doc__).split()), handler, *arguments, **more
    )


def described(schema: Json, description: str) -> Json:
    return schema | {"description": description}


@dataclass(frozen=True)
class Toolset:
    tools: tuple[Tool, ...]
    instructions: str
