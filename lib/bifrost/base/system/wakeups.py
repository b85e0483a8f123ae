"""Sleeping until something happens. Windows has no FIFO and no SIGCHLD, and so it polls."""

import os
import select
import signal
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    # What a person, a closed terminal or a system that shuts down sends.
    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
    HANG_UP: tuple[signal.Signals, ...] = ()
    _POLL_SECONDS = 0.2

    def ring(fifo: Path) -> None:
        """Nobody can be listening."""

    def listen(fifo: Path) -> int | None:
        return None

    class Alarm:
        def sleep(self, seconds: float, fifo: int | None) -> None:
            time.sleep(min(seconds, _POLL_SECONDS))

else:
    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
    # Apart, because a watcher under nohup must go on ignoring it.
    HANG_UP: tuple[signal.Signals, ...] = (signal.SIGHUP,)

    def ring(fifo: Path) -> None:
        with suppress(OSError):
            descriptor = os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(descriptor, b".")
            finally:
                os.close(descriptor)

    def listen(fifo: Path) -> int | None:
        with suppress(OSError):
            with suppress(FileExistsError):
                os.mkfifo(fifo, 0o600)
            if stat.S_ISFIFO(fifo.stat().st_mode):
                # Opened for writing too, or it would read as ended after each wake-up.
                return os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
        return None

    class Alarm:
        """Goes off when a child ends, or a signal with a handler comes. One to a process."""

        def __init__(self) -> None:
            self.fd, trigger = os.pipe()
            os.set_blocking(trigger, False)
            signal.set_wakeup_fd(trigger, warn_on_full_buffer=False)
            signal.signal(signal.SIGCHLD, lambda *_: None)

        def sleep(self, seconds: float, fifo: int | None) -> None:
            sources = [self.fd] if fifo is None else [self.fd, fifo]
            for source in select.select(sources, [], [], seconds)[0]:
                os.read(source, 4096)
