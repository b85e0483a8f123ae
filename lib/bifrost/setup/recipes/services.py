"""The servers that a job or a compose file starts, as servers on the run's own localhost."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from bifrost.setup.recipes.reading import table, text, texts, variables, yaml_in

# By the image's name: the server, and its usual port.
_SERVERS = {"postgres": ("postgres", 5432), "redis": ("redis", 6379), "valkey": ("redis", 6379)}
_SETTINGS = ("POSTGRES_USER", "POSTGRES_PASSWORD", "POSTGRES_DB")
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


def in_compose_file(repo: Path) -> dict[str, object]:
    """Without those that are built from the project itself."""
    found = (table(yaml_in(repo / name).get("services")) for name in _COMPOSE_FILES)
    containers = next(filter(None, found), {})
    return {name: each for name, each in containers.items() if "build" not in table(each)}


def served(containers: Mapping[str, object]) -> Iterator[tuple[str, dict[str, object] | None]]:
    """By name. None for one whose program is not known."""
    for name, container in containers.items():
        own = table(container)
        image = text(own.get("image", container)).rpartition("/")[2].partition(":")[0]
        if image not in _SERVERS or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
            yield name, None
            continue
        server, port = _SERVERS[image]
        mapped = re.search(rf"\b(\d{{4,5}})\}}?:{port}\b", " ".join(texts(own.get("ports"))))
        service: dict[str, object] = {
            "port": int(mapped[1]) if mapped and 1023 < int(mapped[1]) < 65536 else port
        }
        given = variables(own.get("env") or own.get("environment"))
        env = {k: re.sub(r"\$\{\w+:?-(.*?)\}", r"\1", given[k]) for k in _SETTINGS if k in given}
        env = {key: value for key, value in env.items() if "$" not in value and value.isprintable()}
        service |= {"env": env} if env and server == "postgres" else {}
        yield name, service | ({"command": [server]} if name != server else {})


def on_localhost(variable: str, value: str, names: Iterable[str]) -> str:
    for name in names:
        value = re.sub(rf"(@|//){re.escape(name)}(?=[:/]|$)(?![^/]*@)", r"\1localhost", value)
        value = "localhost" if value == name and re.search("HOST|SERVER", variable) else value
    return value
