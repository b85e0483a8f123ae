"""Throw a task away, and free its worktree. Its patch stays until it is pruned.

A change that is in your folder stays there until `bifrost undo`. Exits 1 if it is refused.

example: bifrost reject last --reason "It skips the test."
"""

import argparse

from bifrost.cli.terminal import deciding
from bifrost.cli.terminal.arguments import add_task_id, named_task


def declare(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--reason", metavar="TEXT", help="why, for the record")
    parser.add_argument("--force", action="store_true", help="also if it was accepted")


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args)
    return int(not deciding.rejects(config, console, name, args.reason, force=args.force))
