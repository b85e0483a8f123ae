"""Reading one key from the terminal, with no Enter."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

if sys.platform == "win32":
    import msvcrt
    import time

    @contextmanager
    def singly() -> Iterator[None]:
        yield

    def comes_within(seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not msvcrt.kbhit() and time.monotonic() < end:
            time.sleep(0.01)
        return bool(msvcrt.kbhit())

    def read() -> str:
        key = msvcrt.getwch()
        if key == "\x03":
            raise KeyboardInterrupt
        return key + msvcrt.getwch() if key in "\0\xe0" else key

else:
    import select
    import termios
    import tty

    @contextmanager
    def singly() -> Iterator[None]:
        before = termios.tcgetattr(0)
        tty.setcbreak(0, termios.TCSANOW)
        try:
            yield
        finally:
            termios.tcsetattr(0, termios.TCSANOW, before)

    def comes_within(seconds: float) -> bool:
        return bool(select.select([0], [], [], seconds)[0])

    def read() -> str:
        """Empty once the terminal has gone. An arrow's sequence comes whole, and is no letter."""
        key = os.read(0, 1)
        if key == b"\x1b" and comes_within(0.05):
            key += os.read(0, 16)
        return key.decode(errors="replace")
