"""The toolsets that `--tools` can name.

Each is a package of that name beside this file, with a function `toolset(config_path, names)`.
It is told what else is served, and may raise a BifrostError to keep the server from starting.
"""

import importlib

from bifrost.base.errors import BifrostError
from bifrost.base.text import clip
from bifrost.server.tool import Toolset

NAMES = ("tasks", "grok", "herdr")


def load(comma_list: str, config_path: str | None) -> Toolset:
    """The named toolsets as one. Those that are not named are never imported."""
    names = _chosen(comma_list)
    parts: list[Toolset] = [
        importlib.import_module(f"bifrost.server.{name}").toolset(config_path, names)
        for name in names
    ]
    return Toolset(
        tuple(tool for part in parts for tool in part.tools),
        "\n\n".join(part.instructions for part in parts),
    )


def _chosen(comma_list: str) -> list[str]:
    given = comma_list.lower().replace(",", " ").split()
    for name in given or [comma_list]:
        if name not in NAMES:
            raise BifrostError(
                f"There is no toolset {clip(name, 40)!r}.",
                f"Give --tools one or more of {', '.join(NAMES)}, with commas between.",
            )
    return [name for name in NAMES if name in given]
