"""The server scenarios of @modelcontextprotocol/conformance. Five of them apply."""

import json
import re
import subprocess
from pathlib import Path

from server.wire import Http

APPLICABLE = {"server-initialize", "ping", "tools-list", "dns-rebinding-protection"}
# It calls a tool that does not exist here, and so tests how such a call fails.
APPLICABLE |= {"tools-call-error"}
NOT_APPLICABLE = re.compile(
    # Capabilities that the server does not declare.
    r"(resources|prompts|logging|completion|elicitation)-.*"
    # Tools that only the suite's own sample server has.
    r"|tools-call-.*|json-schema-2020-12"
    # Sessions and event streams, which a server may do without.
    r"|server-sse-.*"
)


def test_every_scenario_that_applies_passes(world, packages):
    def suite(*args):
        preload = Path(__file__).with_name("for_old_node.mjs")
        argv = ["node", "--import", preload, packages / "node_modules/.bin/conformance", *args]
        return subprocess.run(argv, cwd=world.root, capture_output=True, text=True, check=True)

    scenarios = set(re.findall(r"^  - (\S+)", suite("list", "--server").stdout, re.M))
    assert {name for name in scenarios if not NOT_APPLICABLE.fullmatch(name)} <= APPLICABLE
    # The suite cannot send a token.
    server = Http.start(world, "--no-auth")

    for name in APPLICABLE:
        suite("server", "--url", server.url, "--scenario", name, "-o", world.root / name)
        (results,) = (world.root / name).rglob("checks.json")
        assert {check["status"] for check in json.loads(results.read_text())} == {"SUCCESS"}, name
