"""Questions to the grok program that reach no model."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.config import Config, inherited
from bifrost.base.errors import BifrostError
from bifrost.base.text import clip
from bifrost.process.command import capture
from bifrost.work.agents import registry
from bifrost.work.consult.grok import settings

_SECONDS = 15
_CACHE_SECONDS = 60
_LISTED = re.compile(r"^[ \t]+[-*] +(\S+)", re.M)
_DEFAULT = re.compile(r"^Default model: *(\S+)", re.M)
_SIGNED_OUT = re.compile(r"not (?:authenticated|signed in|logged in)", re.I)


@dataclass(frozen=True)
class Models:
    auth_status: str
    listed: Sequence[str] = ()
    default: str | None = None

    @property
    def signed_in(self) -> bool:
        return self.auth_status == "authenticated"

    def require(self, model: str) -> None:
        if self.auth_status == "probe_failed":
            raise BifrostError(
                "`grok models` listed no model, so the name cannot be checked.",
                "Call grok_build_setup, or name no model.",
            )
        if model not in self.listed:
            raise BifrostError(
                f"The model {clip(model, 100)!r} is not available.",
                f"Use one of {list(self.listed)}; there are no aliases.",
            )


_known: dict[str, tuple[float, Models]] = {}


def program(config: Config) -> str | None:
    return registry.find_program(config, settings.agent(config))


def ask(config: Config, *words: str, cwd: Path | None = None) -> tuple[bool, str]:
    """Whether grok succeeded, and what it printed."""
    agent, env = settings.agent(config), inherited(config)
    env |= {name: value for name in agent.pass_env if (value := config.variable(name))}
    argv = [program(config) or settings.AGENT, *words]
    ended, *printed = capture(argv, {**env, **agent.env}, _SECONDS, cwd=cwd)
    return ended.code == 0, "\n".join(printed).strip()


def models(config: Config, *, afresh: bool = False) -> Models:
    if (found := program(config)) is None:
        return Models("cli_unavailable")
    if afresh or found not in _known or time.monotonic() > _known[found][0]:
        succeeded, text = ask(config, "models")
        listed, default = _LISTED.findall(text), _DEFAULT.search(text)
        # Signed out, it still exits with 0 and lists models.
        if _SIGNED_OUT.search(text):
            auth_status = "unauthenticated"
        elif succeeded and listed:
            auth_status = "authenticated"
        else:
            return Models("probe_failed")
        answer = Models(auth_status, listed, default[1] if default else None)
        _known[found] = (time.monotonic() + _CACHE_SECONDS, answer)
    return _known[found][1]
