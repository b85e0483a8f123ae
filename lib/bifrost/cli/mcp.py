"""Serve Bifrost's tools to an MCP client, over standard input and output."""

import argparse
import os
import sys

from bifrost.cli import script


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-mcp", __doc__)
    parser.add_argument("--tools", choices=["tasks"], default="tasks", help="the toolset")
    return script.run(parser, argv, _serve)


def _serve(args: argparse.Namespace) -> int:
    # Imported late: the SDK takes over a second, which --help should not.
    from bifrost.server import app, tasks

    config_path = args.config and os.path.abspath(os.path.expanduser(args.config))
    app.serve_stdio(app.build(tasks.TOOLS, tasks.INSTRUCTIONS, config_path))
    return 0


if __name__ == "__main__":
    sys.exit(main())
