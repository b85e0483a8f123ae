"""The program that holds one turn with an ACP agent. The prompt comes on standard input.

It offers no file or terminal method, so the agent acts only through its own processes.
"""

import asyncio
import json
import logging
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import acp
import psutil
from acp import schema
from acp.client import ClientSideConnection
from acp.connection import StreamDirection, StreamEvent
from pydantic import ValidationError

from bifrost import __version__
from bifrost.base.text import clip
from bifrost.work.agents.acp.transcript import Transcript
from bifrost.work.agents.profile import UNFINISHED
from bifrost.work.agents.steps import text_of

_START_SECONDS = 120
# Both fit in the keeper's grace period.
_CANCEL_SECONDS, _EXIT_SECONDS = 0.7, 0.5
_SAVE_SECONDS = 2
_QUIET_SECONDS = 0.5
_READING = ("read", "search", "think")
# In the words that diagnosis.py knows.
_CODES = {-32000: "Authentication is required", -32003: "The quota is exceeded"}
_REMINDERS = 3
_REMINDER = "That was refused, since you may only read and search. Go on without it, and answer."
_NOT_ACP = "It gave no answer. Check that its args make it speak ACP on standard input and output."


class Failure(Exception):
    pass


@dataclass
class Turn:
    argv: list[str]
    folder: str
    session_id: str | None
    model: str | None
    read_only: bool
    notices: str | None
    # Until then, what the agent sends is the history of an earlier turn.
    is_prompted: bool = False
    is_cancelled: bool = False
    was_refused: bool = False
    heard_at: float = 0

    def __post_init__(self) -> None:
        self.log = Transcript(self.notices)

    async def session_update(self, **_: object) -> None:
        """`observe` has had it, in order."""

    async def create_terminal(self, **_: object) -> None:
        """Without this, the SDK would answer that it had succeeded."""
        raise acp.RequestError.method_not_found("terminal/create")

    def observe(self, event: StreamEvent) -> None:
        self.heard_at = time.monotonic()
        if self.is_prompted and event.direction is StreamDirection.INCOMING:
            self.log.hear(event.message)

    async def request_permission(
        self, options: list[schema.PermissionOption], tool_call: schema.ToolCallUpdate, **_: object
    ) -> schema.RequestPermissionResponse:
        asked = tool_call.model_dump(by_alias=True, exclude_none=True) | {"status": "in_progress"}
        kind = self.log.call(asked).get("kind")
        is_allowed = not self.read_only or kind in _READING
        # A lasting answer would be written into the user's settings, so it comes last, if at all.
        wanted = ("allow_once", "allow_always") if is_allowed else ("reject_once",)
        chosen = next((o for each in wanted for o in options if o.kind == each), None)
        if not (chosen and is_allowed):
            self.was_refused = True
            self.log.call(asked | {"status": "failed", "content": "Permission was denied."})
        if chosen is None or self.is_cancelled:
            return schema.RequestPermissionResponse(
                outcome=schema.DeniedOutcome(outcome="cancelled")
            )
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def _begin(self, agent: ClientSideConnection) -> str:
        """Returns the session's id."""
        us = schema.Implementation(name="bifrost", version=__version__)
        greeting = await agent.initialize(acp.PROTOCOL_VERSION, client_info=us)
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            raise Failure(f"It speaks version {greeting.protocol_version} of ACP, and not 1.")
        if self.session_id:
            options = await self._go_on(agent, self.session_id, greeting.agent_capabilities)
        else:
            session = await agent.new_session(self.folder)
            self.session_id, options = session.session_id, session.config_options
        self.log.write(session_id=self.session_id)
        if self.model:
            choice = next((each for each in options or () if each.category == "model"), None)
            if choice is None:
                raise Failure("It offers no choice of model over ACP. Give the model in its args.")
            await agent.set_config_option(choice.id, self.session_id, self.model)
        return self.session_id

    async def hold(self, agent: ClientSideConnection, prompt: str) -> None:
        # One that is signed out may wait for a browser at any step of this.
        session_id = await asyncio.wait_for(self._begin(agent), _START_SECONDS)
        self.is_prompted = True
        # Most agents end their turn when they are refused, and wait for the user.
        for text in (prompt, *[_REMINDER] * _REMINDERS * self.read_only):
            self.was_refused, block = False, schema.TextContentBlock(type="text", text=text)
            reason = (await agent.prompt(session_id, [block])).stop_reason
            if not self.was_refused or self.log.has_last_words or self.is_cancelled:
                break
        if reason != "end_turn" or self.log.error:
            raise Failure(self.log.error or f"Its turn ended on {reason!r}.")
        if self.log.is_empty:
            raise Failure("It ended its turn without a word or a step. See its stderr.log.")

    async def _go_on(
        self, agent: ClientSideConnection, name: str, can: schema.AgentCapabilities | None
    ) -> Sequence[schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean] | None:
        """Returns the session's options. The runner starts anew if it hears of a lost one."""
        with suppress(acp.RequestError):
            if can and can.session_capabilities and can.session_capabilities.resume:
                return (
                    await agent.resume_session(name, self.folder, mcp_servers=[])
                ).config_options
            if can and can.load_session:
                loaded = await agent.load_session(self.folder, name, [])
                # Some answer first, and replay the history afterwards.
                while time.monotonic() < self.heard_at + _QUIET_SECONDS:
                    await asyncio.sleep(0.05)
                return loaded.config_options
        raise Failure("Its earlier session was not found.")


