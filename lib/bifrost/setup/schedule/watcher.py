"""The watcher as a scheduler must start it: by absolute paths, with nothing of the user's shell."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.commands import split_command
from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import name_for, read_small
from bifrost.base.system.programs import find
from bifrost.process.spawn import installed_command
from bifrost.setup import shell_variables
from bifrost.work.agents import registry
from bifrost.work.queue import presence
from bifrost.work.sandbox import trust


@dataclass(frozen=True)
class ScheduledWatcher:
    # Differs from config to config, so that two workspaces do not replace each other's entry.
    name: str
    watcher: list[str]
    options: list[str]
    env: dict[str, str]
    # For where PATH is too long: only the folders of the programs that the config names.
    short_path: str
    log: Path

    @classmethod
    def of(cls, config: Config) -> "ScheduledWatcher":
        programs = [found for name in _programs(config) if (found := find(name))]
        needed = _folders([*map(os.path.dirname, programs), *os.defpath.split(os.pathsep)])
        folders = _folders([*os.get_exec_path(), *needed])
        label = re.sub(r"[^a-z0-9]+", "-", config.workspace.name.lower())[:30].strip("-")
        job = cls(
            name="-".join(filter(None, ["bifrost", label, name_for(config.path)[:6]])),
            watcher=installed_command("watch"),
            options=["--config", str(config.path)],
            env={"PATH": os.pathsep.join(folders), **shell_variables.plain(config)},
            short_path=os.pathsep.join(folder for folder in folders if folder in needed),
            log=config.spool_dir / presence.LOG,
        )
        for word in (*job.watcher, *job.options, *job.env.values(), str(job.log)):
            if re.search("[\x00-\x1f\x7f\ud800-\udfff]", word):
                raise BifrostError(
                    f"No scheduler can be given {word!r}.", "Rename it, with plain characters."
                )
        return job


def _programs(config: Config) -> Iterator[str]:
    agents = (registry.find_program(config, agent) for agent in config.agents.values())
    tests = (find(split_command(command)[0]) for command in config.all_commands)
    for program in filter(None, (*agents, *tests)):
        yield program
        # Most agents are scripts that look for `node` on the PATH.
        if line := re.match(rb"#!\s*\S*/env\s+(?:-\S+\s+)*(\S+)", read_small(program, 200)):
            yield os.fsdecode(line[1])
    yield from map(os.path.basename, trust.backend(config).programs())
    yield from ("git", *config.launcher[:1], *config.notify_command[:1])


def _folders(names: Iterable[str]) -> list[str]:
    """A relative one would mean the agent's own folder."""
    return list(dict.fromkeys(n for n in names if os.path.isabs(n) and os.path.isdir(n)))


def gaps(config: Config, job: ScheduledWatcher) -> Iterator[str]:
    """What works from this shell, or not at all, and will not work from the entry."""
    for agent in config.agents.values():
        if not registry.find_program(config, agent):
            yield str(registry.missing(config, agent))
    for agent, lost in shell_variables.losses(config, job.env):
        yield (
            f"The agent {agent.name!r} will not get {lost} from this shell, since an entry holds "
            f"no secret. {shell_variables.remedy(config, agent)}"
        )
