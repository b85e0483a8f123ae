"""Asking for one key, and telling it from text that is typed by mistake."""

from bifrost.base.system import keys
from bifrost.cli.terminal.screen import Piece, Screen

# A key that decides waits so long, and a further key makes it the start of a word.
_ALONE_SECONDS = 0.7
# After text, every key is more text until there is a pause this long.
_PAUSE_SECONDS = 2
_GONE = ("\x04", "")


class Quit(Exception):
    pass


def key(screen: Screen, offered: dict[str, str], at_once: str = "") -> str:
    """One of those that are offered. The keys in `at_once` decide nothing, so they do not wait."""
    pieces: list[Piece] = []
    offered = offered | {"q": "quit"}
    for each, meaning in offered.items():
        pieces += [(each, "bold cyan"), f" {meaning}  "]
    with keys.singly():
        # What was typed before the question cannot be its answer.
        is_text = keys.comes_within(0)
        screen.line()
        while True:
            if is_text:
                screen.line(("That looks like typing, so nothing was done.", "yellow"))
                while keys.comes_within(_PAUSE_SECONDS):
                    _read()
            screen.line(*pieces)
            while (pressed := _read()).startswith("\x1b"):
                pass
            if pressed in offered and (pressed in at_once or not keys.comes_within(_ALONE_SECONDS)):
                if pressed == "q":  # It waits too, or the shell would get the rest of a word.
                    raise Quit
                return pressed
            is_text = True


def _read() -> str:
    if (pressed := keys.read()) in _GONE:
        raise Quit
    return pressed
