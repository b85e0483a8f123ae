"""Reading files that the code under test could have written."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from bifrost.base.files import read_small
from bifrost.base.text import without_colours

MAX_BYTES = 32 * 2**20
MAX_ENTRIES = 2000
MAX_LINE = 2000


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return read_small(path, limit).decode("utf-8-sig", "replace")


def read_log(path: Path) -> list[str]:
    """The lines of a log, without colours."""
    return [line[:MAX_LINE].rstrip() for line in without_colours(read_text(path)).split("\n")]


def parse_object(text: str) -> dict[str, Any]:
    """A JSON object, empty if the text is anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def entries(folder: Path) -> list[Path]:
    """A bounded listing of a folder, by name."""
    try:
        with os.scandir(folder) as listing:
            return sorted(Path(entry) for entry in islice(listing, MAX_ENTRIES))
    except (OSError, ValueError):
        return []


def within_budget(paths: list[Path], budget: int = 4 * MAX_BYTES) -> Iterator[bytes]:
    """Each file's bytes. Once the budget is spent, the rest read as empty."""
    for path in paths:
        content = read_small(path, min(budget, MAX_BYTES))
        budget -= len(content)
        yield content
