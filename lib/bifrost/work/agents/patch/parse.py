"""Read one diff block. A hunk ends where the next header begins, whatever its counts say."""

import re
from collections import deque
from dataclasses import replace
from itertools import islice

from bifrost.work.agents.patch.dialects import as_unified
from bifrost.work.agents.patch.model import (
    ADDED,
    CONTEXT,
    REMOVED,
    FilePatch,
    Hunk,
    Line,
    PatchError,
    quoted,
)
from bifrost.work.agents.patch.names import git_names, header_names, read_name, without_prefixes

_RANGES = re.compile(
    r"@@ *-(?P<start>\d{1,9})(?:,(?P<old>\d{1,9}))?(?: +\+\d+(?:,(?P<new>\d{1,9}))?)?"
)
_GIT_FIELD = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)"
    r"|index|(?:dis)?similarity index) (.+)"
)
_GIT_ACTION = re.compile(r"(?:rename|copy) from |new mode \d")
_BINARY = re.compile(r"GIT binary patch|Binary files .* differ")
_FILE_PREAMBLE = ("diff -", "Index: ")
_SIGNS = (CONTEXT, REMOVED, ADDED)
_HEADER_REMEDY = (
    "Write a unified diff: '--- a/PATH', '+++ b/PATH', then hunks that start with '@@'."
)


def parse_block(block: list[str]) -> list[FilePatch]:
    lines = deque(as_unified(block))
    patches = []
    while lines:
        if lines[0].startswith("diff --git ") or _at_name_pair(lines):
            patches.append(_read_file(lines))
        else:
            _skip_remark(lines.popleft())
    if not patches:
        raise PatchError("it names no file.", _HEADER_REMEDY)
    return patches


def _skip_remark(line: str) -> None:
    """Pass over text between files, unless that would drop a change."""
    if _BINARY.match(line):
        raise PatchError(
            f"binary patches are not supported ({quoted(line)}).", "Leave that file out."
        )
    if _GIT_ACTION.match(line):
        raise PatchError(
            f"no 'diff --git' line comes before {quoted(line)}.",
            "Put 'diff --git a/OLD b/NEW' above it.",
        )
    if line.startswith(("@@", ADDED, REMOVED, "*** ")) and line.rstrip() != "---":
        raise PatchError(f"no file header comes before {quoted(line)}.", _HEADER_REMEDY)


def _at_name_pair(lines: deque[str]) -> bool:
    return len(lines) > 1 and lines[0].startswith("--- ") and lines[1].startswith("+++ ")


def _read_file(lines: deque[str]) -> FilePatch:
    patch = _read_header(lines)
    if not patch.name:
        raise PatchError("a file header names no file.", _HEADER_REMEDY)
    while lines and not lines[0].strip():
        lines.popleft()
    # The first hunk may lack its "@@" line.
    while lines and lines[0].startswith(("@@", *_SIGNS)):
        ranges = _RANGES.match(lines[0])
        heading = ""
        if lines[0].startswith("@@"):
            heading = lines.popleft().removeprefix("@@").split("@@", 1)[-1].strip()
        elif _at_next_file(lines, [], None):
            break
        if (hunk := _read_hunk(lines, ranges, patch)).lines:
            patch.hunks.append(replace(hunk, heading=heading))
        if lines and not lines[0].startswith("@@"):
            break
    return patch


def _read_header(lines: deque[str]) -> FilePatch:
    if _at_name_pair(lines):
        return FilePatch(*without_prefixes(*header_names(lines.popleft(), lines.popleft())))
    names = git_names(lines.popleft())
    fields = {}
    while lines and (field := _GIT_FIELD.match(lines[0])):
        fields[field[1]] = field[2].strip()
        lines.popleft()
    patch = FilePatch(*without_prefixes(*names))
    if _at_name_pair(lines) and not _names_another_file(lines, patch, fields):
        old, new = header_names(lines.popleft(), lines.popleft())
        if (old or names[0], new or names[1]) == names:
            # Only the git line shows whether a lone "b/" is a prefix or a folder.
            patch = FilePatch(old and patch.old, new and patch.new)
        else:
            patch = FilePatch(*without_prefixes(old, new))
    elif "new file mode" in fields and lines and lines[0].startswith("+++ "):
        lines.popleft()
    _apply_git_fields(patch, fields)
    return patch


