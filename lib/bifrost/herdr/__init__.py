"""Watch the live agents of a Herdr server, here or over SSH, without touching them.

`config` is a loaded config, the path of one, or None to look in the usual places. None is needed.
"""

from bifrost.base.config import Config
from bifrost.base.errors import InvalidFile
from bifrost.base.system.programs import find
from bifrost.herdr import settings
from bifrost.herdr.client import Herdr
from bifrost.herdr.records import Pane

# Those that wait for a person come first.
_URGENCY = {"blocked": 0, "done": 1, "working": 2, "idle": 3}


def is_configured(config: Config | str | None = None) -> bool:
    """Whether there is a Herdr to ask: a variable says where, or it is on PATH. Nothing runs."""
    try:
        return settings.names_a_place(config) or find(settings.PROGRAM) is not None
    except (InvalidFile, OSError):
        return True  # The .env cannot be read, and asking will say so.


def panes(config: Config | str | None = None) -> list[Pane]:
    """The live agents, blocked ones first. A failure is a BifrostError that is safe to show."""
    agents = Herdr(config).agents()
    return sorted(agents, key=lambda pane: _URGENCY.get(pane["agent_status"] or "", len(_URGENCY)))
