"""Serve Bifrost's tools to an MCP client, over standard input and output or over HTTP."""

import os
import sys

from bifrost.base.errors import BifrostError
from bifrost.cli import script
from bifrost.cli.terminal.console import print_unredacted
from bifrost.server import loopback, toolsets
from bifrost.server.tool import Toolset
from bifrost.setup.http_access import PORT_VARIABLE, Access, parse_port


def herdr_bridge(argv: list[str] | None = None) -> int:
    return main(argv, "herdr-grok-bridge", "herdr")


def main(argv: list[str] | None = None, program: str = "bifrost-mcp", tools: str = "tasks") -> int:
    parser = script.parser_for(program, __doc__)
    parser.add_argument(
        "--tools",
        metavar="LIST",
        default=tools,
        help=f"toolsets, with commas between: {', '.join(toolsets.NAMES)} (default: {tools})",
    )
    parser.add_argument("--http", action="store_true", help="serve at http://127.0.0.1:PORT/mcp")
    parser.add_argument("--port", help=f"default: {PORT_VARIABLE}, then httpPort; 0 is any")
    parser.add_argument("--no-auth", action="store_true", help="ask for no token over HTTP")
    return script.run(parser, argv, _serve)


def _serve(cli: script.Script) -> None:
    if not cli.http and (cli.no_auth or cli.port):
        raise BifrostError("--port and --no-auth are options of the HTTP server.", "Add --http.")
    config_path = cli.config_path and os.path.abspath(os.path.expanduser(cli.config_path))
    toolset = toolsets.load(cli.tools, config_path)
    if cli.http:
        _serve_http(cli, toolset, config_path)
        return
    # Imported late: the SDK takes over a second, which --help and a mistake should not.
    from bifrost.server import app, stdio

    stdio.serve(app.build(toolset, config_path))


def _serve_http(cli: script.Script, toolset: Toolset, config_path: str | None) -> None:
    access = Access.find(config_path)
    with loopback.listen(parse_port(cli.port, "--port") if cli.port else access.port()) as door:
        token = None if cli.no_auth else access.token()
        from bifrost.server import app, http

        served = http.build(app.build(toolset, config_path), token)
        url = f"http://{loopback.ADDRESS}:{door.getsockname()[1]}{http.PATH}"
        who = (
            f"The token is in {token.place}."
            if token
            else "No token is asked for: every user and program on this machine can run tasks."
        )
        print_unredacted(f"Serving {url}\n{who}\n")
        loopback.serve(served, door)


if __name__ == "__main__":
    sys.exit(main())
