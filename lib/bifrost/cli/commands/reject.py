"""Throw tasks away, and free their worktrees. A patch stays until it is pruned.

A change that is in your folder stays there until `bifrost undo`. Exits 1 if one is refused.

example: bifrost reject last --reason "It skips the test."
"""

from bifrost.cli.terminal import deciding
from bifrost.cli.terminal.command import Command, Parser
from bifrost.work import views
from bifrost.work.task.ids import short_id


def declare(parser: Parser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="an id, a unique start, or `last`")
    parser.add_argument("--reason", metavar="TEXT", help="why, for the record")
    parser.add_argument("--force", action="store_true", help="reject it even if it was accepted")


def run(cli: Command) -> int:
    config, console, refused = cli.config, cli.console, False
    # All are looked up first, so that a mistyped one changes nothing.
    names = dict.fromkeys(views.full_id(config, given) for given in cli.ids)
    for name in names:
        if len(names) > 1:
            console.line(f"{short_id(name)}  {cli.tasks.get(name).title}")
        refused |= not deciding.rejects(config, console, name, cli.reason, force=cli.force)
    return int(refused)
