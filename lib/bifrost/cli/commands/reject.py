"""Throw tasks away, and free their worktrees. A patch stays until it is pruned.

A change that is in your folder stays there until `bifrost undo`. Exits 1 if one is refused.

example: bifrost reject last --reason "It skips the test."
"""

import argparse

from bifrost.base.config import load_config
from bifrost.cli.terminal import deciding
from bifrost.cli.terminal.console import Console
from bifrost.work import views
from bifrost.work.task.ids import short_id


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="an id, a unique start, or `last`")
    parser.add_argument("--reason", metavar="TEXT", help="why, for the record")
    parser.add_argument("--force", action="store_true", help="also if it was accepted")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    console, refused = Console(config), False
    # All are looked up first, so that a mistyped one changes nothing.
    names = dict.fromkeys(views.full_id(config, given) for given in args.ids)
    for name in names:
        if len(names) > 1:
            console.line(f"{short_id(name)}  {views.task_status(config, name)['title']}")
        refused |= not deciding.rejects(config, console, name, args.reason, force=args.force)
    return int(refused)
