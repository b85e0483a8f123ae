"""What an agent asks of its user in its closing words."""

import re

from bifrost.base import fences
from bifrost.base.text import clip

_LAST_LINES = 12
_MOST_CHARACTERS = 400
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff1f])")
_ASKS = re.compile(
    r"\w[)`'\"]?[?\uff1f][*_)]*$|^[*_]*(?:please (?:confirm|clarify|choose|decide|tell me)"
    r"|let me know (?:which|whether|what|how))\b",
    re.I,
)


def asked_in(message: str) -> str | None:
    lines = fences.blanked(message.splitlines(), may_be_cut=True)
    last = [line.strip().lstrip("->• ") for line in lines if line.strip()][-_LAST_LINES:]
    prose = (line for line in last if not line.startswith("#"))
    asked = [
        each for line in prose for each in _BETWEEN_SENTENCES.split(line) if _ASKS.search(each)
    ]
    return clip(" ".join(asked), _MOST_CHARACTERS) or None
