"""A pane's text on its way out: no escapes, no secrets, and the newest part if not all fits."""

import re

from bifrost.guard.redact import Redactor
from bifrost.work.outgoing import redacted

CUT_MARK = "[truncated: older text was cut]\n"

_ESCAPES = re.compile(
    r"""
      (?:\x1b\[|\x9b) [0-?]* [ -/]* [@-~]               # colours and cursor moves
    | \x1b[\]PX^_] [^\x07\x1b\n]* (?:\x07|\x1b\\)?      # titles, links and images
    | \x1b [ -/]* [0-~]                                 # character sets and the like
    | [\x00-\x08\x0b-\x1f\x7f-\x9f]
    """,
    re.VERBOSE,
)


def readable(raw: str, redactor: Redactor) -> str:
    # Escapes go first, since a change of colour can lie in the middle of a secret.
    text: str = redacted(_ESCAPES.sub("", raw), redactor)
    return text


def last_lines(text: str, count: int) -> str:
    """The empty rows at the foot of a screen are not counted."""
    body = text.rstrip()
    rest_of_row, newline, _ = text[len(body) :].partition("\n")
    return "\n".join(body.split("\n")[-count:]) + rest_of_row + newline


def newest(text: str, most: int) -> str:
    """At most `most` characters, the mark of a cut included."""
    if len(text) <= most:
        return text
    mark = CUT_MARK if most > len(CUT_MARK) else "…"
    return mark + text[len(text) - most + len(mark) :]
