"""Redacting what leaves the spool.

Each medium has one exit, and the layer check lets nothing else import this module.
"""

import os
import re
from contextlib import suppress
from dataclasses import is_dataclass
from typing import TypeVar, cast

from bifrost.base.config import Config
from bifrost.base.errors import InvalidFile
from bifrost.base.token_file import generated_tokens
from bifrost.guard.redact import Redacted, Redactor

_SECRET_NAME = re.compile(
    r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)|_(?:PAT|PASS|AUTH|DSN)$", re.I
)
# As against a model's name, a mode or an address, which agents are also handed.
_GENERATED = re.compile(r"(?=[A-Za-z]*\d+[A-Za-z]+\d)[A-Za-z\d]{12}")
_NOT_A_SECRET = re.compile(r"[/~].*|true|false|disabled|enabled|default", re.I)
# Such as postgres. Hiding it everywhere would spoil code and paths, and so tell what it is.
_ORDINARY_WORD = re.compile(r"(?!.*[^aeiouy]{5})[A-Za-z][a-z]{0,11}")
Value = TypeVar("Value")
# As against a key that is data, such as the name of a file or a test.
_FIELD = re.compile(r"[a-z]{1,15}(?:_[a-z]{1,15})*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def redactor_for(config: Config | None) -> Redactor:
    """A redactor that also knows each secret that Bifrost holds or hands to a child."""
    values = [*os.environ.items(), *(("TOKEN", token) for token in generated_tokens(config))]
    handed: set[str] = set()
    if config:
        with suppress(InvalidFile, OSError):
            values += config.readable_variables.items()
        for agent in config.agents.values():
            values += agent.env.items()
            handed.update(agent.pass_env, agent.env)
    own_token = config and config.owner_token_variable
    return Redactor(
        value
        for name, value in values
        if name == own_token or _is_secret(name, value, handed=name in handed)
    )


def _is_secret(name: str, value: str, *, handed: bool) -> bool:
    suspect = _SECRET_NAME.search(name) or (handed and _GENERATED.search(value[:500]))
    return bool(suspect) and not (_NOT_A_SECRET.fullmatch(value) or _ORDINARY_WORD.fullmatch(value))


def redacted(value: Value, redactor: Redactor, categories: set[str] | None = None) -> Value:
    """Text or a record with no secrets, and no text that UTF-8 cannot carry."""
    return cast(Value, _redacted(value, redactor, categories))


def _redacted(value: object, redactor: Redactor, categories: set[str] | None) -> object:
    if isinstance(value, Redacted):
        return value
    if isinstance(value, str):
        text, found = redactor.redact(value)
        if categories is not None:
            categories.update(found)
        return _SURROGATE.sub("\ufffd", text)
    if isinstance(value, dict):
        record: dict[str, object] = {}
        for key, item in value.items():
            name = key if _FIELD.fullmatch(key) else redacted(key, redactor, categories)
            # Two names can differ only in what is hidden.
            name = f"{name} ({len(record) + 1})" if name in record else name
            record[name] = _redacted(item, redactor, categories)
        return record
    if isinstance(value, list | tuple):
        return [_redacted(item, redactor, categories) for item in value]
    return _RedactedView(value, redactor) if is_dataclass(value) else value


class _RedactedView:
    """A dataclass whose attributes are redacted as they are read, so that none is loaded early."""

    def __init__(self, source: object, redactor: Redactor) -> None:
        self.__source, self.__redactor = source, redactor

    def __getattr__(self, name: str) -> object:
        if callable(value := getattr(self.__source, name)):
            raise TypeError(f"{name} is a method, whose result would not be redacted.")
        setattr(self, name, value := redacted(value, self.__redactor))
        return value
