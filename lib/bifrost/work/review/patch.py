"""A task's patch, redacted and split into files, with the audit's findings at their lines."""

import codecs
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import IO, Literal

from bifrost.base.files import open_regular
from bifrost.guard.redact import MARK, Redacted, Redactor
from bifrost.spool.layout import Task
from bifrost.spool.records.audit import Check, place_prefix

Kind = Literal["hunk", "same", "added", "removed", "note"]

_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", "\\": "note"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_FILE_START = re.compile(r"^(?=diff --git )", re.M)
_MARK_WRITTEN = f"\\ This line holds the text {MARK} itself. The removed line held a secret."
_SECRET_CHANGED = "\\ The secret that is hidden here differs from the one in the removed line."
# These rules point at what is gone, so their lines count in the file as it was.
_OLD_SIDE = frozenset({"test_deleted", "assertion_removed"})
_EITHER_SIDE = frozenset({"expectation_changed", "earlier_task"})


@dataclass(slots=True)
class Line:
    kind: Kind
    text: str
    old: int | None = None
    new: int | None = None
    findings: tuple[Check, ...] = ()


@dataclass
class File:
    path: str
    old_path: str | None = None
    change: str = "modified"
    # What the header says besides the names: that it is binary, or has a new mode.
    notes: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    # Those that name no line that the patch shows.
    findings: list[Check] = field(default_factory=list)
    # Every line that the patch shows ends in CRLF, so a note says it, and no line has its CR.
    is_crlf: bool = False

    def count(self, kind: Kind) -> int:
        return sum(line.kind == kind for line in self.lines)

    @property
    def all_findings(self) -> list[Check]:
        return [*self.findings, *(found for line in self.lines for found in line.findings)]


def read(task: Task, redactor: Redactor, most_bytes: int = -1) -> tuple[Redacted, bool]:
    """The redacted patch, and whether that is all of it. Every line keeps its number."""
    if not task.ended or not task.has("diff.patch"):
        return Redacted(), True
    with open_regular(task.path / "diff.patch", follow_links=False) as file:
        return read_from(file, redactor, most_bytes)


def read_from(file: IO[bytes], redactor: Redactor, most_bytes: int = -1) -> tuple[Redacted, bool]:
    data = file.read(most_bytes)
    if not (whole := not file.read(1)):
        data = data[: data.rfind(b"\n") + 1]
    text = data.decode(errors="surrogateescape")
    shown = redacted_in_place(text, redactor, r"\n[-+ ]?")
    return Redacted(shown if shown == text else _with_notes(shown, text)), whole


def redacted_in_place(text: str, redactor: Redactor, line_start: str) -> str:
    """A secret of several lines leaves a mark in each, after what matches `line_start`."""
    parts, position = [], 0
    for start, end, _ in redactor.spans(text):
        marks = re.findall(line_start, text[start:end])
        parts += [text[position:start], MARK, *(mark + MARK for mark in marks)]
        position = end
    return "".join([*parts, text[position:]])


def _with_notes(shown: str, exact: str) -> str:
    """Say so under an added line that only seems to keep a removed line's secret."""
    lines = list(zip(shown.split("\n"), exact.split("\n"), strict=True))
    removed = defaultdict(set)
    for seen, real in lines:
        if seen.startswith("-") and MARK in seen:
            lead, hidden = _around_marks(seen, real)
            removed[lead].add(hidden)
    noted: list[str] = []
    for seen, real in lines:
        noted.append(seen)
        if seen.startswith("+") and MARK in seen:
            lead, hidden = _around_marks(seen, real)
            if lead in removed and hidden not in removed[lead]:
                note = _MARK_WRITTEN if seen == real else _SECRET_CHANGED
                # One note will do for all the lines of a key.
                if not lead and noted[-2] == note:
                    del noted[-2]
                noted.append(note)
    return "\n".join(noted)


def _around_marks(seen: str, real: str) -> tuple[str, str]:
    """What a line shows before its last mark, and what it really holds at its marks."""
    lead, _, rest = seen.rpartition(MARK)
    return lead[1:].strip(), real[seen.index(MARK) : len(real) - len(rest)]


def hides_a_difference(patch: Redacted) -> bool:
    return any(f"\n{note}\n" in patch for note in (_MARK_WRITTEN, _SECRET_CHANGED))


