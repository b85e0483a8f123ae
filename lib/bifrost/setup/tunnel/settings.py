"""What the tunnel needs to be told, and the variables that each of its programs gets."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv import set_key

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.system.programs import find
from bifrost.base.variables import Variables

PROGRAM = "tunnel-client"
PROGRAM_VARIABLE = "TUNNEL_CLIENT_EXE"
ID_VARIABLE = "SAFE_BIFROST_TUNNEL_ID"
KEY_VARIABLE = "CONTROL_PLANE_API_KEY"
# How tunnel-client learns the server's token without an argument that holds it.
TOKEN_VARIABLE = "BIFROST_TUNNEL_TOKEN"
LOCK = "tunnel"

_CLIENTS_OWN = ("CONTROL_PLANE_", "TUNNEL_CLIENT_", "HEALTH_", "LOG_", "MCP_", "CA_BUNDLE")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")


def variable(config: Config, name: str) -> str | None:
    return Variables(config.variables).get(name)


def find_program(config: Config) -> str | None:
    if given := variable(config, PROGRAM_VARIABLE):
        return checked_program(given)
    return find(PROGRAM)


def checked_program(given: str) -> str:
    # Windows' "Copy as path" adds quotes.
    if found := find(os.path.expanduser(given.strip("\"'"))):
        return found
    raise BifrostError(
        f"{given} is not a program that can be run.",
        f"Set {PROGRAM_VARIABLE} to the full path of {PROGRAM}.",
    )


def find_id(config: Config) -> str | None:
    given = variable(config, ID_VARIABLE) or variable(config, "CONTROL_PLANE_TUNNEL_ID")
    return given and checked_id(given)


def checked_id(given: str) -> str:
    if re.fullmatch("tunnel_[a-z0-9]{32}", given):
        return given
    # Not quoted, since it may be the key, pasted in the wrong place.
    raise BifrostError(
        "The tunnel id is not `tunnel_` and 32 lower-case letters or digits.",
        f"Copy it from the tunnel's page at OpenAI, and correct {ID_VARIABLE} if that is set.",
    )


def checked_key(given: str) -> str:
    if re.fullmatch("[!-~]{8,}", given):
        return given
    raise BifrostError(
        "The key is too short, or holds spaces or control characters.",
        "Paste the whole runtime key. In a Windows console, paste with a right click.",
    )


def remember(config: Config, answers: Mapping[str, str]) -> Path:
    """Add to the .env beside the config, and leave the rest of it as it is."""
    for name, value in answers.items():
        # Forward slashes work on Windows too, and need no escaping.
        set_key(config.env_file.resolve(), name, value.replace(os.sep, "/"))
    return config.env_file


def holders_of(key: str) -> list[str]:
    return [name for name, value in os.environ.items() if key in value]


def check_no_agent_is_given(config: Config, key: str) -> None:
    """Runners read the config and its .env themselves, so nothing in those can be withheld."""
    for agent in config.agents.values():
        given = {name: config.variables.get(name, "") for name in agent.pass_env} | dict(agent.env)
        if names := [name for name, value in given.items() if key in value]:
            raise BifrostError(
                f"The agent {agent.name!r} would get the tunnel's key, in {' and '.join(names)}.",
                f"Give it a key of its own, in {config.env_file} or {config.path.name}.",
            )


def bifrost_environment(config: Config, key: str) -> dict[str, str]:
    """For the server and the watcher, and so for every agent and test: the key under no name."""
    withheld = {KEY_VARIABLE, "OPENAI_ADMIN_KEY", *holders_of(key)}
    env = {name: value for name, value in os.environ.items() if name not in withheld}
    if folder := variable(config, "OPENCODE_BIN_DIR"):
        first = os.path.abspath(os.path.expanduser(folder))
        env["PATH"] = os.pathsep.join([first, env.get("PATH", os.defpath)])
    return _proxied(config, env)


def client_environment(config: Config, key: str, tunnel_id: str, token: str) -> dict[str, str]:
    from_file = {n: v for n, v in config.variables.items() if n.startswith(_CLIENTS_OWN)}
    # Its default health port is 8080, which is often taken.
    env = {"HEALTH_LISTEN_ADDR": "127.0.0.1:0", **from_file, **os.environ}
    env.pop("MCP_COMMAND", None)  # It takes one server, and refuses two.
    # This proxy would be used for our loopback address too.
    if proxy := env.pop("TUNNEL_CLIENT_HTTP_PROXY", None):
        env.setdefault("CONTROL_PLANE_HTTP_PROXY", proxy)
    given = {KEY_VARIABLE: key, "CONTROL_PLANE_TUNNEL_ID": tunnel_id, TOKEN_VARIABLE: token}
    return _proxied(config, env) | given


def _proxied(config: Config, env: dict[str, str]) -> dict[str, str]:
    """HTTPS_PROXY stands for any proxy variable that is not set, since programs read their own."""
    if not (proxy := variable(config, "HTTPS_PROXY")):
        return env
    defaults = dict.fromkeys(_PROXIES, proxy) | {"NO_PROXY": "127.0.0.1,localhost,::1"}
    for name, default in defaults.items():
        value = variable(config, name) or env.get(name.lower()) or default
        # Windows does not tell the two spellings apart.
        env |= dict.fromkeys([name] if os.name == "nt" else [name, name.lower()], value)
    return env
