"""What the Herdr tools reply."""

from typing import TypedDict


class AgentState(TypedDict):
    pane_id: str
    agent: str | None
    agent_status: str | None
    cwd: str | None
    name: str | None


class Pane(AgentState):
    workspace_id: str | None
    tab_id: str | None


class PaneList(TypedDict):
    type: str
    agents: list[Pane]
    count: int


class PaneStatus(AgentState):
    type: object
    raw_keys: list[str]


class PaneText(TypedDict):
    pane_id: str
    source: str
    lines_requested: int | None
    truncated: bool
    text: str


class About(TypedDict):
    name: str
    version: str
    unofficial: bool
    read_only: bool
    ui: bool
    note: str
    error_signaling: str
    tools: list[str]
    config: dict[str, str | float]


def pane_list(panes: list[Pane]) -> PaneList:
    return {"type": "agent_list", "agents": panes, "count": len(panes)}
