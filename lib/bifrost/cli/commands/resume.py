"""Let paused agents start tasks again, without waiting for their limit's end or a new sign-in.

example: bifrost resume codex
"""

from bifrost.cli.terminal.command import Command, Parser
from bifrost.work.agents import registry
from bifrost.work.queue import pauses, presence


def declare(parser: Parser) -> None:
    parser.add_argument("agent", nargs="?", metavar="AGENT", help="default: all that are paused")


def run(cli: Command) -> None:
    config, console = cli.config, cli.console
    wanted = cli.agent and registry.configured(config, cli.agent).name
    names = [name for name in pauses.current(config) if wanted in (None, name)]
    for name in names:
        pauses.end(config, name)
        console.line(f"{name} is no longer paused.")
    if not names:
        console.line(f"{wanted} is not paused." if wanted else "No agent is paused.")
    elif advice := presence.summon(config):
        console.note(advice)
