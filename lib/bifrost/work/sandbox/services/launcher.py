"""Starts a run's services, waits for them, and becomes its program. It imports nothing of ours.

The services end with the run, as all of its processes do.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import TypedDict

_PATIENCE_SECONDS = 60
# As for a program that is missing: the run says nothing about the tree.
_NOT_STARTED = 127


class Order(TypedDict):
    name: str
    command: list[str]
    port: int
    env: dict[str, str]
    # What succeeds once it takes requests, if an open port does not show that.
    ready: list[str]


def _answers(port: int) -> bool:
    for address in ("127.0.0.1", "::1"):
        with suppress(OSError), socket.create_connection((address, port), 1):
            return True
    return False


def _start(service: Order, folder: str) -> subprocess.Popen[bytes]:
    name, port = service["name"], service["port"]
    if _answers(port):
        raise OSError(
            f"was not started, since port {port} answers already. That may be your own {name}: "
            "stop it, or give the service another port."
        )
    os.makedirs(data := os.path.join(folder, name), exist_ok=True)
    env = {**os.environ, **service["env"], "SERVICE_DATA": data, "SERVICE_PORT": str(port)}
    service["env"] = env
    argv = [word.replace("{data}", data) for word in service["command"]]
    try:
        with open(f"{data}.log", "wb") as log:
            return subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    except OSError as error:
        raise OSError(
            f"needs {argv[0]}, which is not installed ({error.strerror}). Install it, or to use a "
            f'server of your own, remove the service and add "sandboxAllow": {{"ports": [{port}]}}.'
        ) from None


def _wait(service: Order, process: subprocess.Popen[bytes], folder: str) -> None:
    def is_ready() -> bool:
        ask = service["ready"]
        return (
            not ask or not subprocess.run(ask, env=service["env"], capture_output=True).returncode
        )

    give_up = time.monotonic() + _PATIENCE_SECONDS
    while not (_answers(service["port"]) and is_ready()):
        # One that exits with 0 has left its server in the background.
        if process.poll() or time.monotonic() > give_up:
            with open(os.path.join(folder, f"{service['name']}.log"), errors="replace") as log:
                said = " ".join(log.read()[-600:].split())
            raise OSError(f"did not answer on port {service['port']}: {said}")
        time.sleep(0.02)


def main(folder: str, services: list[Order], argv: list[str]) -> int:
    if sys.platform != "win32" and argv:
        # So that they are no children of the program, which may wait for all of its own.
        if subprocess.call([sys.executable, "-I", "-S", *sys.argv[:3]]):
            return _NOT_STARTED
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *argv])
    service = services[0]
    try:
        started = []
        for service in services:
            started.append(_start(service, folder))
        for service, process in zip(services, started, strict=True):
            _wait(service, process, folder)
    except OSError as error:
        sys.stderr.write(f"The service {service['name']} {error}\n")
        return _NOT_STARTED
    return subprocess.call(argv) if sys.platform == "win32" else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3:]))
