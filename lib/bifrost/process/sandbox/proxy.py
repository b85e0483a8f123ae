"""The sandbox's one way out: an HTTP proxy that allows by name, and the ports that were named."""

import asyncio
import re
import socket
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from ipaddress import ip_address

import psutil

from bifrost.process.sandbox import hosts, upstream
from bifrost.process.sandbox.policy import Network
from bifrost.process.sandbox.request import Request, parse
from bifrost.process.sandbox.upstream import Streams

_DIAL_SECONDS = 30
# An address that stays silent, as IPv6 often does, must not hold up the next.
_NEXT_ADDRESS_SECONDS = 2
_MOST_CONNECTIONS = 400
_BUFFER_BYTES = 1 << 18
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)


class _Refused(Exception):
    """Its text is the entry that would allow it."""


class Proxy:
    def __init__(self, network: Network, note: Callable[[str, str], None]) -> None:
        """`note` is told each host, and what became of it."""
        self._network, self._note = network, note
        self._places = asyncio.Semaphore(_MOST_CONNECTIONS)

    def serve(self, listeners: Sequence[socket.socket]) -> None:
        async def forever() -> None:
            starts = (asyncio.start_server(self._attend, sock=s, backlog=4096) for s in listeners)
            await asyncio.gather(*(each.serve_forever() for each in await asyncio.gather(*starts)))

        asyncio.run(forever())

    @cached_property
    def _allowlist(self) -> hosts.Allowlist:
        found = (each.address for link in psutil.net_if_addrs().values() for each in link)
        own = {*filter(None, (hosts.address_in(text.partition("%")[0]) for text in found))}
        return hosts.Allowlist(self._network.hosts or (), self._network.ports, own)

    async def _attend(self, reader: StreamReader, writer: StreamWriter) -> None:
        port = writer.get_extra_info("sockname")[1]
        with closing(writer), suppress(*_BROKEN):
            async with self._places:
                if port not in self._network.ports:
                    await self._answer(reader, writer)
                else:
                    far = await _dial(["127.0.0.1", "::1"], port)
                    self._note(f"localhost:{port}", "reached")
                    await _relay(_copy(reader, far[1]), far, writer)

    async def _answer(self, reader: StreamReader, writer: StreamWriter) -> None:
        try:
            request = parse(await reader.readuntil(b"\r\n\r\n"))
        except (ValueError, asyncio.LimitOverrunError) as error:
            return _reply(writer, "400 Bad Request", str(error))
        name = request.host if request.port in (80, 443) else request.place
        try:
            far = await asyncio.wait_for(self._connect(request, name), _DIAL_SECONDS)
        except _Refused as entry:
            self._note(str(entry), "refused")
            return _reply(writer, "403 Forbidden", f"Bifrost's sandbox does not allow {entry}.")
        except _BROKEN as error:
            self._note(name, "unreachable")
            return _reply(writer, "502 Bad Gateway", f"{name} could not be reached: {error!r}")
        self._note(name, "reached")
        if request.is_tunnel:
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        sending = _copy(reader, far[1]) if request.is_tunnel else _send(request, reader, far[1])
        return await _relay(sending, far, writer)

    async def _connect(self, request: Request, name: str) -> Streams:
        host, port, allowlist = request.host, request.port, self._allowlist
        if not allowlist.allows_name(host, port):
            raise _Refused(name)
        literal = ip_address("127.0.0.1") if hosts.is_loopback(host) else hosts.address_in(host)
        if literal and not allowlist.allows(host, port, literal):
            raise _Refused(request.place)
        users = self._network.upstream
        url = users.get("https" if request.is_tunnel else "http")
        is_local = literal and literal.is_loopback
        if url and not is_local and not hosts.is_bypassed(host, port, users.get("no", "")):
            return await upstream.connect(url, request)
        # Once: a second look-up could give another address than the one that was judged.
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = dict.fromkeys(str(each[4][0]) for each in found)
        allowed = [a for a in addresses if allowlist.allows(host, port, ip_address(a))]
        if not allowed:
            raise _Refused(request.place)
        far = await _dial(allowed, port)
        if not request.is_tunnel:
            far[1].write(request.head(for_a_proxy=False))
        return far


async def _dial(addresses: Sequence[str], port: int) -> Streams:
    for address in addresses[:-1]:
        with suppress(OSError):
            return await asyncio.wait_for(_dial([address], port), _NEXT_ADDRESS_SECONDS)
    return await asyncio.open_connection(addresses[-1], port, limit=_BUFFER_BYTES)


def _reply(writer: StreamWriter, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    writer.write(head.encode() + body)


async def _relay(sending: Awaitable[None], far: Streams, near: StreamWriter) -> None:
    """Until the far side has said all that it will."""

    async def send() -> None:
        try:
            await sending
        except _BROKEN:
            far[1].close()

    sender = asyncio.create_task(send())
    with closing(far[1]):
        try:
            await _copy(far[0], near)
        finally:
            sender.cancel()


async def _copy(reader: StreamReader, writer: StreamWriter, length: int | None = None) -> None:
    """So many bytes, or else all and their end."""
    while length != 0:
        if not (data := await reader.read(min(length or _BUFFER_BYTES, _BUFFER_BYTES))):
            if length or not writer.can_write_eof():
                raise EOFError
            return writer.write_eof()
        writer.write(data)
        await writer.drain()
        length = length and length - len(data)
    return None


async def _send(request: Request, reader: StreamReader, writer: StreamWriter) -> None:
    """The body and no more: the user's proxy would take what follows for another request."""
    size = request.length
    while request.length is None and size != 0:
        if not (line := re.fullmatch(rb"([\da-fA-F]{1,15})(;.*)?\r\n", await reader.readline())):
            raise ValueError
        writer.write(line[1] + b"\r\n")
        await _copy(reader, writer, size := int(line[1], 16))
        await reader.readuntil(b"\r\n")
        writer.write(b"\r\n")
    await _copy(reader, writer, size)
