"""Going through the user's own proxy: HTTP, HTTPS or SOCKS5."""

import asyncio
import base64
from asyncio import StreamReader, StreamWriter
from urllib.parse import unquote, urlsplit

from bifrost.process.sandbox.request import Request

Streams = tuple[StreamReader, StreamWriter]
_PORTS = {"http": 80, "https": 443}


async def connect(url: str, request: Request) -> Streams:
    """Ready for the bytes of a tunnel, or for the body of any other request."""
    proxy = urlsplit(url if "://" in url else f"http://{url}")
    port = proxy.port or _PORTS.get(proxy.scheme, 1080)
    streams = await asyncio.open_connection(proxy.hostname, port, ssl=proxy.scheme == "https")
    user, password = (unquote(part or "").encode() for part in (proxy.username, proxy.password))
    sign_in = f"Proxy-Authorization: Basic {base64.b64encode(user + b':' + password).decode()}"
    more = (sign_in,) if user else ()
    try:
        if proxy.scheme not in _PORTS:
            await _socks(*streams, request, user, password)
        elif request.is_tunnel:
            await _tunnel(*streams, request.place, more)
        if not request.is_tunnel:
            is_http = proxy.scheme in _PORTS
            streams[1].write(request.head(for_a_proxy=is_http, more=more * is_http))
    except BaseException:
        streams[1].close()
        raise
    return streams


async def _tunnel(
    reader: StreamReader, writer: StreamWriter, place: str, more: tuple[str, ...]
) -> None:
    lines = (f"CONNECT {place} HTTP/1.1", f"Host: {place}", *more, "", "")
    writer.write("\r\n".join(lines).encode())
    status = (await reader.readuntil(b"\r\n\r\n")).partition(b" ")[2][:3]
    if not status.startswith(b"2"):
        raise ConnectionError(f"your proxy answered {status.decode('latin-1')}")


async def _socks(
    reader: StreamReader, writer: StreamWriter, request: Request, user: bytes, password: bytes
) -> None:
    """As in RFC 1928 and 1929."""

    async def ask(message: bytes) -> int:
        writer.write(message)
        return (await reader.readexactly(2))[1]

    def sized(text: bytes) -> bytes:
        return bytes([len(text)]) + text

    refusal = await ask(b"\5" + sized(b"\0\2" if user else b"\0"))
    if refusal == 2:
        refusal = await ask(b"\1" + sized(user) + sized(password))
    target = sized(request.host.encode()) + request.port.to_bytes(2)
    if refusal or await ask(b"\5\1\0\3" + target):
        raise ConnectionError("your SOCKS proxy refused")
    _, kind, first = await reader.readexactly(3)
    await reader.readexactly({1: 3, 4: 15}.get(kind, first) + 2)
