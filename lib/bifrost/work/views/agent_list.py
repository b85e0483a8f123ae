"""The configured agents, and whether each could start."""

from typing import TypedDict

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.work.agents import registry
from bifrost.work.queue import pauses, presence


class Paused(TypedDict, total=False):
    paused: str
    paused_until: str | None


class ShownAgent(Paused):
    name: str
    configured: bool
    available: bool
    command: str
    reason: str | None
    checked_at: str


class AgentList(TypedDict):
    agents: list[ShownAgent]
    total: int


def agents(config: Config) -> AgentList:
    found: list[ShownAgent] = []
    paused: dict[str, Paused] = {
        name: {"paused": pause["reason"], "paused_until": pause["until"]}
        for name, pause in pauses.current(config).items()
    }
    for agent in config.agents.values():
        available = presence.can_start(config, agent)
        found.append(
            {
                "name": agent.name,
                "configured": True,
                "available": available,
                "command": registry.display_name(agent),
                "reason": None if available else str(registry.missing(config, agent)),
                "checked_at": clock.now(),
                **paused.get(agent.name, {}),
            }
        )
    return {"agents": found, "total": len(found)}
