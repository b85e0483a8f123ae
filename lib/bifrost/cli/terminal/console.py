"""The exit for the terminal. Nothing else prints, and ruff holds the scripts to that."""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import TextIO

from bifrost.base.config import Config
from bifrost.base.text import printable
from bifrost.guard.redact import Redacted
from bifrost.work.outgoing import redacted, redactor_for


class Console:
    """Prints with secrets redacted, and with nothing that a terminal would obey."""

    def __init__(self, config: Config | None) -> None:
        # For text that must be redacted before it is cut, such as a patch or a log.
        self.redactor = redactor_for(config)
        self.out: TextIO = sys.stdout

    def safe(self, text: str, keep: str = "") -> Redacted:
        """`keep` holds the control characters that may stay."""
        return Redacted(printable(redacted(text, self.redactor), keep))

    def safe_lines(self, text: str) -> list[Redacted]:
        """Redacted whole, since a secret may span lines."""
        return [*map(Redacted, redacted(text, self.redactor).splitlines())]

    def say(self, text: str = "", file: TextIO | None = None) -> None:
        print(self.safe(text, keep="\n\t"), file=file, flush=True)

    def note(self, text: str) -> None:
        """On standard error, apart from what a script would read."""
        self.say(text, sys.stderr)

    def line(self, text: str, file: TextIO | None = None) -> None:
        """One line, whatever the names in it hold."""
        print(self.safe(text), file=file, flush=True)

    def lines(self, texts: Iterable[str]) -> None:
        """As `line` for each, but quick for thousands."""
        if text := "\n".join(map(printable, texts)):
            self.say(text)

    def agrees(self, question: str, file: TextIO | None = None) -> bool:
        print(f"{question} [y/N] ", end="", file=file, flush=True)
        if not (answer := sys.stdin.readline()):
            self.say(file=file)
        return answer.strip().lower() in ("y", "yes")

    def json(self, value: object) -> None:
        print(json.dumps(redacted(value, self.redactor), indent=2), flush=True)

    def patch(self, text: Redacted) -> bytes:
        """Write a patch for `git apply`, and return what was written."""
        # The other end of a pipe may be a terminal too. Only a Windows line end is harmless there.
        data = re.sub(r"\r(?!\n)", r"\\r", printable(text, keep="\r\n\t\f")).encode()
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        return data


def print_unredacted(text: str) -> None:
    """Only for Bifrost's own words that a mark would spoil, such as an address with its token."""
    print(text, end="", flush=True)


def prepare_stdout() -> None:
    # Under cron the locale may be ASCII, and a file name is no reason to fail.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def discard_stdout() -> None:
    """Its reader has gone, so what is still buffered must not fail again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
