"""Reading the head of a request to the proxy."""

import re
from dataclasses import dataclass

from bifrost.process.sandbox import hosts

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
_FIRST_LINE = re.compile(rf"({_TOKEN}) ([!-~\x80-\xff]+) (HTTP/1\.[01])", re.ASCII)
_FIELD = re.compile(rf"({_TOKEN}):([^\r\n\0]*)", re.ASCII)
_URL = re.compile(r"http://([^/?#]*)([^#]*)", re.IGNORECASE)
_NOT_PASSED_ON = ("host", "connection", "keep-alive", "proxy-connection", "proxy-authorization")


@dataclass(frozen=True)
class Request:
    method: str
    host: str
    port: int
    # The rest is of a request that is no tunnel.
    path: str = ""
    version: str = ""
    fields: tuple[str, ...] = ()
    # Of its body. None if that comes in chunks.
    length: int | None = 0

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"

    @property
    def place(self) -> str:
        return hosts.joined(self.host, self.port)

    def head(self, *, for_a_proxy: bool, more: tuple[str, ...] = ()) -> bytes:
        """It names only the host that was judged, and asks for nothing after it."""
        host = self.place.removesuffix(":80")
        target = f"http://{host}{self.path}" if for_a_proxy else self.path
        first = f"{self.method} {target} {self.version}"
        lines = (first, f"Host: {host}", *self.fields, *more, "Connection: close", "", "")
        return "\r\n".join(lines).encode("latin-1")


def parse(head: bytes) -> Request:
    """Raises ValueError for anything that two readers could take in two ways."""
    first, *lines = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
    if not (start := _FIRST_LINE.fullmatch(first)):
        raise ValueError("This is no HTTP request.")
    method, target, version = start.groups()
    if method == "CONNECT":
        return Request(method, *_place(target, None))
    url, fields = _URL.fullmatch(target), [*filter(None, map(_FIELD.fullmatch, lines))]
    if url is None or len(fields) < len(lines):
        raise ValueError("A proxy takes CONNECT, or a request for a whole http:// address.")
    kept = tuple(field[0] for field in fields if field[1].lower() not in _NOT_PASSED_ON)
    path = url[2] if url[2].startswith("/") else f"/{url[2]}"
    named = [(field[1].lower(), field[2].strip(" \t").lower()) for field in fields]
    return Request(method, *_place(url[1], 80), path, version, kept, _length(named))


def _place(text: str, usual_port: int | None) -> tuple[str, int]:
    host, port = hosts.split(text.lower())
    host, port = host.removesuffix("."), usual_port if port is None else port
    if not hosts.is_host(host) or not port or port > 65535:
        raise ValueError("The request names no sound host and port.")
    return host, port


def _length(fields: list[tuple[str, str]]) -> int | None:
    match [field for field in fields if field[0] in ("content-length", "transfer-encoding")]:
        case []:
            return 0
        case [("transfer-encoding", "chunked")]:
            return None
        case [("content-length", digits)] if re.fullmatch("[0-9]{1,18}", digits):
            return int(digits)
    raise ValueError("The length of the request is unclear.")
