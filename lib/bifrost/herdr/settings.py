"""The HERDR_BRIDGE_ variables, from the environment or from the .env beside a config."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from bifrost.base.config import Config, find_config, variables_beside
from bifrost.base.errors import BifrostError
from bifrost.work.consult import checked_in

PREFIX = "HERDR_BRIDGE_"
PROGRAM = "herdr"

_LOG_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
# Herdr's own way to choose among its servers.
_SERVER_CHOICE = ("HERDR_SOCKET_PATH", "HERDR_SESSION")
_PLACES = (f"{PREFIX}MODE", f"{PREFIX}SSH_HOST", f"{PREFIX}HERDR_BIN", *_SERVER_CHOICE)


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
    return not _variables(config).keys().isdisjoint(_PLACES)


def load(config: Config | str | None) -> Settings:
    variables = _variables(config)
    given = _Given(variables)
    host, user = given.ssh_name("SSH_HOST"), given.ssh_name("SSH_USER")
    port = given.whole("SSH_PORT", most=65535)
    over_ssh = given.choice("MODE", ("local", "ssh"), "ssh" if host else "local") == "ssh"
    if over_ssh and not host:
        raise _invalid("MODE", "is ssh, and no host is set", f"Set {PREFIX}SSH_HOST.")
    remote = Remote(host, user, port, given.text("SSH_IDENTITY_FILE")) if host else None
    return Settings(
        remote=remote if over_ssh else None,
        ssh_configured=remote is not None,
        herdr_bin=given.word("HERDR_BIN") or PROGRAM,
        timeout_seconds=given.seconds("TIMEOUT_SECONDS") or 30,
        # ssh takes whole seconds only.
        connect_timeout_seconds=math.ceil(given.seconds("CONNECT_TIMEOUT_SECONDS") or 10),
        max_lines=given.whole("MAX_LINES") or 200,
        max_output_chars=given.whole("MAX_OUTPUT_CHARS") or 100_000,
        log_level=given.choice("LOG_LEVEL", _LOG_LEVELS, "INFO"),
        server_choice={name: variables[name] for name in _SERVER_CHOICE if name in variables},
    )


def _variables(config: Config | str | None) -> dict[str, str]:
    """Blank means unset, and the environment wins."""
    pairs = (*_from_file(config).items(), *os.environ.items())
    return {name: value.strip() for name, value in pairs if value.strip()}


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


def _invalid(suffix: str, problem: str, remedy: str) -> BifrostError:
    """The value is never quoted, since it may be a host, a user or a key's path."""
    return BifrostError(f"{PREFIX}{suffix} {problem}.", remedy)


class _Given:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables

    def text(self, suffix: str) -> str | None:
        return self._variables.get(PREFIX + suffix)

    def word(self, suffix: str) -> str | None:
        value = self.text(suffix)
        if value and value.startswith("-"):
            raise _invalid(suffix, "starts with '-', like an option", "Give a name alone.")
        return value

    def ssh_name(self, suffix: str) -> str | None:
        value = self.word(suffix)
        if value and re.search(r"[\s\x00-\x1f]|@-", value):
            raise _invalid(
                suffix, "is not one name", "Give a name alone, and put options in ~/.ssh/config."
            )
        return value

    def choice(self, suffix: str, choices: tuple[str, ...], default: str) -> str:
        value = (self.text(suffix) or default).lower()
        for choice in choices:
            if choice.lower() == value:
                return choice
        raise _invalid(suffix, "is not known", f"Use one of {', '.join(choices)}.")

    def whole(self, suffix: str, most: int = 10**9) -> int | None:
        if (value := self.text(suffix)) is None:
            return None
        if not re.fullmatch("[0-9]{1,10}", value) or not 1 <= int(value) <= most:
            raise _invalid(suffix, f"is not a whole number from 1 to {most}", "Correct it.")
        return int(value)

    def seconds(self, suffix: str) -> float | None:
        if (value := self.text(suffix)) is None:
            return None
        if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", value) or not float(value):
            raise _invalid(suffix, "is not a positive number of seconds", "Give one such as 10.")
        return float(value)