def _names_another_file(lines: deque[str], patch: FilePatch, fields: dict[str, str]) -> bool:
    """A git header may be a whole change, and the next file may lack its git line."""
    names = header_names(lines[0], lines[1])
    own = {patch.old, patch.new, *map(read_name, fields.values())}
    same = own & {*names, *without_prefixes(*names)}
    return bool(fields.keys() - {"index"}) and not same


def _apply_git_fields(patch: FilePatch, fields: dict[str, str]) -> None:
    for verb in ("rename", "copy"):
        if f"{verb} from" in fields and f"{verb} to" in fields:
            patch.old = read_name(fields[f"{verb} from"])
            patch.new = read_name(fields[f"{verb} to"])
            patch.is_copy = verb == "copy"
    if "new file mode" in fields:
        patch.old = None
    if "deleted file mode" in fields:
        patch.new = None
    if mode := fields.get("new mode") or fields.get("new file mode"):
        if not re.fullmatch("(?:100|0)?[0-7]{3}", mode):
            kind = {"120000": "a symlink", "160000": "a submodule"}.get(mode, "not a file's mode")
            raise PatchError(
                f"{patch.name} would get mode {quoted(mode)}, which is {kind}.",
                "Only regular files can be made: use mode 100644 or 100755.",
            )
        patch.executable = bool(int(mode, 8) & 0o100)


def _read_hunk(lines: deque[str], ranges: re.Match[str] | None, patch: FilePatch) -> Hunk:
    body: list[str] = []
    while lines and not lines[0].startswith("@@") and not _at_next_file(lines, body, ranges):
        body.append(lines.popleft())
    if lines and body[-2:-1] == [""] and body[-1].startswith(("#", "//")):
        body.pop()  # a remark on what comes next
    # Empty lines at the end may only be spacing. They count if nothing else can be the context
    # that the header promises.
    promises_context = ranges and ranges["old"] != "0" and patch.old and patch.new
    if not promises_context or any(text.startswith((CONTEXT, REMOVED)) for text in body):
        while body and not body[-1]:
            body.pop()
    # A whole file that comes or goes has no context, so an empty line there has lost its sign.
    is_new = patch.old is None or (ranges and ranges.group("start", "old") == ("0", "0"))
    if is_new and all(text.startswith((ADDED, "\\")) or not text.strip() for text in body):
        body = [text if text.strip() else ADDED for text in body]
    blank_sign = REMOVED if patch.new is None else CONTEXT
    return Hunk(int(ranges["start"]) if ranges else None, _signed_lines(body, blank_sign))


def _signed_lines(body: list[str], blank_sign: str) -> list[Line]:
    lines: list[Line] = []
    for text in body:
        if text.startswith(("\\ ", "\\No newline")) and lines:
            lines[-1].ends_file = True
        elif text.startswith(_SIGNS):
            lines.append(Line(text[0], text[1:]))
        else:
            # Taking it for context is safe, since context has to match the file.
            lines.append(Line(CONTEXT if text else blank_sign, text))
    return lines


def _at_next_file(lines: deque[str], body: list[str], ranges: re.Match[str] | None) -> bool:
    """Whether the hunk is over. "--- x" and "+++ y" may also remove "-- x" and add "++ y"."""
    if lines[0].startswith(_FILE_PREAMBLE) or _BINARY.match(lines[0]):
        return True
    if not _at_name_pair(lines):
        return False
    old, new = header_names(lines[0], lines[1])
    if old is None or new is None or (old[:2], new[:2]) == ("a/", "b/"):
        return True
    if not next((line for line in islice(lines, 2, None) if line), "").startswith("@@"):
        return False
    return old == new or not _counts_include_pair(body, ranges)


def _counts_include_pair(body: list[str], ranges: re.Match[str] | None) -> bool:
    if not ranges:
        return False
    old = sum(not text.startswith((ADDED, "\\")) for text in body)
    new = sum(not text.startswith((REMOVED, "\\")) for text in body)
    return (int(ranges["old"] or 1), int(ranges["new"] or 1)) == (old + 1, new + 1)
