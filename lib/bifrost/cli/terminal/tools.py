"""`--json` is the reply of the tool that does the same job, so the two cannot drift apart."""

from bifrost.base.config import Config
from bifrost.server.tasks import TOOLS
from bifrost.server.tool import Call

_UNPAGED_BYTES = 1 << 40


class _WholeCall(Call):
    @property
    def limit(self) -> int:
        """A pipe has no context to fill."""
        return _UNPAGED_BYTES


def reply(config: Config, tool: str, **arguments: object) -> object:
    (found,) = (each for each in TOOLS if each.name == tool)
    given = {name: value for name, value in arguments.items() if value is not None}
    return found.handler(_WholeCall(str(config.path), given))
