"""The few lines of a failure's output that say what went wrong."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from bifrost.base.text import without_colours

_MOST_LINES = 12
_MOST_CHARACTERS = 1000
# A runner's own stack frames, and what a launcher adds when the program that it started fails.
_NOISE = re.compile(
    r"""\s*(?:
        at\ .*(?:node:|node_modules|<anonymous>\)|\(index\ \d|/rustc/).*
      | at\ (?:org\.junit|junit\.|java\.|jdk\.|sun\.|org\.apache\.maven|org\.opentest4j).*
      | (?:stack\ backtrace:|note:\ .*RUST_BACKTRACE.*|\d+:\ +[\w<].*::.*|[\^~\ ]+|Node\.js\ v.*)
      | g?make(?:\[\d+\])?:\ (?:\*\*\*\ \[|Entering|Leaving).* | ELIFECYCLE.*
      | npm\ (?:error|ERR!)\ (?:Lifecycle|code\ \d|path|workspace|location|command|A\ complete).*
      | error:\ (?:could\ not\ compile|aborting\ due\ to|test\ (?:run\ )?failed).*
      | \[ERROR\](?:\ (?:->\ )?\[Help.*|\ To\ see\ the\ full.*|\ Re-run.*|\ For\ more\ info.*)?
    )?""",
    re.VERBOSE,
)
_ERROR = re.compile(
    r"\s*(?:\[ERROR\]|(?:npm )?error\b|ERROR\b|fatal\b|panic:|[\w.]*(?:Error|Exception)\b)"
    r"|.*?: (?:fatal )?error\b"
)


def gist(output: str | Iterable[str]) -> str:
    """The start of a failure's output, without colours, blank lines or the runner's frames."""
    text = output if isinstance(output, str) else "\n".join(output)
    lines = _telling(without_colours(text[: 50 * _MOST_CHARACTERS]).splitlines())
    short = textwrap.dedent("\n".join(lines[:_MOST_LINES]))
    if len(short) <= _MOST_CHARACTERS:
        return short
    # Between words, since the redactor could not recognise half a secret.
    return " ".join([*short[:_MOST_CHARACTERS].rsplit(maxsplit=1)[:-1], "…"])


def last_error(stdout: Sequence[str], stderr: Sequence[str]) -> str:
    """What a program that failed said last of an error, or else its last words."""
    streams = [_telling(lines[-2000:]) for lines in (stderr, stdout)]
    for lines in streams:
        if errors := {index for index, line in enumerate(lines) if _ERROR.match(line)}:
            start = last = max(errors)
            while start - 1 in errors and last - start < _MOST_LINES // 2:
                start -= 1
            return gist(lines[start:])
    return gist([line for lines in reversed(streams) for line in lines[-_MOST_LINES // 3 :]])


def _telling(lines: Iterable[str]) -> list[str]:
    return [line.rstrip() for line in lines if not _NOISE.fullmatch(line.rstrip())]
