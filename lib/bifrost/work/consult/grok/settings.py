"""The variables that gate and steer Grok jobs. Each may also be in the .env beside the config."""

import ipaddress
import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

from bifrost.base.config import Agent, Config
from bifrost.base.errors import BifrostError
from bifrost.base.variables import Variables
from bifrost.work.queue import submit

AGENT = "grok"
KEY = "XAI_API_KEY"
API_MODEL = "grok-4.5"
SIGN_IN = "Run `grok login`, or `grok login --device-auth` where there is no browser."
INSTALL = "Install it with `npm install -g @xai-official/grok`, and put it on the server's PATH."
_COMPANION = "GROK_BUILD_COMPANION_ACTIVE"
_API_HOST = "api.x.ai"
_BASE_URL = "GROK_BUILD_XAI_BASE_URL"
_TRUST = "GROK_BUILD_TRUST_CUSTOM_XAI_BASE_URL"
_FOR_THE_CLI = {_COMPANION: "1", "GROK_MEMORY": "0", "GROK_DISABLE_AUTOUPDATER": "1"}


def is_on(config: Config, name: str) -> bool:
    return config.variable(name) == "true"


def text(config: Config, name: str) -> str | None:
    return (config.variable(name) or "").strip() or None


def require_write(config: Config, always_approve: bool = False) -> None:
    gates = {"write mode": "GROK_BUILD_ALLOW_WRITE"}
    if always_approve:
        gates["always_approve"] = "GROK_BUILD_ALLOW_ALWAYS_APPROVE"
    for what, name in gates.items():
        if not is_on(config, name):
            raise BifrostError(
                f"{what} disabled.", f"Only the user can allow it: set {name}=true for the server."
            )


def refuse_nesting() -> None:
    submit.refuse_nesting()
    if os.environ.get(_COMPANION):
        raise BifrostError("A Grok job may start no other.", "Do the work yourself.")


def agent(config: Config) -> Agent:
    """The config's grok, if any, lends its program and variables. Its arguments could undo ours."""
    own = config.agents.get(AGENT)
    base = own if own and own.profile == "grok" else Agent(AGENT, "grok")
    env = {**base.env, **_FOR_THE_CLI}
    return replace(base, args=(), model=None, env=env, pass_env=(*base.pass_env, KEY))


def tuning(config: Config) -> list[str]:
    effort = text(config, "GROK_BUILD_DEFAULT_EFFORT")
    turns = Variables(config.variables).whole("GROK_BUILD_DEFAULT_MAX_TURNS", 1_000_000)
    return [
        *(["--reasoning-effort", effort] if effort else []),
        *(["--max-turns", str(turns)] if turns else []),
    ]


class Api(NamedTuple):
    url: str
    timeout_ms: int


def may_fall_back(config: Config, asked: bool) -> bool:
    """If the fallback is wanted, a mistake in its settings is an error."""
    is_wanted = asked or is_on(config, "GROK_BUILD_API_FALLBACK")
    return bool(is_wanted and text(config, KEY) and api(config))


def api(config: Config) -> Api:
    """Where the key would be sent. No message quotes the address, which may hold a password."""
    base = text(config, _BASE_URL) or f"https://{_API_HOST}/v1"
    try:
        parts = urlsplit(base)
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        raise BifrostError(f"{_BASE_URL} is not a URL.", "Correct it.") from None
    if not host or "@" in parts.netloc or set(base) & set("?#\\ \t\r\n"):
        raise BifrostError(
            f"{_BASE_URL} needs a host, and may have no credentials, query or fragment.",
            "Correct it.",
        )
    local = is_loopback(host)
    if parts.scheme not in (("https", "http") if local else ("https",)):
        raise BifrostError(f"{_BASE_URL} must use HTTPS, except on loopback.", "Correct it.")
    if not local and host != _API_HOST and not is_on(config, _TRUST):
        raise BifrostError(
            f"{_BASE_URL} names a host that is not xAI's, and {KEY} would be sent there.",
            f"If that is meant, set {_TRUST}=true.",
        )
    timeout_ms = Variables(config.variables).whole("GROK_BUILD_XAI_TIMEOUT_MS", 600_000) or 120_000
    return Api(f"{base.rstrip('/')}/responses", timeout_ms)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
