"""What a confined program may read, write and reach. It gets nothing that is not named here."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# On the program's own loopback.
PROXY_PORT = 28128
PROXY = f"http://127.0.0.1:{PROXY_PORT}"


@dataclass(frozen=True)
class Rule:
    """What a path shows, and all below it that has no rule. With no source, it is empty."""

    source: Path | None = None
    writable: bool = False
    # Folders that show through `source`, the lowest first. Writes change only `source`.
    beneath: tuple[Path, ...] = ()
    # For an empty one: that it is a file, or the link that it is.
    is_file: bool = False
    link: str | None = None


# By real paths: none has a link among its folders.
Rules = Mapping[Path, Rule]
HIDDEN, HIDDEN_FILE, THROWAWAY = Rule(), Rule(is_file=True), Rule(writable=True)


@dataclass(frozen=True)
class Network:
    # What the proxy allows, as `hosts.Allowlist` reads it. None for no proxy.
    hosts: Sequence[str] | None
    # Of this machine's loopback.
    ports: Sequence[int] = ()
    # The user's own proxy, as "http", "https" and "no".
    upstream: Mapping[str, str] = field(default_factory=dict)
    # Whether it may run servers. Where loopback is shared, it then reaches all of this machine's.
    listens: bool = True


@dataclass(frozen=True)
class Policy:
    rules: Rules
    # Where the work is done. Nothing in it that has a rule can be moved.
    folder: Path
    # For the backend's own files. The folder above it holds the task's private folders.
    scratch: Path
    network: Network | None = None
    # Whether root stays root. Some servers refuse it.
    as_root: bool = True


def hiding(path: Path) -> Rule:
    return HIDDEN if path.is_dir() else HIDDEN_FILE


def nearest(path: Path, rules: Rules) -> tuple[Path, Rule]:
    """The rule that holds for a path, and its place."""
    places = (place for place in (path, *path.parents) if place in rules)
    return next(((place, rules[place]) for place in places), (Path(path.anchor), HIDDEN))


def is_shown(path: Path, rules: Rules) -> bool:
    """Whether the program would see what is really there."""
    place, rule = nearest(path, rules)
    return rule.source == place


def origins(path: Path, rules: Rules) -> list[Path]:
    """Where a file at this path would really lie."""
    place, rule = nearest(path, rules)
    layers = (rule.source, *rule.beneath) if rule.source else ()
    return [layer / path.relative_to(place) for layer in layers]


def exists(path: Path, rules: Rules) -> bool:
    return any(map(os.path.lexists, origins(path, rules)))
