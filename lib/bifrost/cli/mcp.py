"""Serve Bifrost's tools to an MCP client, over standard input and output."""

import argparse
import os
import sys

from bifrost.cli import script
from bifrost.server import toolsets


def main(argv: list[str] | None = None) -> int:
    return _run("bifrost-mcp", "tasks", argv)


def herdr_bridge(argv: list[str] | None = None) -> int:
    return _run("herdr-grok-bridge", "herdr", argv)


def _run(program: str, tools: str, argv: list[str] | None) -> int:
    parser = script.parser_for(program, __doc__)
    parser.add_argument(
        "--tools",
        metavar="LIST",
        default=tools,
        help=f"toolsets, with commas between: {', '.join(toolsets.NAMES)} (default: {tools})",
    )
    return script.run(parser, argv, _serve)


def _serve(args: argparse.Namespace) -> int:
    config_path = args.config and os.path.abspath(os.path.expanduser(args.config))
    toolset = toolsets.load(args.tools, config_path)
    # Imported late: the SDK takes over a second, which --help and a mistake should not.
    from bifrost.server import app

    app.serve_stdio(app.build(toolset, config_path))
    return 0


if __name__ == "__main__":
    sys.exit(main())
