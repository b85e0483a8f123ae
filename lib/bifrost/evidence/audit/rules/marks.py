"""The redactor's mark, written into a file in the place of the secret that it hid."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from bifrost.evidence.audit.finding import FileChange, Finding
from bifrost.evidence.audit.rules.secrets import is_illustrative
from bifrost.guard import marks
from bifrost.guard.redact import MARK

_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".env")
_TEMPLATE = re.compile(r"[._-](example|sample|template|dist)\b")


def written_marks(
    changes: Sequence[FileChange], project: Callable[[], Mapping[str, str]]
) -> Iterator[Finding]:
    before = {change.old_path or change.path: change.before for change in changes if change.before}
    after = {change.path: change.after for change in changes if change.after}
    new = marks.new_marks(before, after)
    lost = marks.overwrites(new, before, after.values())
    others = [mark for mark in new if mark not in lost and not _only_shows(mark.path)]
    copied = marks.copies(others, project()) if others else {}
    for mark in new:
        if mark in lost:
            where = f"where {lost[mark]} had a secret, which is now gone"
        elif mark in copied:
            where = f"where {copied[mark]} has a secret"
        elif mark in others and mark.path.endswith(_SETTINGS) and mark.takes_a_secret():
            where = "where a secret belongs"
        else:
            continue
        detail = f"This line holds the text {MARK} itself, {where}."
        yield Finding("secret_overwritten", mark.path, mark.line, detail)


def _only_shows(path: str) -> bool:
    """A manual, a test or a template may well show a file with its secrets left out."""
    return is_illustrative(path) or bool(_TEMPLATE.search(path))
