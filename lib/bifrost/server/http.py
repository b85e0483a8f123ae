"""MCP's Streamable HTTP: one JSON reply to each POST, and no session to lose in a restart."""

import json
import secrets
from collections.abc import Iterator

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.inbound import encode_header_value
from mcp.types import PROTOCOL_VERSION_META_KEY
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bifrost.server import card, loopback
from bifrost.setup.http_access import TOKEN_HEADER, Token

PATH = "/mcp"
MAX_BODY_BYTES = 4 * 1024 * 1024


def build(server: Server, token: Token | None) -> ASGIApp:
    """With no token, anyone on this machine is served. Other sites are refused either way."""
    manager = StreamableHTTPSessionManager(
        server,
        json_response=True,
        stateless=True,
        max_request_body_size=MAX_BODY_BYTES,
        json_cancel_on_disconnect=True,
    )
    answer = RequestBodyLimitMiddleware(_with_full_headers(manager.handle_request), MAX_BODY_BYTES)
    guarded = loopback.guarded(answer, lambda request: _refusal(request, token))
    return Starlette(routes=[Mount("", guarded)], lifespan=lambda _: manager.run())


def _refusal(request: HTTPConnection, token: Token | None) -> Response | None:
    if reason := loopback.foreignness(request):
        return JSONResponse({"error": reason}, 403)
    # Before the token: a 401 under /.well-known/ would send clients looking for OAuth.
    if request.scope["path"] not in (PATH, f"{PATH}/"):
        return JSONResponse({"error": f"Not found. MCP is served at {PATH}."}, 404)
    # Either will do, since a connector may send an Authorization header of its own.
    offered = (loopback.bearer(request), request.headers.get(TOKEN_HEADER, ""))
    if token is None or any(loopback.is_token(given, token.value) for given in offered):
        return None
    error = (
        f"The token is missing or wrong. It is in {token.place}. Send it in the header "
        f"{TOKEN_HEADER}, or in Authorization after the word Bearer. If your client can send "
        "neither, restart the server with --no-auth."
    )
    return JSONResponse({"error": error}, 401, {"WWW-Authenticate": "Bearer"})


def _with_full_headers(app: ASGIApp) -> ASGIApp:
    """Fill in the headers that only repeat the body, which a tunnel may not have passed on.

    Without them `server/discover` is an unknown method. One that contradicts the body is left
    for the SDK to refuse.
    """

    async def completed(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return
        headers = MutableHeaders(scope=scope)
        for name, value in _implied_headers(body):
            headers.setdefault(name, encode_header_value(value))
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                session = card.SESSION_MARK + secrets.token_hex(16)
                MutableHeaders(scope=message)["mcp-session-id"] = session
            await send(message)

        await app(scope, replay, marked if card.is_declared_in(body) else send)

    return completed


def _implied_headers(body: bytes) -> Iterator[tuple[str, str]]:
    yield "accept", "application/json"
    try:
        message = json.loads(body)
        version = message["params"]["_meta"][PROTOCOL_VERSION_META_KEY]
        implied = {
            "mcp-protocol-version": version,
            "mcp-method": message["method"],
            "mcp-name": message["params"].get("name"),
        }
    except (ValueError, RecursionError, KeyError, TypeError):
        return
    if message["method"] != "initialize":
        yield from ((n, v) for n, v in implied.items() if isinstance(v, str) and v.isascii())
