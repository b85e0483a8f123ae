"""File names as diff headers write them: prefixed, quoted, or followed by a timestamp."""

import codecs
import re

from bifrost.work.agents.patch.model import PatchError, quoted

_QUOTED = r'"(?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*+"'
_TIMESTAMP = re.compile(r" (?:\d{4}-\d\d-\d\d[ T]|\w{3} \w{3} [ \d]?\d )\d\d:\d\d.*")
_REMARK = re.compile(
    r" +\((?:original|modified|updated|old|new|new file|before|after|working copy|revision \d+)\)$"
)
# Git's usual prefixes, and those of its diff.mnemonicPrefix setting.
_PREFIXES = {("a/", "b/"), ("i/", "w/"), ("c/", "w/"), ("c/", "i/")}

Names = tuple[str | None, str | None]


def read_name(text: str) -> str:
    text = text.strip()
    if in_quotes := re.match(_QUOTED, text):
        # Git escapes bytes, not characters; Latin-1 carries each byte through unchanged.
        unescaped = codecs.decode(in_quotes[0][1:-1].encode(), "unicode_escape")
        return unescaped.encode("latin-1").decode(errors="surrogateescape")
    return _TIMESTAMP.sub("", text.partition("\t")[0]).rstrip()


def header_names(minus_line: str, plus_line: str) -> Names:
    """The names on a pair of `---` and `+++` lines, with any prefixes. None is /dev/null."""
    return _file_or_none(minus_line[4:]), _file_or_none(plus_line[4:])


def _file_or_none(text: str) -> str | None:
    name = _REMARK.sub("", read_name(text))
    return None if name in ("/dev/null", "dev/null", "a/dev/null", "b/dev/null") else name


def without_prefixes(old: str | None, new: str | None) -> Names:
    if old is None or new is None:
        return old and old.removeprefix("a/"), new and new.removeprefix("b/")
    if (old[:2], new[:2]) in _PREFIXES:
        return old[2:], new[2:]
    if old == f"a/{new}":
        return new, new
    if new == f"b/{old}":
        return old, old
    return old, new


def git_names(line: str) -> tuple[str, str]:
    """The two names on a `diff --git` line, where a space may also be part of a name."""
    text = line.removeprefix("diff --git").strip()
    middle = len(text) // 2
    if text[middle : middle + 1] == " " and text[3:middle] == text[middle + 4 :]:
        return read_name(text[:middle]), read_name(text[middle:])
    for pattern in (f"({_QUOTED}) (.+)", '([^"]+) (".+)', "(.+) (b/.+)", "(.+) (.+)"):
        if pair := re.fullmatch(pattern, text):
            return read_name(pair[1]), read_name(pair[2])
    raise PatchError(
        f"{quoted(line)} does not name two files.", "Write it as 'diff --git a/PATH b/PATH'."
    )
