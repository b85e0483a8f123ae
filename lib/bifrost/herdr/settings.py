"""The HERDR_BRIDGE_ variables, from the environment or from the .env beside a config."""

import math
from dataclasses import dataclass

from bifrost.base.config import Config, find_config
from bifrost.base.env_file import variables_beside
from bifrost.base.errors import BifrostError
from bifrost.base.variables import Variables
from bifrost.work.consult import checked_in

PREFIX = "HERDR_BRIDGE_"
PROGRAM = "herdr"

_LOG_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
# Herdr's own way to choose among its servers.
_SERVER_CHOICE = ("HERDR_SOCKET_PATH", "HERDR_SESSION")
_PLACES = (f"{PREFIX}MODE", f"{PREFIX}SSH_HOST", f"{PREFIX}HERDR_BIN", *_SERVER_CHOICE)
# A pattern, what is wrong with a value that does not fit it, and the remedy.
_PROGRAM = (r"(?s)[^-].*", "starts with '-', like an option", "Give a name alone.")
_SSH_NAME = (
    r"(?!-|.*@-)[^\s\x00-\x1f]+",
    "starts with '-', like an option, or is not one name",
    "Give a name alone, and put options in ~/.ssh/config.",
)
_SECONDS = (
    r"(?=.*[1-9])[0-9]{0,9}\.?[0-9]{1,9}",
    "is not a positive number of seconds",
    "Give one such as 10.",
)


@dataclass(frozen=True)
class Remote:
    host: str
    user: str | None
    port: int | None
    identity_file: str | None


class Settings:
    def __init__(self, config: Config | str | None) -> None:
        in_the_file = _from_file(config)
        given = Variables(in_the_file, PREFIX)
        host, user = (given.matching(name, *_SSH_NAME) for name in ("SSH_HOST", "SSH_USER"))
        port = given.whole("SSH_PORT", most=65535)
        self.mode = given.choice("MODE", ("local", "ssh"), "ssh" if host else "local").lower()
        if self.mode == "ssh" and not host:
            raise given.invalid("MODE", "is ssh, and no host is set", f"Set {PREFIX}SSH_HOST.")
        remote = Remote(host, user, port, given.get("SSH_IDENTITY_FILE")) if host else None
        self.remote, self.ssh_configured = remote if self.mode == "ssh" else None, bool(host)
        self.herdr_bin = given.matching("HERDR_BIN", *_PROGRAM) or PROGRAM
        seconds = given.matching("TIMEOUT_SECONDS", *_SECONDS)
        self.timeout_seconds = float(seconds) if seconds else 30
        # ssh takes whole seconds only.
        to_connect = given.matching("CONNECT_TIMEOUT_SECONDS", *_SECONDS)
        self.connect_timeout_seconds = math.ceil(float(to_connect or 10))
        self.max_lines = given.whole("MAX_LINES") or 200
        self.max_output_chars = given.whole("MAX_OUTPUT_CHARS") or 100_000
        self.log_level = given.choice("LOG_LEVEL", _LOG_LEVELS, "INFO").upper()
        everything = Variables(in_the_file).items()
        self.server_choice = {name: value for name, value in everything if name in _SERVER_CHOICE}


def names_a_place(config: Config | str | None) -> bool:
    return not Variables(_from_file(config)).keys().isdisjoint(_PLACES)


def _from_file(config: Config | str | None) -> dict[str, str]:
    # The config is not parsed: a slip in it must not turn a remote Herdr into the local one.
    try:
        path = config.path if isinstance(config, Config) else find_config(config)
    except BifrostError:
        return {}
    variables = variables_beside(path)
    if not isinstance(config, Config) and any(name.startswith("HERDR_") for name in variables):
        checked_in.refuse_unless_named(config, path.with_name(".env"))
    return variables
