"""Merge a worktree task's change into your folder. It commits nothing.

On a conflict it changes nothing, names the files and exits 1. If it is stopped midway, run it
again. `bifrost undo` takes it back.

example: bifrost apply last
"""

from bifrost.base.text import listed
from bifrost.cli.terminal.command import Command, add_task_id
from bifrost.cli.terminal.written import refused, say_brought_in
from bifrost.work.review.apply import Conflicts, apply
from bifrost.work.review.recorded import SLOW_FILES, Recorded

declare = add_task_id


def run(cli: Command) -> int:
    console, recorded = cli.console, Recorded.of(cli.config, cli.task_id)
    if (files := len(recorded.changed["changed_files"])) >= SLOW_FILES:
        console.note(f"Applying {files:,} files")
    try:
        written = apply(recorded)
    except Conflicts as conflicts:
        console.note(str(conflicts))
        return 1
    say_brought_in(console, recorded, written)
    if left := [change["path"] for change in recorded.changed["changes_not_in_patch"]]:
        worktree = cli.spool.worktree(cli.task_id)
        console.line(f"Not in the patch, so left in {worktree}: {listed(left)}")
    if (audit := cli.task.audit) and audit["verdict"] != "pass":
        console.line(f"The audit's verdict was {audit['verdict']}: {audit['summary']}")
    return bool(refused(written.left))
