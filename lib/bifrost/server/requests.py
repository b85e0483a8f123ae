"""The lines of standard input, without ever holding one that is over the limit."""

import json
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

from anyio.to_thread import run_sync
from mcp import types

MAX_REQUEST_BYTES = 16 << 20
_EDGE_BYTES = 1000
_ID = rb'"id"\s*:\s*(0|-?[1-9]\d{0,17}|"[ !#-\[\]-~]{0,200}")'
# Clients write the id either before the parameters or after them.
_ID_AT_THE_START = re.compile(rb"\s*\{[^{]*?" + _ID)
_ID_AT_THE_END = re.compile(_ID + rb"[^}]*\}\s*\Z")


async def lines(refuse: Callable[[types.JSONRPCError], Awaitable[None]]) -> AsyncIterator[str]:
    while line := await run_sync(sys.stdin.buffer.readline, MAX_REQUEST_BYTES + 1):
        if len(line) <= MAX_REQUEST_BYTES:
            yield line.decode(errors="replace")
        else:
            await refuse(await run_sync(_skip_the_rest, line))


def _skip_the_rest(start: bytes) -> types.JSONRPCError:
    end = start[-_EDGE_BYTES:]
    while not end.endswith(b"\n") and (more := sys.stdin.buffer.readline(1 << 20)):
        end = (end + more)[-_EDGE_BYTES:]
    found = _ID_AT_THE_START.match(start[:_EDGE_BYTES]) or _ID_AT_THE_END.search(end)
    message = (
        f"The request is over the limit of {MAX_REQUEST_BYTES:,} bytes. "
        "Keep long material in the repo, and name the file in the plan."
    )
    return types.JSONRPCError(
        jsonrpc="2.0",
        id=json.loads(found[1]) if found else None,
        error=types.ErrorData(code=types.INVALID_REQUEST, message=message),
    )
