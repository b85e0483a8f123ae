"""The repository as the plan would leave it, held in memory until every block has applied."""

import re
import stat
from dataclasses import replace

from bifrost.base.spelling import Spellings, folded, twins
from bifrost.guard import marks
from bifrost.guard.redact import MARK
from bifrost.work.agents.patch.bounds import Bounds
from bifrost.work.agents.patch.fences import diff_blocks
from bifrost.work.agents.patch.hunks import apply_hunks
from bifrost.work.agents.patch.model import FilePatch, Hunk, PatchError, located, quoted
from bifrost.work.agents.patch.parse import parse_block
from bifrost.work.agents.patch.write import File, write_all

_SIDE = re.compile(r"^(?:a|b|old|new|orig|original|modified|before|after)/")


def apply_plan(plan: str, bounds: Bounds) -> list[str]:
    """Apply all of the plan's diff blocks or none, and say what changed, a line for each file."""
    # In a plan that has LF too, a CR belongs to the file that is being patched.
    blocks = diff_blocks(plan if "\n" in plan.strip() else plan.replace("\r", "\n"))
    if not blocks:
        raise PatchError(
            "The plan has no diff block, and the patch agent does nothing but apply those.",
            "Put a unified diff in a block that opens with ```diff, or choose another agent.",
        )
    patches: list[tuple[int, FilePatch]] = []
    for number, block in enumerate(blocks, 1):
        with located(f"Block {number}: "):
            patches += [(number, patch) for patch in parse_block(block)]
    draft = _Draft(bounds, [name for _, each in patches for name in (each.old, each.new) if name])
    for number, patch in patches:
        with located(f"Block {number}, {_shown(patch.name)}: "):
            draft.apply(patch)
    if not (changes := draft.changes()):
        raise PatchError(
            "The plan's diff leaves every file as it is.",
            "Start removed lines with '-' and added lines with '+', in the first column.",
        )
    draft.refuse_lost_secrets(plan)
    write_all(bounds.root, changes)
    return draft.summary()


class _Draft:
    def __init__(self, bounds: Bounds, names: list[str]) -> None:
        self._bounds, self._spellings = bounds, Spellings(bounds.root)
        # Where the disk folds names, only those that the plan spells in two ways must be exact.
        self._exact = twins(names)
        self._before: dict[str, File | None] = {}
        self._after: dict[str, File | None] = {}
        self._renamed_from: dict[str, str] = {}
        self._applied: dict[str, list[Hunk]] = {}

    def apply(self, patch: FilePatch) -> None:
        old, new = self._names(patch)
        file = File(b"") if old is None else self._existing(old)
        if new is not None and new != old and self._read(new):
            raise PatchError(
                "the file already exists.",
                "Change it with hunks under '--- a/PATH', or delete it earlier in the plan.",
            )
        if patch.hunks:
            earlier = self._applied.setdefault(new or old or "", [])
            moved = earlier if self._before[old or new or ""] else []
            hunks = [replace(hunk, shift=_added_above(hunk, moved)) for hunk in patch.hunks]
            file = replace(file, content=apply_hunks(file.content, hunks))
            earlier += hunks
        if patch.executable is not None:
            file = file.with_executable(patch.executable)
        if old is not None and not patch.is_copy:
            self._after[old] = None
            if new is not None:
                self._renamed_from[new] = self._renamed_from.pop(old, old)
        if new is not None:
            self._after[new] = file
        elif patch.hunks and (left := file.content.decode("utf-8-sig", "replace").strip()):
            raise PatchError(
                f"the file is to be deleted, but holds lines that no hunk removes: {quoted(left)}.",
                "Remove every line, or give the header alone to delete it whatever it holds.",
            )

    def changes(self) -> dict[str, File | None]:
        return {name: file for name, file in self._after.items() if file != self._before[name]}

    def refuse_lost_secrets(self, plan: str) -> None:
        before, after = (
            {n: file.content.decode(errors="replace") for n in self.changes() if (file := side[n])}
            for side in (self._before, self._after)
        )
        # A plan that spells a secret out was not written from redacted text.
        lost = marks.overwrites(marks.new_marks(before, after), before, [*after.values(), plan])
        for mark, source in lost.items():
            raise PatchError(
                f"Line {mark.line} of {_shown(mark.path)} would hold the text {MARK} itself, and "
                f"the secret that it hides in {_shown(source)} would be lost.",
                "Move a file with the headers 'rename from OLD' and 'rename to NEW' (or 'copy "
                "from' and 'copy to') under 'diff --git', and keep such lines out of the hunks.",
            )

    def summary(self) -> list[str]:
        changes = self.changes()
        created = {name for name in changes if self._before[name] is None}
        deleted = {name for name, file in changes.items() if file is None}
        renames = {n: o for n, o in self._renamed_from.items() if n in created and o in deleted}
        hunks = sum(map(len, self._applied.values()))
        lines = [f"Applied {hunks} hunk{'s' * (hunks > 1)}."] if hunks else []
        for name in changes:
            if name in renames:
                lines.append(f"Renamed {_shown(renames[name])} to {_shown(name)}.")
            elif name not in renames.values():
                verb = (
                    "Created" if name in created else "Deleted" if name in deleted else "Modified"
                )
                lines.append(f"{verb} {_shown(name)}.")
        return lines

    def _names(self, patch: FilePatch) -> tuple[str | None, str | None]:
        old, new = (None if name is None else self._admit(name) for name in (patch.old, patch.new))
        if old is None or new is None or not patch.hunks or self._read(old):
            return old, new
        # Plain `diff` compares a backup with the file, and with -N a missing file with a new one.
        if old in (f"{new}.orig", f"{new}.old", f"{new}.bak", f"{new}~"):
            return new, new
        if all(not hunk.start and not hunk.old for hunk in patch.hunks):
            return None, new
        bare = _SIDE.sub("", old)
        has_prefixes = bare == _SIDE.sub("", new) and (old != new or old.startswith(("a/", "b/")))
        is_meant = has_prefixes and self._read(bare := self._admit(bare))
        return (bare, bare) if is_meant else (old, new)

    def _admit(self, name: str) -> str:
        name = self._bounds.admit(name)
        return name if folded(name) in self._exact else self._spellings.of(name)

    def _existing(self, name: str) -> File:
        if file := self._read(name):
            return file
        raise PatchError(
            f"there is no file {quoted(name)}.",
            "Name it from the repository's root, or create it with '--- /dev/null'.",
        )

    def _read(self, name: str) -> File | None:
        if name not in self._after:
            self._before[name] = self._after[name] = self._read_from_disk(name)
        return self._after[name]

    def _read_from_disk(self, name: str) -> File | None:
        path = self._bounds.root / name
        try:
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode) or self._spellings.of(name) != name:
                return None  # the plan may yet remove what is there, and put a file in its place
            if not stat.S_ISREG(mode):
                raise PatchError("it is not a regular file.", "Leave it out of the patch.")
            return File(path.read_bytes(), stat.S_IMODE(mode))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise PatchError(
                f"it cannot be read ({error.strerror}).", "Check its name and permissions."
            ) from None


def _added_above(hunk: Hunk, earlier: list[Hunk]) -> int:
    above = (each for each in earlier if (each.start or 0) < (hunk.start or 0))
    return sum(len(each.new) - len(each.old) for each in above)


def _shown(name: str) -> str:
    """A name that cannot be taken for words, as in "Created tests" or "Deleted a b"."""
    if re.fullmatch(r"\w+", name):
        return f"./{name}"
    return name if re.fullmatch(r"[\w./-]+", name) else f"`{name}`"
