"""Which paths hold secrets, judged by name alone."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from bifrost.base.errors import BifrostError
from bifrost.base.spelling import folded

_RULES_FILE = Path(__file__).with_name("sensitive.rules")
_BETWEEN_LITERALS = re.compile(r"\[.*\]|[*?/]")


class SensitivePaths:
    """The built-in rules, then the config's. The last rule that matches decides."""

    def __init__(self, extra: Sequence[str] = ()) -> None:
        rules = [*_built_in(), *(_Rule(line, files_only=False) for line in _rule_lines(extra))]
        self.signature = hashlib.sha256(ascii([rule.line for rule in rules]).encode()).hexdigest()
        self._last_first = rules[::-1]
        # Every file of a workspace is checked, and this clears nearly all of their names.
        literals = "|".join(re.escape(rule.literal) for rule in rules if rule.blocks)
        self._may_block = lru_cache(maxsize=4096)(re.compile(literals).search)

    def rule_for(self, path: str) -> str | None:
        """The rule that blocks a relative POSIX path, if any. A folder's path ends in a slash."""
        path = _fold(path)
        for rule in self._last_first if any(map(self._may_block, path.split("/"))) else ():
            if rule.literal in path and rule.matches(path):
                return rule.line if rule.blocks else None
        return None


class _Rule:
    def __init__(self, line: str, files_only: bool) -> None:
        self.line, self.blocks, self._files_only = line, not line.startswith("!"), files_only
        glob = _fold(line).removeprefix("!")
        # Text that every matching path holds.
        self.literal = "" if "\\" in glob else max(_BETWEEN_LITERALS.split(glob), key=len)
        try:
            self._pattern = GitIgnoreSpecPattern(_fold(line))
        except (ValueError, re.error) as error:
            raise BifrostError(
                f"{line!r} in sensitivePaths is not a valid rule.",
                "Write it as a .gitignore line, such as 'private/' or '!public.pem'.",
            ) from error

    def matches(self, path: str) -> bool:
        subject = path.rpartition("/")[2] if self._files_only else path
        return self._pattern.match_file(subject) is not None


@cache
def _built_in() -> list[_Rule]:
    lines = _rule_lines(_RULES_FILE.read_text(encoding="utf-8").splitlines())
    return [_Rule(line, files_only="/" not in line) for line in lines]


def _rule_lines(lines: Iterable[str]) -> list[str]:
    stripped = (line.strip() for line in lines)
    return [line for line in stripped if line and not line.startswith("#")]


def _fold(text: str) -> str:
    # pathspec's wildcards stop at a newline, which would let a folder's name hide its files.
    return folded(text).replace("\n", "\0")
