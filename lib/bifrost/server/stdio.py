"""MCP over standard input and output, with each request judged by itself.

The SDK's own loop demands a handshake, and holds a connection to the protocol revision of its
first request. Behind a tunnel, one process serves conversations of both revisions, some of which
began before it did.
"""

from collections.abc import Mapping
from typing import Any, cast

import anyio
from mcp import MCPError, types
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.runner import serve_one
from mcp.server.stdio import stdio_server
from mcp.shared.dispatcher import DispatchContext
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.shared.message import SessionMessage
from mcp.shared.transport_context import TransportContext

from bifrost.base.documents import Json
from bifrost.server import requests

Params = Mapping[str, Any] | None


def serve(server: Server) -> None:
    anyio.run(_serve, server)


async def _serve(server: Server) -> None:
    agreed: str = types.DEFAULT_NEGOTIATED_VERSION
    can: object = None

    async def answer(context: DispatchContext[Any], method: str, params: Params) -> Json:
        nonlocal agreed, can
        connection = _stated_by(method, params) or Connection.from_envelope(agreed, None, can)
        result = await serve_one(
            server, context, method, params, connection=connection, lifespan_state=None
        )
        if method == "initialize":
            agreed, can = result["protocolVersion"], (params or {}).get("capabilities")
        return result

    async def ignore(*_: object) -> None:
        """The one notification that matters is a cancellation, and the dispatcher sees to it."""

    async def refuse(error: types.JSONRPCError) -> None:
        await outgoing.send(SessionMessage(error))

    # The SDK only iterates over its input, so lines can stand in for a file.
    async with stdio_server(cast(Any, requests.lines(refuse))) as (incoming, outgoing), outgoing:
        dispatcher: JSONRPCDispatcher[TransportContext] = JSONRPCDispatcher(
            incoming, outgoing, inline_methods=frozenset({"initialize"})
        )
        await dispatcher.run(answer, ignore)


def _stated_by(method: str, params: Params) -> Connection | None:
    """From revision 2026-07-28 on, a request names its own revision and client."""
    meta = (params or {}).get("_meta")
    names_one = isinstance(meta, Mapping) and types.PROTOCOL_VERSION_META_KEY in meta
    if method == "initialize" or not names_one:
        return None
    route = classify_inbound_request({"method": method, "params": params})
    if isinstance(route, InboundLadderRejection):
        raise MCPError(code=route.code, message=route.message, data=route.data)
    return Connection.from_envelope(
        route.protocol_version, route.client_info, route.client_capabilities
    )
