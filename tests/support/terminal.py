"""A command of bifrost in a real terminal."""

import os
import pty
import re
import select
import subprocess
import termios

from support.world import BIN, until

ROWS, COLUMNS = 24, 80
CLEARED = "\x1b[2J"


class Terminal:
    def __init__(self, world, *words):
        self._ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.theirs, (ROWS, COLUMNS))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        env = world.env | {"TERM": "xterm"}
        self.process = subprocess.Popen([BIN / "bifrost", *words], env=env, **streams)
        self._written = b""

    def _has(self, text):
        while select.select([self._ours], [], [], 0)[0]:
            self._written += os.read(self._ours, 65536)
        return text.encode() in self._written

    def press(self, keys, then="quit"):
        """What is on the screen once `then` is."""
        self._written = b""
        os.write(self._ours, keys.encode())
        until(lambda: self._has(then), f"{then!r} after {keys!r}")
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", self._written.decode().split(CLEARED)[-1])
