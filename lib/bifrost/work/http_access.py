"""The port and the token of the HTTP server. Neither needs a config."""

import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from bifrost.base.config import (
    DEFAULT_HTTP_PORT,
    TOKEN_VARIABLE,
    Config,
    find_config,
    load_config,
    variables_beside,
)
from bifrost.base.errors import BifrostError
from bifrost.base.files import open_regular, write_text
from bifrost.base.text import clip

PORT_VARIABLE = "SAFE_BIFROST_HTTP_PORT"
TOKEN_HEADER = "X-Safe-Bifrost-Token"
# By its ending, the name is sensitive wherever it lies.
_TOKEN_FILE = "http-token.key"


@dataclass(frozen=True)
class Token:
    value: str
    # Where the owner finds it, as in "the token is in ...".
    place: str


@dataclass(frozen=True)
class Access:
    config: Config | None
    variables: dict[str, str]

    @classmethod
    def of(cls, config: Config) -> "Access":
        return cls(config, config.variables)

    @classmethod
    def find(cls, config_path: str | None) -> "Access":
        """A slip in the config keeps no server from starting, and the .env beside it counts."""
        with suppress(BifrostError):
            return cls.of(load_config(config_path))
        try:
            path = find_config(config_path)
        except BifrostError:
            return cls(None, {})
        return cls(None, variables_beside(path))

    def port(self) -> int:
        if given := self._variable(PORT_VARIABLE):
            return parse_port(given, PORT_VARIABLE)
        return self.config.http_port if self.config else DEFAULT_HTTP_PORT

    def token(self) -> Token:
        """The owner's own, or else one that is generated once and kept."""
        name = self.config.owner_token_variable if self.config else TOKEN_VARIABLE
        if not (given := self._variable(name)):
            path = _token_file(self.config)
            return Token(_read_or_generate(path), f"the file {path}")
        if not re.fullmatch("[ -~]+", given):
            raise BifrostError(
                f"{name} holds characters that an HTTP header cannot carry.",
                "Keep to printable ASCII, or unset it to have a token generated.",
            )
        return Token(given, f"the variable {name}")

    def _variable(self, name: str) -> str:
        return os.environ.get(name, "").strip() or self.variables.get(name, "").strip()


def parse_port(text: str, source: str) -> int:
    if re.fullmatch("[0-9]{1,5}", text) and int(text) <= 65535:
        return int(text)
    raise BifrostError(
        f"{source} is {clip(text, 40)!r}, which is not a port.",
        "Give a number up to 65535, or 0 for any free port.",
    )


def generated_tokens(config: Config | None) -> list[str]:
    """For the redactor. A server may have started before there was a config."""
    return [token for path in {_token_file(config), _token_file(None)} if (token := _read(path))]


def _token_file(config: Config | None) -> Path:
    """The sandbox hides both folders."""
    if config:
        return config.spool_dir / _TOKEN_FILE
    return platformdirs.user_state_path("bifrost", appauthor=False) / _TOKEN_FILE


def _read(path: Path) -> str | None:
    with suppress(OSError), open_regular(path) as file:
        text = file.read(1000).strip()
        return text.decode() if re.fullmatch(rb"[!-~]{16,}", text) else None
    return None


def _read_or_generate(path: Path) -> str:
    from filelock import FileLock

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Two servers that start together must agree.
    with FileLock(path.with_suffix(".lock"), preserve_lock_file=True):
        if token := _read(path):
            path.chmod(0o600)
            return token
        token = secrets.token_hex(24)
        write_text(path, token + "\n")
        return token
