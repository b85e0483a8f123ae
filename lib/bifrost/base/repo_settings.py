"""The part of the config that can differ from repo to repo. `path` is the config's, for errors."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bifrost.base.commands import folder_of, split_command, tidied
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError, InvalidFile

_HOST = re.compile(
    r"(\w+://)?(?P<name>\*|(\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:.]+\])\.?(?P<port>:\d{1,5})?(/\D.*|/)?"
)


@dataclass(frozen=True)
class Service:
    """A server that each run gets. It is ready when its port answers."""

    name: str
    command: tuple[str, ...]
    port: int
    env: Mapping[str, str]


@dataclass(frozen=True)
class RepoSettings:
    # Allowed for this repo, and run when a task names no command.
    verify: tuple[str, ...] = ()
    known_failures: tuple[str, ...] = ()
    copy_paths: tuple[str, ...] = ()
    setup_commands: tuple[str, ...] = ()
    build_commands: tuple[str, ...] = ()
    services: tuple[Service, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    sandbox_read: tuple[str, ...] = ()
    sandbox_write: tuple[str, ...] = ()
    sandbox_env: tuple[str, ...] = ()
    sandbox_hosts: tuple[str, ...] = ()
    sandbox_ports: tuple[int, ...] = ()

    @property
    def commands(self) -> tuple[str, ...]:
        return (*self.setup_commands, *self.build_commands, *self.verify)


def read(entry: Json, otherwise: RepoSettings, key: str, path: Path) -> RepoSettings:
    verify, allow = entry.get("verify", ()), entry.get("sandboxAllow", {})
    copied = entry.get("copyPaths", otherwise.copy_paths)
    setup = entry.get("setupCommands", otherwise.setup_commands)
    return RepoSettings(
        verify=commands_in([verify] if isinstance(verify, str) else verify, f"{key}.verify", path),
        known_failures=tuple(map(tidied, entry.get("knownFailures", ()))),
        copy_paths=_inside_the_repo(copied, f"{key}.copyPaths", path),
        setup_commands=commands_in(setup, f"{key}.setupCommands", path),
        build_commands=commands_in(entry.get("buildCommands", ()), f"{key}.buildCommands", path),
        services=tuple(_services(entry.get("services", {}), f"{key}.services", path)),
        env=_texts(entry.get("env", {})),
        sandbox_read=(*otherwise.sandbox_read, *allow.get("read", ())),
        sandbox_write=(*otherwise.sandbox_write, *allow.get("write", ())),
        sandbox_env=(*otherwise.sandbox_env, *allow.get("env", ())),
        sandbox_hosts=(*otherwise.sandbox_hosts, *(_host(h, path) for h in allow.get("hosts", ()))),
        sandbox_ports=(*otherwise.sandbox_ports, *map(int, allow.get("ports", ()))),
    )


def _services(entries: Json, key: str, path: Path) -> Iterator[Service]:
    for name, entry in entries.items():
        command = argv_in(entry.get("command") or [name], f"{key}.{name}.command", path)
        yield Service(name, command, int(entry["port"]), _texts(entry.get("env", {})))


def _texts(variables: Mapping[str, object]) -> dict[str, str]:
    """People write a number or a switch without quotes."""
    return {name: v if isinstance(v, str) else json.dumps(v) for name, v in variables.items()}


def _host(given: str, path: Path) -> str:
    """People paste whole addresses, too."""
    with suppress(UnicodeError):
        if found := _HOST.fullmatch(given.strip().lower()):
            return found["name"].encode("idna").decode() + (found["port"] or "")
    raise InvalidFile(
        f"sandboxAllow.hosts in the config {path} holds {given!r}, which is not one host.",
        'Give each apart, as in "api.example.com", "*.example.com" or "10.0.0.5:8080".',
    )


def commands_in(given: Iterable[str], key: str, path: Path) -> tuple[str, ...]:
    commands = tuple(map(tidied, given))
    for command in commands:
        try:
            folder_of(command)
            split_command(command)
        except BifrostError as error:
            raise InvalidFile(
                f"{key} in the config {path}: {error.message}", error.remedy
            ) from None
    return commands


def argv_in(given: str | Iterable[str], key: str, path: Path) -> tuple[str, ...]:
    is_text = isinstance(given, str)
    return tuple(split_command(*commands_in([str(given)], key, path)) if is_text else given)


def _inside_the_repo(names: Iterable[str], key: str, path: Path) -> tuple[str, ...]:
    for name in map(Path, names):
        if name.is_absolute() or not name.parts or {"..", "~", ".git"} & set(name.parts):
            raise InvalidFile(
                f"{key} in the config {path} holds {str(name)!r}.",
                "Give paths inside the repo, such as node_modules or .env.",
            )
    return tuple(names)
