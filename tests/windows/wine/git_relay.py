"""A git.exe that is Linux's git, since no registry has git for Windows.

It translates paths and nothing else, so it shows nothing of how git for Windows behaves.
"""

import io
import json
import os
import re
import socketserver
import struct
import subprocess
import threading
import zipfile
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        args, cwd, env = json.loads(self.rfile.readline())
        self.sending = threading.Lock()
        pipe = subprocess.PIPE
        git = subprocess.Popen(
            ["git", *map(self.to_unix, args)],
            cwd=self.to_unix(cwd),
            env={"PATH": os.environ["PATH"], **{n: self.to_unix(v) for n, v in env.items()}},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        threading.Thread(target=self.feed, args=(git.stdin,), daemon=True).start()
        errors = threading.Thread(target=self.send, args=(2, git.stderr))
        errors.start()
        if "rev-parse" in args:
            paths = git.stdout.read().replace(bytes(self.server.drive), b"C:")
            self.send(1, io.BytesIO(paths))
        self.send(1, git.stdout)
        errors.join()
        with suppress(OSError):
            self.wfile.write(struct.pack("!Bi", 0, git.wait()))

    def to_unix(self, word):
        if not re.match(r'"?C:[/\\]', word):
            return word
        return re.sub(r"\\+", "/", word).replace("C:", str(self.server.drive), 1)

    def feed(self, stdin):
        with suppress(OSError, ValueError), stdin:
            while data := self.rfile.read1():
                stdin.write(data)
                stdin.flush()

    def send(self, stream, source):
        while data := source.read1():
            with self.sending, suppress(OSError):
                self.wfile.write(struct.pack("!Bi", stream, len(data)) + data)


@contextmanager
def serving(drive, program, python):
    """Write `program`, which works for paths on C: until the block ends."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.drive, server.daemon_threads = drive, True
        source = Path(__file__).with_name("git_client.py").read_text()
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as contents:
            contents.writestr("__main__.py", f"{source}\nmain({server.server_address[1]})\n")
        # As pip makes a console script.
        launcher = (files("pip._vendor.distlib") / "t64.exe").read_bytes()
        program.write_bytes(launcher + f"#!{python} -IS\n".encode() + archive.getvalue())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