async def _run(turn: Turn, prompt: str) -> int:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*turn.argv, stdin=pipe, stdout=pipe)
    client = cast(acp.Client, turn)
    agent = acp.connect_to_agent(client, process.stdin, process.stdout, observers=[turn.observe])
    work = asyncio.create_task(turn.hold(agent, prompt))
    # Its output does not end with it, if something that it started lives on.
    while not (work.done() or turn.is_cancelled) and process.returncode is None:
        await asyncio.wait([work], timeout=0.05)
    if turn.is_cancelled and turn.is_prompted and turn.session_id:
        with suppress(ConnectionError):
            await agent.cancel(turn.session_id)
    await asyncio.wait([work], timeout=_CANCEL_SECONDS)
    await agent.close()
    await _end(process, 0 if turn.is_cancelled else _SAVE_SECONDS)
    try:
        await work
    except (ConnectionError, TimeoutError):
        # With no error in the log, the runner quotes stderr, where the agent has said why.
        sys.stderr.write(f"{UNFINISHED if turn.is_prompted else _NOT_ACP}\n")
        return max(process.returncode or 1, 1)
    return 0


async def _end(process: asyncio.subprocess.Process, patience: float) -> None:
    """With its input closed, it has a moment to save the conversation."""

    async def wait(seconds: float) -> None:
        give_up = time.monotonic() + seconds
        while process.returncode is None and time.monotonic() < give_up:
            await asyncio.sleep(0.02)

    cast(asyncio.StreamWriter, process.stdin).close()
    await wait(patience)
    for each in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            each.terminate()
    await wait(_EXIT_SECONDS)


def _cause(error: Exception) -> str:
    if isinstance(error, acp.RequestError):
        parts = (_CODES.get(error.code), str(error), error.data and text_of(error.data))
        return f"{': '.join(filter(None, parts))} (code {error.code})"
    if isinstance(error, ValidationError):
        return f"Its answer does not follow ACP: {error}"
    return f"It could not be started: {error}" if isinstance(error, OSError) else str(error)


def main(order: str) -> int:
    turn, cause = Turn(**json.loads(order)), None
    signal.signal(signal.SIGTERM, lambda *_: setattr(turn, "is_cancelled", True))
    # The SDK logs a trace for each extension that it does not know, which would bury the agent's.
    logging.disable()
    sys.unraisablehook = lambda _: None  # As would asyncio, for an agent that is slow to exit.
    try:
        code = asyncio.run(_run(turn, sys.stdin.buffer.read().decode(errors="replace")))
    except (Failure, acp.RequestError, ValidationError, OSError) as error:
        code, cause = 1, clip(_cause(error), 2000)
    turn.log.write(error=cause)
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
