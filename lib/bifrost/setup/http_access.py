"""The port and the token of the HTTP server. Neither needs a config."""

import re
from contextlib import suppress
from dataclasses import dataclass

from bifrost.base import token_file
from bifrost.base.config import (
    DEFAULT_HTTP_PORT,
    TOKEN_VARIABLE,
    Config,
    find_config,
    load_config,
)
from bifrost.base.env_file import variables_beside
from bifrost.base.errors import BifrostError
from bifrost.base.text import clip
from bifrost.base.variables import Variables

PORT_VARIABLE = "SAFE_BIFROST_HTTP_PORT"
TOKEN_HEADER = "X-Safe-Bifrost-Token"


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
        if given := Variables(self.variables).get(PORT_VARIABLE):
            return parse_port(given, PORT_VARIABLE)
        return self.config.http_port if self.config else DEFAULT_HTTP_PORT

    def token(self) -> Token:
        """The owner's own, or else one that is generated once and kept."""
        name = self.config.owner_token_variable if self.config else TOKEN_VARIABLE
        if not (given := Variables(self.variables).get(name)):
            path = token_file.path_of(self.config)
            return Token(token_file.read_or_generate(path), f"the file {path}")
        if not re.fullmatch("[ -~]+", given):
            raise BifrostError(
                f"{name} holds characters that an HTTP header cannot carry.",
                "Keep to printable ASCII, or unset it to have a token generated.",
            )
        return Token(given, f"the variable {name}")


def parse_port(text: str, source: str) -> int:
    if re.fullmatch("[0-9]{1,5}", text) and int(text) <= 65535:
        return int(text)
    raise BifrostError(
        f"{source} is {clip(text, 40)!r}, which is not a port.",
        "Give a number up to 65535, or 0 for any free port.",
    )
