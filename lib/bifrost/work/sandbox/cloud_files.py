"""Cloud credentials on disk: shown to the agent that uses that provider, hidden from the rest."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from bifrost.base.config import Agent, Config
from bifrost.base.repo_settings import RepoSettings
from bifrost.process.sandbox.policy import Rule
from bifrost.work.agents import clouds, registry
from bifrost.work.agents.profile import State
from bifrost.work.sandbox import programs


def rules(config: Config, agent: Agent, settings: RepoSettings) -> dict[Path, Rule]:
    given = registry.given_to(config, agent)
    env = {**os.environ, **given}
    paths = [path for cloud in registry.clouds_of(config, agent) for path in cloud.credentials(env)]
    paths += [path for cloud in clouds.ALL for path in cloud.named_files(given)]
    # In a repo, a link could be an agent's, aimed at what it wants to see.
    sound = (p for p in paths if not p.is_relative_to(config.workspace) or p.resolve() == p)
    writable = {Path(os.path.expanduser(name)) for name in settings.sandbox_write}
    found: dict[Path, Rule] = {}
    for path in filter(os.path.exists, sound):
        links, real = programs.trail(path)
        found |= links | {real: Rule(real, path in writable)}
    return found


def states(config: Config, agent: Agent) -> list[State]:
    folders = (item for c in registry.clouds_of(config, agent) for item in c.rewritten.items())
    wanted = (State(name, fresh=fresh) for name, fresh in folders)
    return [state for state in wanted if state.place({**os.environ, **agent.env}).is_dir()]


def to_hide(config: Config, repo: Path) -> Iterator[Path]:
    """The files that variables name. They may lie in the workspace."""
    for_all = config.for_repo(repo).sandbox_env
    withheld = {
        name: value
        for name, value in os.environ.items()
        if not any(fnmatchcase(name, pattern) for pattern in for_all)
    }
    for cloud in clouds.ALL:
        yield from cloud.named_files(withheld)
    for agent in config.agents.values():
        given = {**config.readable_variables, **agent.env}
        for cloud in (
            *clouds.ALL,
            *registry.needs_of(agent).clouds(agent, {**os.environ, **given}),
        ):
            yield from cloud.named_files(given)
