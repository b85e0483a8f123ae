"""Allowed commands: strings in the config, run as argument lists with no shell."""

import re
import shlex

from bifrost.base.errors import BifrostError

# Quotes group only at the start of a word or an option's value. Elsewhere they and backslashes
# are ordinary characters, so `node -e require('x')` and C:\tools\test.exe mean what they say.
_WORD = re.compile(
    r"""(?P<quoted>(?:[\w-]+=)?(?=["'])(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'])+(?!\S))|\S+""", re.S
)
_SHELL_SYNTAX = re.compile(r"^\d?[;&|<>]|&&|\|\||;$")


def tidied(command: str) -> str:
    """A command without the no-break spaces that a web page or a chat leaves in a copy."""
    return command.replace("\N{NO-BREAK SPACE}", " ").strip()


def split_command(command: str) -> list[str]:
    words = [_word(command, match) for match in _WORD.finditer(command)]
    if not words or "\0" in command:
        raise BifrostError(f"{command!r} is not a command.", "Remove it.")
    if re.match(r"\w+=", words[0]):
        raise BifrostError(
            f"{command!r} sets a variable, which needs a shell.", f"Write 'env {command}'."
        )
    return words


def _word(command: str, match: re.Match[str]) -> str:
    word = match[0]
    if match["quoted"]:
        return shlex.split(word)[0]
    if word.startswith(("'", '"')):
        raise BifrostError(f"{command!r} has a quote that is never closed.", "Close it.")
    if _SHELL_SYNTAX.search(word):
        raise BifrostError(
            f"{command!r} uses {word!r}, but commands run without a shell.",
            "List each command by itself, or put them in a script and allow that.",
        )
    return word
