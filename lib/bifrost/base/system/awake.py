"""Keeping the machine from going to sleep. The screen may still turn off."""

import subprocess
import sys
from contextlib import suppress

_INHIBIT = ("systemd-inhibit", "--who=Bifrost", "--why=Tasks are running")
# Outside a login session, logind grants only the second.
_WAYS = (
    [("caffeinate", "-i")]
    if sys.platform == "darwin"
    else [(*_INHIBIT, "--what=idle:sleep"), (*_INHIBIT, "--what=idle")]
)
_CONTINUOUS, _SYSTEM_REQUIRED = 0x80000000, 0x1


class Awake:
    def __init__(self) -> None:
        self._holder: subprocess.Popen[bytes] | None = None
        self._ways = [*_WAYS]

    def keep(self, is_wanted: bool) -> None:
        """Call it again from time to time: a way that was refused then gives way to the next."""
        if sys.platform == "win32":
            import ctypes

            state = ctypes.c_uint32(_CONTINUOUS | _SYSTEM_REQUIRED * is_wanted)
            ctypes.windll.kernel32.SetThreadExecutionState(state)
        else:
            self._hold(is_wanted)

    def _hold(self, is_wanted: bool) -> None:
        if self._holder and (self._holder.poll() is not None or not is_wanted):
            with self._holder:
                self._holder.terminate()
            self._holder = None
        if not is_wanted:
            self._ways = [*_WAYS]
        elif self._ways and not self._holder:
            # `cat` ends when its input closes, and so the hold ends with us, even after a kill.
            with suppress(OSError):
                self._holder = subprocess.Popen(
                    [*self._ways.pop(0), "cat"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
