"""Reading a stranger's files, which may be huge, broken or of any shape."""

from pathlib import Path

import yaml

from bifrost.base.files import read_small

_LARGEST = 100_000


def text_in(path: Path) -> str:
    return read_small(path, _LARGEST).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def yaml_in(path: Path) -> dict[str, object]:
    """Every scalar is text, so `on` is no switch and 3.10 is not 3.1."""
    try:
        is_small = path.stat().st_size < _LARGEST
        return table(yaml.load(text_in(path), yaml.BaseLoader)) if is_small else {}
    except (OSError, ValueError, OverflowError, RecursionError, yaml.YAMLError):
        return {}


def table(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts(value: object) -> list[str]:
    """One text, a list of them, or a table's keys."""
    items = value if isinstance(value, list | dict) else [value]
    return [item for item in items if isinstance(item, str)]


def variables(value: object) -> dict[str, str]:
    """From a table, or from a list of NAME=value."""
    pairs = table(value) or {t.partition("=")[0]: t.partition("=")[2] for t in texts(value)}
    return {name: each for name, each in pairs.items() if isinstance(each, str)}
