"""The first program in a sandbox that has a network. It imports nothing of ours.

It listens on the sandbox's loopback, hands those sockets to the keeper, and becomes the program.
"""

import os
import signal
import socket
import sys
from contextlib import suppress

CHANNEL = "BIFROST_CHANNEL"


def main(ports: str, argv: list[str]) -> None:
    if sys.platform == "win32":
        raise OSError("The sandbox exists only on Linux.")
    # Python may have added a variable of its own.
    with open("/proc/self/environ", "rb") as given:
        env = dict(entry.split(b"=", 1) for entry in given.read().split(b"\0") if b"=" in entry)
    with socket.socket(fileno=int(env.pop(CHANNEL.encode()))) as keeper:
        for port in map(int, ports.split(",")):
            # Some clients take localhost for ::1, and try nothing else.
            for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
                with suppress(OSError):
                    ours = socket.create_server((address, port), family=family, backlog=4096)
                    socket.send_fds(keeper, [b"."], [ours.fileno()])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        os.write(2, os.fsencode(f"{argv[0]!r} could not be started: {error.strerror}.\n"))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
