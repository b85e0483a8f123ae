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


@dataclass(frozen=True)
class Settings:
    # None in local mode, even if a host is set.
    remote: Remote | None
    ssh_configured: bool
    herdr_bin: str
    timeout_seconds: float
    connect_timeout_seconds: int
    max_lines: int
    max_output_chars: int
    log_level: str
    server_choice: dict[str, str]

    @property
    def mode(self) -> str:
        return "ssh" if self.remote else "local"


def names_a_place(config: Config | str | None) -> bool:
    return not Variables(_from_file(config)).keys().isdisjoint(_PLACES)


def load(config: Config | str | None) -> Settings:
    in_the_file = _from_file(config)
    given = Variables(in_the_file, PREFIX)
    host, user = (given.matching(name, *_SSH_NAME) for name in ("SSH_HOST", "SSH_USER"))
    port = given.whole("SSH_PORT", most=65535)
    over_ssh = given.choice("MODE", ("local", "ssh"), "ssh" if host else "local").lower() == "ssh"
    if over_ssh and not host:
        raise given.invalid("MODE", "is ssh, and no host is set", f"Set {PREFIX}SSH_HOST.")
    remote = Remote(host, user, port, given.get("SSH_IDENTITY_FILE")) if host else None
    to_connect = float(given.matching("CONNECT_TIMEOUT_SECONDS", *_SECONDS) or 10)
    seconds = given.matching("TIMEOUT_SECONDS", *_SECONDS)
    return Settings(
        remote=remote if over_ssh else None,
        ssh_configured=remote is not None,
        herdr_bin=given.matching("HERDR_BIN", *_PROGRAM) or PROGRAM,
        timeout_seconds=float(seconds) if seconds else 30,
        # ssh takes whole seconds only.
        connect_timeout_seconds=math.ceil(to_connect),
        max_lines=given.whole("MAX_LINES") or 200,
        max_output_chars=given.whole("MAX_OUTPUT_CHARS") or 100_000,
        log_level=given.choice("LOG_LEVEL", _LOG_LEVELS, "INFO").upper(),
        server_choice={n: v for n, v in Variables(in_the_file).items() if n in _SERVER_CHOICE},
    )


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
