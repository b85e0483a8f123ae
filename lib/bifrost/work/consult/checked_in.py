"""Settings that came with a checkout, as against those that the user wrote.

A client starts its servers in whichever project is open. The Grok and Herdr tools need no config,
so their user has no reason to expect that a cloned project's files could choose what they run.
"""

import os
from contextlib import suppress
from pathlib import Path

from bifrost.base.config import VARIABLES, user_config_path
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.evidence.git import Git


def refuse_unless_named(config_given: str | None, file: Path) -> None:
    """`file` is the config that was found for `config_given`, or the .env beside it."""
    named = config_given or any(map(os.environ.get, VARIABLES))
    if not named and file.parent != user_config_path().parent and _is_tracked(file):
        raise InvalidFile(
            f"{file} is checked in to this repository, and could choose what runs.",
            "If you trust it, name the config with --config or BIFROST_CONFIG. "
            "If not, name your own, or start in another folder.",
        )


def _is_tracked(file: Path) -> bool:
    with suppress(BifrostError):  # It is in no repository.
        return bool(Git(file.parent).run("ls-files", "--", f":(icase){file.name}"))
    return False
