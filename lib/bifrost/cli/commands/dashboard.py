"""Serve a page for reviewing tasks, to this machine only, until Ctrl-C.

It prints the address to open. The token in it is new each time, and whoever has it can read,
cancel and retry your tasks.

example: bifrost dashboard
"""

import secrets

from bifrost.cli.terminal.command import Command, Parser, count
from bifrost.cli.terminal.console import print_unredacted
from bifrost.server import loopback
from bifrost.server.dashboard.app import build


def declare(parser: Parser) -> None:
    parser.add_argument("--port", type=count, default=0, help="default: any free one")


def run(cli: Command) -> None:
    config, token = cli.config, secrets.token_urlsafe(24)
    with loopback.listen(cli.port) as listener:
        app = build(config, token)
        print_unredacted(f"http://{loopback.ADDRESS}:{listener.getsockname()[1]}/?token={token}\n")
        loopback.serve(app, listener)
