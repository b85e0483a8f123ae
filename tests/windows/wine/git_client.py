"""The inside of git.exe: it has `git_relay` run the command. The port is filled in at the end."""

import json
import os
import socket
import struct
import sys
import threading
from contextlib import suppress


def feed(line):
    with suppress(OSError):
        while data := os.read(0, 1 << 16):
            line.sendall(data)
    line.shutdown(socket.SHUT_WR)


def main(port):
    line = socket.create_connection(("127.0.0.1", port))
    env = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
    line.sendall(json.dumps([sys.argv[1:], os.getcwd(), env]).encode() + b"\n")
    threading.Thread(target=feed, args=(line,), daemon=True).start()
    answers = line.makefile("rb")
    while True:
        stream, number = struct.unpack("!Bi", answers.read(5))
        if not stream:
            os._exit(number)
        output = (sys.stdout if stream == 1 else sys.stderr).buffer
        output.write(answers.read(number))
        output.flush()
