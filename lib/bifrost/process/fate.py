"""How a process ended, in words. It imports nothing of ours, since that may be what is broken.

As a program, it waits for a command that nobody else waits for, and leaves a note if that fails.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_MOST_BYTES = 600
_KILLED = -9


def of_status(status: int) -> str:
    with suppress(ValueError):
        return f"was ended by {signal.Signals(-status).name}"
    return f"exited with code {status}"


class Errors:
    """What is added to a log from now on."""

    def __init__(self, log: str | os.PathLike[str]) -> None:
        self._log, self._start = log, 0
        with suppress(OSError):
            self._start = os.path.getsize(log)

    def explain(self, status: int) -> str:
        """With the last line, which in a traceback is the cause."""
        line = b""
        with suppress(OSError), open(self._log, "rb") as file:
            file.seek(max(self._start, os.path.getsize(self._log) - (1 << 16)))
            line = file.read().strip().rpartition(b"\n")[2].strip()
        if status == _KILLED:  # It had no last words, and the log is shared.
            line = b""
        elif (
            len(line) > _MOST_BYTES
        ):  # Cut between words: the redactor would not know half a secret.
            line = line[:_MOST_BYTES].rpartition(b" ")[0]
        return of_status(status) + (f" ({line.decode(errors='replace')})" if line else "")


def main(log: str, note: str, *argv: str) -> None:
    errors = Errors(log)
    if status := subprocess.call(argv, stderr=sys.stderr):
        with open(partial := f"{note}-{os.getpid()}", "w", encoding="utf-8") as file:
            file.write(errors.explain(status))
        os.replace(partial, note)


if __name__ == "__main__":
    main(*sys.argv[1:])
