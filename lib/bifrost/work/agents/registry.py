"""From an agent in the config to its profile and its program."""

import os
from unicodedata import normalize

from bifrost.base import shell_paths
from bifrost.base.config import Agent, Config
from bifrost.base.errors import Blocked
from bifrost.base.system import programs
from bifrost.base.text import clip
from bifrost.work.agents import acp, claude, codex, custom, gemini, grok, opencode, patcher
from bifrost.work.agents.clouds import Cloud
from bifrost.work.agents.profile import Profile

PROFILES = {
    **{cli.PROFILE.program: cli.PROFILE for cli in (codex, opencode, claude, gemini, grok)},
    "patch": patcher.PROFILE,
}


def configured(config: Config, name: str) -> Agent:
    for agent in config.agents.values():
        if normalize("NFC", agent.name) == normalize("NFC", name):
            return agent
    use = f"Use one of {sorted(config.agents)}, or ask" if config.agents else "Ask"
    raise Blocked(
        "agent_not_configured",
        f"The agent {clip(name, 80)!r} is not configured.",
        f"{use} the workspace's owner to add it to agents in {config.path.name}.",
    )


def profile_of(agent: Agent) -> Profile:
    if agent.profile == "acp":
        return acp.profile_of(agent)
    return PROFILES[agent.profile] if agent.profile else custom.PROFILE


def keeps_itself_read_only(agent: Agent) -> bool:
    """Whether it has a command line for that. Only the sandbox can hold any other."""
    return agent.profile not in (None, "acp", "patch")


def needs_of(agent: Agent) -> Profile:
    """For the sandbox and the output, a known program has its profile even as a custom command."""
    known = (p for p in PROFILES.values() if p.program == programs.name_of(agent.command or ""))
    return profile_of(agent) if agent.profile else next(known, custom.PROFILE)


def given_to(config: Config, agent: Agent) -> dict[str, str]:
    """The variables that the config gives an agent."""
    passed = {name: config.variable(name) for name in agent.pass_env}
    return {**{name: value for name, value in passed.items() if value is not None}, **agent.env}


def clouds_of(config: Config, agent: Agent) -> list[Cloud]:
    return list(needs_of(agent).clouds(agent, {**os.environ, **given_to(config, agent)}))


def variables_of(config: Config, agent: Agent) -> tuple[str, ...]:
    """The variables of ours that pass into an agent's sandbox. A name may hold `*`."""
    for_clouds = (name for cloud in clouds_of(config, agent) for name in cloud.variables)
    return (*needs_of(agent).variables, *for_clouds)


def command_of(agent: Agent) -> str:
    return agent.command or profile_of(agent).program


def find_program(config: Config, agent: Agent, search_path: str | None = None) -> str | None:
    """The agent's program, on `search_path` or our own PATH. A relative path is the config's."""
    command = os.path.expanduser(command_of(agent))
    if os.path.dirname(command):
        command = str(config.path.parent / command)
    search_path = agent.env.get("PATH", search_path)
    found = programs.find(command, search_path)
    if found is None and shell_paths.is_short_lived(command):
        found = programs.find(os.path.basename(command), search_path)
    return found and shell_paths.lasting_program(found)


def missing(config: Config, agent: Agent) -> Blocked:
    return Blocked(
        "agent_not_available",
        f"The program {command_of(agent)!r} of the agent {agent.name!r} was not found, "
        "or is not executable.",
        f"Install it, or give its full path as agents.{agent.name}.command in {config.path.name}.",
    )


def display_name(agent: Agent) -> str:
    return "patch" if agent.profile == "patch" else os.path.basename(command_of(agent))
