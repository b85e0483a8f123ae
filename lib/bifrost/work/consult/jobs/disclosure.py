"""All that a reading model may see of a repository: filtered, redacted, bounded and counted."""

import difflib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import Blocked
from bifrost.base.text import fenced, printable
from bifrost.evidence.git import Git
from bifrost.evidence.store import Delta
from bifrost.guard.redact import MARK
from bifrost.guard.sensitive import SensitivePaths
from bifrost.spool.records.consult import DisclosureSummary
from bifrost.work.consult.jobs.versions import MAX_COMPARED_BYTES, Version, in_git
from bifrost.work.outgoing import redacted, redactor_for

MAX_FILE_BYTES = 256 << 10
MAX_DIFF_BYTES = 128 << 10
MAX_INLINE_BYTES = 60 << 10
CHANGED_FILES_BYTES = 2 << 20
FILES = "files"
INPUT_FILE = "review-input.md"
_LINE = re.compile(r".*\n|.+")
# A file before and after a change. It is None where it did not exist.
Sides = tuple[Version | None, Version | None]


class Preview(DisclosureSummary):
    preview: bool
    external_service: str
    would_send_repository_content: bool


def for_a_model(config: Config, text: str) -> str:
    """A client's own words, which leave with the disclosure."""
    return redacted(text, redactor_for(config))


def require_acknowledgement(acknowledged: bool, reader: str) -> None:
    if not acknowledged:
        raise Blocked(
            "disclosure_not_acknowledged",
            f"external_disclosure_acknowledged must be true: a review sends code to {reader}.",
            "Call with preview_only: true, tell the user what would leave, and set it once they "
            "agree.",
        )


