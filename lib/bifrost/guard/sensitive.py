"""Which paths hold secrets, judged by name alone."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path

from bifrost.base.errors import BifrostError

_RULES_FILE = Path(__file__).with_name("sensitive.rules")
_WILDCARDS = re.compile(r"\[.*\]|[*?\\]")


class SensitivePaths:
    """The built-in rules, then the config's. The last rule that matches decides."""

    def __init__(self, extra: Sequence[str] = ()) -> None:
        rules = [*_built_in(), *(_Rule(line, files_only=False) for line in _rule_lines(extra))]
        for rule in rules[len(_built_in()) :]:
            rule.match_file("")  # Compiles it, so that a broken rule is named now.
        self.signature = hashlib.sha256(ascii([rule.line for rule in rules]).encode()).hexdigest()
        self._last_first = rules[::-1]
        self._suspect_name = _Prefilter(rule.glob for rule in rules if rule.blocks).admits
        self._suspect_folder = lru_cache(maxsize=1024)(self._has_suspect_name)

    def rule_for(self, path: str) -> str | None:
        """The rule that blocks a relative POSIX path, if any. A folder's path ends in a slash."""
        folder, _, name = _fold(path).rpartition("/")
        if not (self._suspect_name(name) or self._suspect_folder(folder)):
            return None
        for rule in self._last_first:
            if rule.matches(folder, name):
                return rule.line if rule.blocks else None
        return None

    def _has_suspect_name(self, folder: str) -> bool:
        return any(map(self._suspect_name, folder.split("/")))


class _Rule:
    def __init__(self, line: str, files_only: bool) -> None:
        self.line = line
        self.glob = _fold(line)
        self.blocks = not line.startswith("!")
        self._files_only = files_only

    def matches(self, folder: str, name: str) -> bool:
        subject = name if self._files_only or not folder else f"{folder}/{name}"
        return self._needle in subject and self.match_file(subject)

    @cached_property
    def _needle(self) -> str:
        """Text that every match holds. It spares compiling most rules."""
        return max(_most_telling_part(self.glob.removeprefix("!")), key=len)

    @cached_property
    def match_file(self) -> Callable[[str], bool]:
        # Imported late: it takes longer than the rest of the guard, and most paths never need it.
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        try:
            pattern = GitIgnoreSpecPattern(self.glob)
        except (ValueError, re.error) as error:
            raise BifrostError(
                f"{self.line!r} in sensitivePaths is not a valid rule.",
                "Write it as a .gitignore line, such as 'private/' or '!public.pem'.",
            ) from error
        return lambda path: pattern.match_file(path) is not None


@cache
def _built_in() -> list[_Rule]:
    lines = _rule_lines(_RULES_FILE.read_text(encoding="utf-8").splitlines())
    return [_Rule(line, files_only="/" not in line) for line in lines]


class _Prefilter:
    """Clears most names without pathspec: each rule needs some name, prefix or suffix."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._names: set[str] = set()
        prefixes, suffixes, infixes = set(), set(), set()
        for glob in globs:
            pieces = _most_telling_part(glob)
            if len(pieces) == 1:
                self._names.add(pieces[0])
            elif pieces[0] and len(pieces[0]) >= len(pieces[-1]):
                prefixes.add(pieces[0])
            elif pieces[-1]:
                suffixes.add(pieces[-1])
            else:
                infixes.add(max(pieces, key=len))
        self._starts = re.compile(
            "|".join([*map(re.escape, prefixes), *(f".*{re.escape(text)}" for text in infixes)])
        ).match
        self._suffixes = tuple(suffixes)

    def admits(self, name: str) -> bool:
        return name in self._names or name.endswith(self._suffixes) or bool(self._starts(name))


def _most_telling_part(glob: str) -> list[str]:
    """The text around the wildcards of one part: the last exact name, or else the last part."""
    if re.search(r"\[[^\]]*/|\\", glob):
        return ["", ""]  # Escapes are pathspec's business: admit every name.
    parts = [_WILDCARDS.split(part) for part in glob.split("/") if part]
    exact = [pieces for pieces in parts if len(pieces) == 1]
    return (exact or parts or [["", ""]])[-1]


def _rule_lines(lines: Iterable[str]) -> list[str]:
    stripped = (line.strip() for line in lines)
    return [line for line in stripped if line and not line.startswith("#")]


def _fold(text: str) -> str:
    """One spelling for all that a file system may take for the same name."""
    # pathspec's wildcards stop at a newline, which would let a folder's name hide its files.
    return unicodedata.normalize("NFC", text).casefold().replace("\n", "\0")
