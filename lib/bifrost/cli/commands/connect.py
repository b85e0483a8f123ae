"""Print the entry that makes an MCP client start Bifrost.

Run this from the shell in which your agents work: the entry gets that shell's PATH and proxy.
It holds no secret.

example: bifrost connect codex
"""

from collections.abc import Sequence

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.text import printable
from bifrost.cli.terminal.command import Command, Parser
from bifrost.cli.terminal.console import Console, print_unredacted
from bifrost.setup import clients, shell_variables


def declare(parser: Parser) -> None:
    parser.add_argument("client", nargs="?", choices=clients.NAMES, help="default: all of them")
    finish = "after `codex mcp add`: make codex wait for the server and pass on the agents' keys"
    parser.add_argument("--finish", action="store_true", help=finish)


def run(cli: Command) -> None:
    if not cli.finish:
        print_entries(cli.config, [cli.client] if cli.client else clients.NAMES)
    elif cli.client == "codex":
        path, added = clients.finish_codex(clients.Server.of(cli.config))
        cli.console.line(f"Added {', '.join(added) or 'nothing'} to the entry in {path}.")
    else:
        raise BifrostError("Only codex's entry needs --finish.", "Leave it out.")


def print_entries(config: Config, names: Sequence[str]) -> None:
    server = clients.Server.of(config)
    for name in names:
        instruction, text_for = clients.ENTRIES[name]
        # A path that looks like a secret must stay as it is.
        print_unredacted(f"{instruction}\n  {printable(text_for(server))}\n\n")
    if not set(names).isdisjoint(clients.DESKTOP_APPS):
        for agent, lost in shell_variables.losses(config, server.env):
            Console(config).say(
                f"A desktop app may not pass on {lost}, which the agent {agent.name!r} gets from "
                f"this shell. {shell_variables.remedy(config, agent)}\n"
            )
