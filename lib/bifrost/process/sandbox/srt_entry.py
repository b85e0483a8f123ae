"""What runs just outside srt, and first inside it. It imports nothing of ours.

srt and its shells run unconfined, so the program's variables and arguments pass them packed.
"""

import glob
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import TypedDict

PATH = "/usr/bin:/bin:/usr/local/bin"
_CHANNEL, _PART = "BIFROST_CHANNEL", "BIFROST_ORDER_"
# Linux takes no longer variable.
_PART_BYTES = 100_000
# srt exits with 0 when its program is killed by SIGTERM, so success goes by another number.
_PASSED = 199


class Order(TypedDict):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    links: dict[str, str]
    # The port that the variables give for the proxy, or 0 if there is none.
    proxy_port: int
    # Whether the program itself hands sockets to the keeper.
    needs_channel: bool


def packed(order: Order) -> dict[str, str]:
    text = json.dumps(order)
    starts = range(0, len(text), _PART_BYTES)
    return {f"{_PART}{at:09}": text[at : at + _PART_BYTES] for at in starts}


def _unpacked() -> Order:
    parts = (value for name, value in sorted(os.environ.items()) if name.startswith(_PART))
    order: Order = json.loads("".join(parts))
    return order


def _outside(desk: str, path: str, node: str, srt: str) -> int:
    if sys.platform == "win32":
        raise OSError("Windows has no sandbox.")
    order, stdin = _unpacked(), None
    with open(path) as file:
        settings = json.load(file)
    settings["filesystem"]["allowRead"].append(desk)
    # A socket's path holds about 100 bytes, and the private folder's own is longer.
    os.symlink(order["env"]["TMPDIR"], f"{desk}/tmp")
    if _CHANNEL in os.environ:
        keeper = socket.socket(fileno=int(os.environ.pop(_CHANNEL)))
        if order["proxy_port"]:
            with socket.create_server(("127.0.0.1", 0), backlog=4096) as proxy:
                socket.send_fds(keeper, [b"."], [proxy.fileno()])
                port = proxy.getsockname()[1]
            settings["network"] |= {"httpProxyPort": port, "socksProxyPort": port}
        if order["needs_channel"]:  # Node passes on only the first three descriptors.
            ours, stdin = socket.socketpair()
            socket.send_fds(ours, [b"."], [0, keeper.fileno()])
    with open(f"{desk}/settings", "w") as file:
        json.dump(settings, file)
    inside = shlex.join([sys.executable, "-I", "-S", __file__])
    line = f"{inside}; c=$?; exit $((c == 0 ? {_PASSED} : c == {_PASSED} ? 1 : c))"
    # With no SHLVL, bash takes a socket on stdin for a remote login.
    env = {**os.environ, "PATH": PATH, "HOME": desk, "TMPDIR": desk, "SHLVL": "2"}
    # In its working folder srt would make placeholders, and refuse edits to files such as .vscode.
    argv = [node, srt, "--settings", file.name, "-c", line]
    code = subprocess.call(argv, stdin=stdin.fileno() if stdin else None, env=env, cwd=desk)
    return 0 if code == _PASSED else code if code > 0 else 128 + signal.SIGTERM


def _inside() -> None:
    if sys.platform == "win32":
        raise OSError("Windows has no sandbox.")
    order = _unpacked()
    env = order["env"] | {"PWD": order["cwd"], "TMPDIR": os.path.abspath("tmp")}
    if order["proxy_port"]:
        named = re.compile(rf"(?<=127\.0\.0\.1:|proxyPort=){order['proxy_port']}\b")
        port = os.environ["HTTP_PROXY"].rpartition(":")[2]
        env = {name: named.sub(port, value) for name, value in env.items()}
    if order["needs_channel"]:
        with socket.socket(fileno=os.dup(0)) as outside:
            stdin, keeper = socket.recv_fds(outside, 1, 2)[1]
        os.dup2(stdin, 0)
        os.close(stdin)
        env[_CHANNEL] = str(keeper)
    # On Linux a hidden folder is an empty one, which has lost its links.
    for path, text in order["links"].items() if sys.platform == "linux" else ():
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.symlink(text, path)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.chdir(order["cwd"])
        os.execvpe(order["argv"][0], order["argv"], env)
    except OSError as error:
        os.write(2, os.fsencode(f"{order['argv'][0]!r} could not be started: {error.strerror}.\n"))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        _inside()
    # It outlasts srt, to remove the folder.
    signal.signal(signal.SIGTERM, lambda *_: None)
    start = os.path.realpath("/tmp") + "/bifrost-srt-"
    for link in glob.glob(f"{start}*/tmp"):  # A run that was killed leaves its folder.
        if os.path.islink(link) and not os.path.exists(link):
            shutil.rmtree(os.path.dirname(link), ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=start) as folder:
        sys.exit(_outside(folder, *sys.argv[1:]))
