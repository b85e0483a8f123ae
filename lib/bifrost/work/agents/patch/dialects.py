"""Turn the other patch formats that models write into plain unified diffs."""

import re

_ENVELOPE = re.compile(r"\*\*\* (?:Begin Patch|End Patch|End of File)\s*")
_ACTION = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to): (.+)")
_MAIL = re.compile(r"From [0-9a-f]+ |From: |Subject: ")
_GIT_VERSION = re.compile(r"\d+\.\d+.*")


def as_unified(block: list[str]) -> list[str]:
    if block and _MAIL.match(block[0]):
        return _from_mail(block)
    return _from_apply_patch(block)


def _from_mail(block: list[str]) -> list[str]:
    """`git format-patch` puts a message before each diff and a signature after it."""
    lines, in_message = [], True
    for line, following in zip(block, [*block[1:], ""], strict=True):
        if line.startswith(("diff --git ", "--- a/", "--- /dev/null")):
            in_message = False
        elif line.rstrip() == "--" and _GIT_VERSION.fullmatch(following):
            in_message = True
        if not in_message:
            lines.append(line)
    return lines


def _from_apply_patch(block: list[str]) -> list[str]:
    """The "*** Update File: PATH" format of OpenAI's models."""
    lines: list[str] = []
    for line in block:
        if action := _ACTION.fullmatch(line):
            verb, name = action.groups()
            if verb == "Move to" and lines and lines[-1].startswith("+++ b/"):
                lines[-1] = f"+++ b/{name}"
            elif verb == "Move to":
                lines.append(line)
            else:
                lines.append("--- /dev/null" if verb == "Add File" else f"--- a/{name}")
                lines.append("+++ /dev/null" if verb == "Delete File" else f"+++ b/{name}")
        elif not _ENVELOPE.fullmatch(line):
            lines.append(line)
    return lines
