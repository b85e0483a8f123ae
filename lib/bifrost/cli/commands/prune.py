"""Remove old tasks, with the snapshots and worktrees that only they need.

It is safe while tasks run. A task that is removed can no longer be undone. A task is kept if it
has the only copy of your work: what was erased or undone, or what you did in its worktree. Any
other only copy that goes is named.

example: bifrost prune --older-than 7d
"""

import argparse
import re

from bifrost.base.text import counted
from bifrost.cli.terminal.command import Command, Parser
from bifrost.work.queue import prune

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "": 86_400}


def _age(text: str) -> float:
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", text.strip().lower()):
        return float(found[1]) * _SECONDS[found[2]]
    raise argparse.ArgumentTypeError(f"{text!r} is not an age. Write 30d, 12h or 0.")


def declare(parser: Parser) -> None:
    add = parser.add_argument
    add("--older-than", type=_age, default="30d", metavar="AGE", help="default 30d")
    add("--unapplied", action="store_true", help="also remove worktrees that were not applied")
    add("--only-copies", action="store_true", help="also remove the only copies of your work")
    add("-n", "--dry-run", action="store_true", help="only say what would go")


def run(cli: Command) -> None:
    console, spool = cli.console, cli.spool
    selection = prune.select(
        spool, cli.older_than, unapplied_too=cli.unapplied, only_copies_too=cli.only_copies
    )
    for task_id, reason in selection.kept.items():
        console.line(f"kept {task_id}: {reason}")
    for task in selection.old:
        if copies := selection.only_copies.get(task.id):
            goes = f"{'would remove' if cli.dry_run else 'removing'} {task.id}"
            console.line(f"{goes}, with the only copy of {'; and of '.join(copies)}")
        elif cli.dry_run:
            console.line(f"would remove {task.id}")
    removed = selection.old if cli.dry_run else prune.remove(spool, selection.old, cli.older_than)
    verb = "Would remove" if cli.dry_run else "Removed"
    console.line(f"{verb} {counted(len(removed), 'task')}.")