class Disclosure:
    def __init__(self, config: Config, root: Path, room: int = CHANGED_FILES_BYTES) -> None:
        """Paths count from `root`. `room` bounds the whole files, in bytes."""
        self._root = root
        self._config = config
        self._own_files = tuple(f"{path}{os.sep}" for path in config.own_files)
        self._sensitive = SensitivePaths(config.sensitive_paths)
        self._redactor = redactor_for(config)
        self._room = room
        self._sections: list[str] = []
        self._named: set[str] = set()
        self._withheld: set[str] = set()
        self._left_out: dict[str, str] = {}
        self._redactions: Counter[str] = Counter()
        self._diff_complete = True
        self.files: dict[str, str] = {}

    def is_sensitive(self, path: str) -> bool:
        whole = self._root / path
        return bool(
            self._sensitive.rule_for(path)
            or self._sensitive.rule_for(whole.relative_to(self._config.workspace).as_posix())
            or f"{whole}{os.sep}".startswith(self._own_files)
            or {"..", ".git"} & set(path.lower().split("/"))
            or self._redactor.spans(path)
        )

    def guard_renames(self, deleted: Iterable[str], added: Iterable[str]) -> None:
        """Where a sensitive file is gone, any new file may be that file under another name."""
        if any(map(self.is_sensitive, deleted)):
            self._withheld.update(added)

    def admitted(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that may be read and named."""
        wanted = dict.fromkeys(paths)
        self._withheld.update(filter(self.is_sensitive, wanted))
        return [path for path in wanted if path not in self._withheld]

    def add_text(self, heading: str, text: str) -> None:
        self._sections.append(f"## {heading}\n\n{self._clean(heading, text).rstrip()}")

    def add_names(self, heading: str, notes: dict[str, str]) -> None:
        self._named.update(notes)
        if lines := [f"- {printable(path)} ({note})" for path, note in notes.items()]:
            self._sections.append("\n".join([f"## {heading}", "", *lines]))

    def add_commit(self, heading: str, git: Git, deltas: Sequence[Delta], *, quoted: bool) -> None:
        """The difference of two trees, and the changed files as the second has them."""
        self.guard_renames(
            deleted=(delta.path for delta in deltas if not delta.after),
            added=(delta.path for delta in deltas if not delta.before),
        )
        deltas = [delta for delta in deltas if self.admitted([delta.path])]
        stored = in_git(git, (blob for delta in deltas for blob in (delta.before, delta.after)))
        self.add_diff(heading, {d.path: (stored[d.before], stored[d.after]) for d in deltas})
        for delta in deltas:
            self.add_file(delta.path, stored[delta.after], quoted=quoted)

    def add_diff(self, heading: str, changes: Mapping[str, Sides]) -> None:
        """Whole files are redacted and then compared: a hunk could cut a key from its header."""
        hunks, notes = [], {}
        for path, (before, after) in changes.items():
            lines = self._compared(path, before, after)
            plus, minus = (sum(line[0] == sign for line in (lines or [])[2:]) for sign in "+-")
            how = "deleted" if not after else "modified" if before else "added"
            counts = f"+{plus} -{minus}" if lines else "only its mode, line ends or secrets differ"
            notes[path] = f"{how}, {'not compared' if lines is None else counts}"
            hunks += lines or []
        self.add_names(f"{heading}: files", notes)
        if _size(diff := "".join(hunks)) >= MAX_DIFF_BYTES:
            self._diff_complete = False
            self._sections.append(f"## {heading}\n\nLeft out for its size. Read the files.")
        elif diff:
            self._sections.append(f"## {heading}\n\n{fenced(diff)}")

    def _compared(
        self, path: str, before: Version | None, after: Version | None
    ) -> list[str] | None:
        sides = []
        for version in (before, after):
            text = self._text(path, version, MAX_COMPARED_BYTES) if version else ""
            if text is None:
                self._diff_complete &= self._left_out[path] != "large"
                return None
            sides.append(_LINE.findall(text.replace("\r\n", "\n")))
        name = printable(path)
        old = f"a/{name}" if before else "/dev/null"
        new = f"b/{name}" if after else "/dev/null"
        return [
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in difflib.unified_diff(sides[0], sides[1], old, new)
        ]

    def add_file(self, path: str, version: Version | None, *, quoted: bool) -> None:
        """With `quoted`, the file is also part of the material."""
        if version is None:
            return
        if self._room < version.size <= MAX_FILE_BYTES:
            self._left_out[path] = "no room"
        elif (text := self._text(path, version, MAX_FILE_BYTES)) is not None:
            self._left_out.pop(path, None)
            self._room -= version.size
            self._named.add(path)
            self.files[path] = text
            if quoted:
                self._sections.append(f"## Full text of {printable(path)}\n\n{fenced(text)}")

    def _text(self, path: str, version: Version, limit: int) -> str | None:
        if version.size > limit:
            self._left_out[path] = "large"
        elif version.content is None or b"\0" in version.content:
            self._left_out[path] = "binary"
        else:
            return self._clean(path, version.content.decode(errors="replace"))
        return None

    def _clean(self, source: str, text: str) -> str:
        clean = redacted(text, self._redactor)
        found = clean.count(MARK) - text.count(MARK)
        # A file is read once for each version and once whole, and its secrets count once.
        self._redactions[source] = max(self._redactions[source], found)
        return clean

    @property
    def material(self) -> str:
        return "\n\n".join(self._sections)

    @property
    def is_inline(self) -> bool:
        return _size(self.material) <= MAX_INLINE_BYTES

    def summary(self) -> DisclosureSummary:
        """disclosure.json, and the body of a preview."""
        reasons = Counter(self._left_out.values())
        return {
            "omitted_sensitive_paths": len(self._withheld),
            "coverage": {
                "path_filtered_files": len(self._named),
                "redacted_matches": self._redactions.total(),
                "snapshot_files": len(self.files),
                "omitted_binary_files": reasons["binary"],
                "omitted_large_files": reasons["large"],
                "truncated_snapshot_files": reasons["no room"],
                "diff_complete": self._diff_complete,
                "source_snapshot_available": bool(self.files),
                "content_redaction_applied": True,
            },
            "content_bytes": _size(self.material) or sum(map(_size, self.files.values())),
            "uses_review_input_file": not self.is_inline,
            "path_filtered_changed_files": sorted(self._named),
        }

    def preview(self, service: str) -> Preview:
        return {
            "preview": True,
            "external_service": service,
            "would_send_repository_content": True,
            **self.summary(),
        }

    def lay_out(self, folder: Path) -> None:
        """The files lie one level down, where no agent takes them for its own settings."""
        texts = {f"{FILES}/{path}": text for path, text in self.files.items()}
        if not self.is_inline:
            texts[INPUT_FILE] = self.material
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch(0o600)
            (folder / name).write_bytes(text.encode())


def _size(text: str) -> int:
    return len(text.encode())
