"""The problems, which are read from a folder since they are other people's work.

Each is a subfolder that holds:

    plan.md         "# TITLE", and then the plan
    verify.txt      one verify command, which also collects a new file with `checker` in its name
    base/           a git repository of one commit, on which that command passes
    wrong.patch     a change that is known to be wrong, and on which it passes too
    right.patch     a change that is known to be right
    upstream.patch  the tests that came with the project's own fix
    upstream.txt    the command that runs those
    answers/        for each part that a model played: its prompt, its patch and its last words
    outcomes/       what the runs so far found

`--prepare` and `--collect` lead to answers/. The parts are `checker`, and for each change its
`repair` and, as the control, its `review`.
"""

import shlex
from dataclasses import dataclass
from pathlib import Path

from bifrost.work.task import plans
from support.world import git

CHANGES = ("wrong", "right")
_GIVEN = (
    "plan.md",
    "verify.txt",
    "base/.git",
    "upstream.patch",
    "upstream.txt",
    *(f"{change}.patch" for change in CHANGES),
)


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def name(self):
        return self.folder.name

    @property
    def plan(self):
        title, content = plans.from_file(self.folder / "plan.md")
        return {"title": title, "content": content}

    @property
    def command(self):
        return (self.folder / "verify.txt").read_text(encoding="utf-8-sig").strip()

    @property
    def upstream_command(self):
        return shlex.split((self.folder / "upstream.txt").read_text(encoding="utf-8-sig"))

    def answer(self, part, suffix="patch"):
        """A part's patch is against the base."""
        return self.folder / "answers" / f"{part}.{suffix}"

    def patch(self, change):
        return self.folder / f"{change}.patch"

    def check_out(self, target):
        """With no remote, which would lead a checker to the patches."""
        git(self.folder, "clone", "-q", "base", target)
        git(target, "remote", "remove", "origin")
        git(target, "reflog", "expire", "--expire=all", "--all")


def load(folder, pattern):
    cases = [Case(path) for path in sorted(folder.resolve().glob(pattern)) if path.is_dir()]
    if not cases:
        raise SystemExit(f"There is no case at {folder / pattern}. See {__file__} for the layout.")
    for case in cases:
        if missing := [name for name in _GIVEN if not (case.folder / name).exists()]:
            raise SystemExit(f"{case.folder} lacks {', '.join(missing)}. See {__file__}.")
    return cases
