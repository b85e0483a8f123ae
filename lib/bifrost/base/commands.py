"""Allowed commands: strings in the config, run as argument lists with no shell."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from bifrost.base.errors import BifrostError

# Quotes group only at the start of a word or an option's value. Elsewhere they and backslashes
# are ordinary characters, so `node -e require('x')` and C:\tools\test.exe mean what they say.
_WORD = re.compile(
    r"""(?P<quoted>(?:[\w-]+=)?(?=["'])(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'])+(?!\S))|\S+""", re.S
)
_IN_A_FOLDER = re.compile(r"""\Acd +("[^"]+"|'[^']+'|[^\s"';&|]+) *&& *""")
_SHELL_SYNTAX = re.compile(r"^\d?[;&|<>]|&&|\|\||;$")


def tidied(command: str) -> str:
    """A command without the no-break spaces that a web page or a chat leaves in a copy."""
    return command.replace("\N{NO-BREAK SPACE}", " ").strip()


def folder_of(command: str) -> str:
    """Where it runs, from the repo. It says so by beginning with `cd FOLDER &&`."""
    start = _IN_A_FOLDER.match(command)
    folder = PurePosixPath(start[1].strip("'\"") if start else ".")
    if folder.is_absolute() or ".." in folder.parts or str(folder).startswith("~"):
        raise BifrostError(f"{command!r} leaves the repo.", "Give cd a folder inside it.")
    return str(folder)


def joined(words: Sequence[str], folder: str = ".") -> str:
    return f"cd {shlex.quote(folder)} && " * (folder != ".") + shlex.join(words)


def split_command(command: str) -> list[str]:
    """Without its `cd FOLDER &&`."""
    rest = _IN_A_FOLDER.sub("", command)
    words = [_word(command, match) for match in _WORD.finditer(rest)]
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
