"""The files by which a version manager chooses a folder's programs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.files import read_small
from bifrost.guard.sensitive import SensitivePaths
from bifrost.work.sandbox.package_settings import Settings

_NAMES = (
    *(f".{language}-version" for language in ("python", "node", "go", "java", "ruby")),
    *(".nvmrc", ".sdkmanrc", ".tool-versions", "rust-toolchain", "rust-toolchain.toml"),
    *("mise.toml", ".mise.toml", "mise.*.toml", ".mise.*.toml"),
)
_TRUSTED = "MISE_TRUSTED_CONFIG_PATHS"


def is_pin(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _NAMES)


def found_in(folder: Path) -> Iterator[Path]:
    """No links: an earlier task may have left one, aimed at what it wants a copy of."""
    with suppress(OSError), os.scandir(folder) as entries:
        files = (entry for entry in entries if entry.is_file(follow_symlinks=False))
        yield from (Path(entry.path) for entry in files if is_pin(entry.name))


def bring(config: Config, original: Path, checkout: Path) -> None:
    """Put just above a checkout the nearest of those that lie above only its original."""
    rules = SensitivePaths(config.sensitive_paths)
    for folder in reversed(original.parents):
        for pin in () if checkout.is_relative_to(folder) else found_in(folder):
            inside = pin.is_relative_to(config.workspace)
            if not (inside and rules.rule_for(pin.relative_to(config.workspace).as_posix())):
                content = read_small(pin) if inside else os.fsencode(public(pin))
                (checkout.parent / pin.name).write_bytes(content)


def public(pin: Path) -> str:
    """mise's files set variables too, which may be secrets."""
    settings = Settings()
    if "mise" in pin.name:
        settings.add(pin)
    return settings.files.get(pin, os.fsdecode(read_small(pin)))


def trusting(env: Mapping[str, str], checkout: Path) -> dict[str, str]:
    """mise trusts a config by its path, so it would stop every program in a new checkout."""
    paths = filter(None, [env.get(_TRUSTED), str(checkout.parent)])
    return {**env, _TRUSTED: os.pathsep.join(paths)}
