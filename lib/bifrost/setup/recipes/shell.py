"""The plain commands that a shell script always runs."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

_OPENS = re.compile(r"(?:^|[;&|] *)(?:if|for|while|until|case)\b|\{$")
_CLOSES = re.compile(r"(?:^|; *)(?:fi|done|esac)\b|^\}")
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_COMMAND = re.compile(rf"(?:{_QUOTED}|>&|[^;&])+")
# What only a shell could fill in, and places outside the checkout.
_UNKNOWN = re.compile(r"\$[\w({]|`|(?:^|[ =])[/~]")
_PREFIXES = ("env", "export", "time", "exec", "xvfb-run")
_MOST_LINES, _LONGEST = 200, 2000


@dataclass(frozen=True)
class Step:
    words: tuple[str, ...]
    folder: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    # One of setup, build, test and lint, or none for a step that is not taken.
    role: str = ""
    family: str = ""

    @property
    def line(self) -> str:
        return " ".join(self.words)

    @property
    def is_plain(self) -> bool:
        return self.line.isprintable() and not _UNKNOWN.search(self.line)


def steps_in(script: str, folder: str, env: Mapping[str, str]) -> Iterator[Step]:
    exported, local = dict(env), {"PWD": "{repo}/" + folder, "GITHUB_WORKSPACE": "{repo}", "@": ""}
    for command in _commands(script):
        words = _words(command, local | exported)
        is_export = words[:1] == ["export"]
        own: dict[str, str] = {}
        while words and (words[0] in _PREFIXES or re.match(r"\w+=", words[0])):
            name, equals, value = words.pop(0).partition("=")
            own |= {name: value} if equals else {}
        folder = posixpath.normpath(folder.replace("{repo}", "."))
        if not re.fullmatch(r"(?!\.\.)[\w.][\w./@ -]*", folder) or len(folder.encode()) > 200:
            return
        if not words:
            (exported if is_export else local).update(own)
        elif words[0] in ("cd", "pushd"):
            folder = words[-1] if "{repo}" in words[-1] else posixpath.join(folder, words[-1])
        else:
            top = "/".join([".."] * len(folder.split("/"))) if folder != "." else "."
            yield Step(tuple(w.replace("{repo}", top) for w in words), folder, exported | own)


def _commands(script: str) -> Iterator[str]:
    depth = 0
    for whole in script.replace("\\\n", " ").splitlines()[:_MOST_LINES]:
        line = re.sub(r"(^|\s)#.*", "", whole[:_LONGEST]).strip()
        if "<<" in line:
            return
        opened = len(_OPENS.findall(line))
        if not (depth or opened or line.startswith(("[", "test ", "("))):
            yield from _COMMAND.findall(line)
        depth = max(0, depth + opened - len(_CLOSES.findall(line)))


def _words(command: str, known: Mapping[str, str]) -> list[str]:
    """None for a command that may fail, or whose patterns a shell would expand."""
    command = re.sub(r"\$\(nproc\)|`nproc`", "4", command)
    command = re.sub(r"\$[{(]?(\w+|@)[})]?", lambda at: known.get(at[1], at[0]), command)
    if len(command) > _LONGEST or re.search(r"\|\|| (?!-)\S*\*", re.sub(_QUOTED, "", command)):
        return []
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    # A pipe or a redirection only says where the output goes.
    end = next((at for at, word in enumerate(words) if re.match(r"\||\d?>", word)), None)
    return [word for word in words[:end] if word]
