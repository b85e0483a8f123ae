"""Servers on loopback that stand in for hosts, and names under .test that lead to them."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support.world import write

# Prints what it got from each address, through the proxy variables as any client would.
GET = """import sys, urllib.request
for url in sys.argv[1:]:
    try:
        print(urllib.request.urlopen(url, timeout=30).read().decode())
    except OSError as error:
        print(getattr(error, "code", "no"))
"""
_RESOLVER = """import socket
def resolve(host, *rest, real=socket.getaddrinfo, **options):
    if str(host).endswith(".test"):
        with open({log!r}, "a") as log:
            print(host, file=log)
        host = "127.0.0.1"
    return real(host, *rest, **options)
socket.getaddrinfo = resolve
"""


class _Handler(BaseHTTPRequestHandler):
    """Answers with the host that it was asked as. As a proxy it forwards nothing."""

    def do_GET(self):
        self.server.asked.append((self.command, self.path, dict(self.headers)))
        body = (urlsplit(self.path).hostname or self.headers["Host"].split(":")[0]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        self.server.asked.append((self.command, self.path, dict(self.headers)))
        self.send_response(200)
        self.end_headers()
        self.close_connection = False

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler=_Handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler, bind_and_activate=False) as server:
        server.request_queue_size = socket.SOMAXCONN
        server.server_bind()
        server.server_activate()
        server.asked, server.port = [], server.server_port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def resolve_test_names(world):
    """A stand-in for DNS in Bifrost's own processes. Returns the file of the names looked up."""
    log = world.root / "looked-up"
    write(world.root, {"resolver/sitecustomize.py": _RESOLVER.format(log=str(log)), log.name: ""})
    world.env["PYTHONPATH"] = str(world.root / "resolver")
    return log


def get(world, *urls):
    """A command that fetches these."""
    write(world.root, {"agents/get.py": GET})
    return f"python {world.root}/agents/get.py {' '.join(urls)}"