def files(patch: Redacted, findings: Sequence[Check], redactor: Redactor) -> list[File]:
    found: list[File] = []
    for file in (_file(section) for section in _FILE_START.split(patch) if section):
        # Git gives a file that became a link, or the reverse, as a deletion and an addition.
        if found and (found[-1].path, found[-1].change) == (file.path, "deleted"):
            now = "now a symbolic link" if "symbolic link" in file.notes else "no longer a link"
            found[-1] = File(file.path, notes=[now], lines=found[-1].lines + file.lines)
        else:
            found.append(file)
    by_path = {file.old_path: file for file in found} | {file.path: file for file in found}
    places = defaultdict(list)
    for finding in findings:
        # As the patch spells it.
        if (path := redactor.redact(finding.get("path", ""))[0]) and path in by_path:
            places[path, finding.get("line")].append(finding)
    for (path, number), here in places.items():
        if line := _line_meant(by_path[path], number, {finding["name"] for finding in here}):
            line.findings += tuple(here)
        else:
            by_path[path].findings += here
    return found


def _line_meant(file: File, number: int | None, rules: set[str]) -> Line | None:
    if number is None:
        return None
    old = next((line for line in file.lines if line.old == number), None)
    new = next((line for line in file.lines if line.new == number), None)
    if rules & _OLD_SIDE:
        return old
    only_old_changed = old and old.kind == "removed" and not (new and new.kind == "added")
    return old if rules & _EITHER_SIDE and only_old_changed else new


def _file(section: str) -> File:
    header, marker, body = section.partition("\n@@ -")
    first, *rest = header.split("\n")
    # Without a rename both names are the same, so the second starts halfway.
    names = first.removeprefix("diff --git ")
    file = File(_unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/"))
    for line in rest:
        if line.startswith("rename from "):
            file.old_path, file.change = _unquoted(line.removeprefix("rename from ")), "renamed"
        elif line.startswith("rename to "):
            file.path = _unquoted(line.removeprefix("rename to "))
        elif line.startswith(("new file mode", "deleted file mode")):
            file.change = "added" if line.startswith("new") else "deleted"
            file.notes += {"120000": ["symbolic link"], "100755": ["executable"]}.get(line[-6:], [])
        elif line.startswith("new mode "):
            file.notes.append("now executable" if line.endswith("755") else "no longer executable")
        elif line == "GIT binary patch":
            file.notes.append("binary")
            break
    file.lines = _lines(marker[1:] + body) if marker else []
    if "\r\n" in body:
        _note_line_ends(file)
    return file


def _note_line_ends(file: File) -> None:
    # A note follows a last line that has no end at all.
    ends: dict[Kind, set[str]] = {"same": set(), "removed": set(), "added": set()}
    for line, following in zip_longest(file.lines, file.lines[1:]):
        if line.kind in ends and not (following and following.text.startswith(" No newline")):
            ends[line.kind].add("CRLF" if line.text.endswith("\r") else "LF")
    old, new = (" and ".join(sorted(ends["same"] | ends[kind])) for kind in ("removed", "added"))
    if old and new and old != new:
        file.notes.append(f"line ends were {old}, are now {new}")
    elif (old or new) == "CRLF":
        file.notes.append("CRLF line ends")
        file.is_crlf = True
        for line in file.lines:
            line.text = line.text.removesuffix("\r")


def _unquoted(name: str) -> str:
    """Git writes a name that holds a quote or a control character as a C string."""
    if len(name) < 2 or not name[0] == name[-1] == '"':
        return name
    raw = name[1:-1].encode(errors="surrogateescape")
    escaped = codecs.decode(raw, "unicode_escape", "replace")
    return escaped.encode("latin-1", "replace").decode(errors="surrogateescape")


def _lines(hunks: str) -> list[Line]:
    lines, old, new = [], 0, 0
    for text in hunks.removesuffix("\n").split("\n"):
        kind = _KINDS.get(text[:1], "same")
        if kind == "same" and (start := _HUNK.match(text)):
            old, new = int(start[1]), int(start[2])
            lines.append(Line("hunk", text))
            continue
        in_old, in_new = kind in ("same", "removed"), kind in ("same", "added")
        lines.append(Line(kind, text[1:], old if in_old else None, new if in_new else None))
        old, new = old + in_old, new + in_new
    return lines


def without_place(finding: Check) -> str:
    """A finding's words, for where its place is plain to see."""
    return finding["detail"].removeprefix(place_prefix(finding.get("path"), finding.get("line")))
