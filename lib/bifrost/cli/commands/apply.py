"""Merge a worktree task's change into your folder. It commits nothing.

On a conflict it changes nothing, names the files and exits 1. If it is stopped midway, run it
again. `bifrost undo` takes it back.

example: bifrost apply last
"""

import argparse
import sys

from bifrost.base.text import listed
from bifrost.cli.terminal.arguments import add_task_id, named_task
from bifrost.cli.terminal.written import refused, say_brought_in
from bifrost.evidence.audit import auditor
from bifrost.work.review.apply import Conflicts, apply
from bifrost.work.review.recorded import SLOW_FILES, Recorded

declare = add_task_id


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args)
    recorded = Recorded.of(config, name)
    if (count := len(recorded.changed["changed_files"])) >= SLOW_FILES:
        console.say(f"Applying {count:,} files", file=sys.stderr)
    try:
        written = apply(recorded)
    except Conflicts as conflicts:
        console.say(str(conflicts), file=sys.stderr)
        return 1
    say_brought_in(console, recorded, written)
    if left := [change["path"] for change in recorded.changed["changes_not_in_patch"]]:
        worktree = recorded.task.spool.worktree(recorded.task.id)
        console.line(f"Not in the patch, so left in {worktree}: {listed(left)}")
    if (audit := auditor.current(recorded.task))["verdict"] != "pass":
        console.line(f"The audit's verdict was {audit['verdict']}: {audit['summary']}")
    return int(bool(refused(written.left)))
