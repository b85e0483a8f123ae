"""What each test did: `instrument` a command, run it, then `read_outcomes`."""

from bifrost.evidence.outcomes.instrumenting import instrument
from bifrost.evidence.outcomes.model import Outcomes, Status
from bifrost.evidence.outcomes.reading import read_outcomes

__all__ = ["Outcomes", "Status", "instrument", "read_outcomes"]
