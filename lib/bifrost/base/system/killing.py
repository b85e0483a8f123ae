"""Killing processes that may start others meanwhile."""

import time
from collections.abc import Callable
from contextlib import suppress

import psutil

# Only a process of another user, or one stuck in the kernel, outlasts a kill.
PATIENCE_SECONDS = 5
# A Python that is started with this first is asked to end in place of its descendants, and passes
# that on. Python ignores an -X that it does not know.
STOPS_ITS_OWN = ("-X", "stops_its_own")


def kill_until_gone(survivors: Callable[[], list[psutil.Process] | None]) -> None:
    give_up = time.monotonic() + PATIENCE_SECONDS
    while (found := survivors()) is not None and time.monotonic() < give_up:
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.002)
