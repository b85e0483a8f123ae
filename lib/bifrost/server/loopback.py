"""Serving HTTP to this user alone: on loopback, behind a token, and never to another site."""

import hmac
import re
import socket
from collections.abc import Callable

import uvicorn
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bifrost.base.errors import BifrostError

ADDRESS = "127.0.0.1"
# Any port, since `ssh -L` may forward another one. A rebound DNS name is none of these.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?", re.I)


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        return socket.create_server((ADDRESS, port))
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or "there is no such port"
        raise BifrostError(
            f"Port {port} cannot be used: {reason.partition(' (')[0]}.",
            "Choose another, or 0 for any free one.",
        ) from None


def serve(app: ASGIApp, listener: socket.socket) -> None:
    # asyncio sets this only on sockets of its own. Without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # No access log, since an address may hold the token.
    settings = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(settings).run(sockets=[listener])


def foreignness(request: HTTPConnection) -> str | None:
    """Why a request seems to come from another site, if it does."""
    host = request.headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        return f"Only {ADDRESS} and localhost are served."
    if request.headers.get("origin", f"http://{host}").lower() != f"http://{host.lower()}":
        return "Requests from other sites are refused."
    return None


def bearer(request: HTTPConnection) -> str:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def is_token(given: str, token: str) -> bool:
    return bool(given) and hmac.compare_digest(given.encode(), token.encode())


def guarded(app: ASGIApp, refusal: Callable[[HTTPConnection], Response | None]) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["type"] == "lifespan" else refusal(HTTPConnection(scope))
        await (refused or app)(scope, receive, send)

    return serve
