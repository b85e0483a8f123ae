"""The configured agents, and whether each could start."""

from typing import NotRequired, TypedDict

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.work.agents import registry
from bifrost.work.queue import pauses, presence


class ShownAgent(TypedDict):
    name: str
    configured: bool
    available: bool
    command: str
    reason: str | None
    checked_at: str
    paused: NotRequired[str]
    paused_until: NotRequired[str | None]


class AgentList(TypedDict):
    agents: list[ShownAgent]
    total: int


def agents(config: Config) -> AgentList:
    found, paused = [], pauses.current(config)
    for agent in config.agents.values():
        available = presence.can_start(config, agent)
        shown: ShownAgent = {
            "name": agent.name,
            "configured": True,
            "available": available,
            "command": registry.display_name(agent),
            "reason": None if available else str(registry.missing(config, agent)),
            "checked_at": clock.now(),
        }
        if pause := paused.get(agent.name):
            shown["paused"], shown["paused_until"] = pause["reason"], pause["until"]
        found.append(shown)
    return {"agents": found, "total": len(found)}
