"""Whether the sandbox works here, shown by trying to get out of it."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.text import listed
from bifrost.process import sandbox as backend
from bifrost.setup.doctor import trials
from bifrost.setup.doctor.check import Check, fail, ok, warn
from bifrost.work.agents import reach
from bifrost.work.sandbox import home, trust
from bifrost.work.sandbox.site import is_sandboxed


def sandbox(config: Config) -> Iterator[Check]:
    obstacle, name = trust.obstacle(config, afresh=True), config.path.name
    if config.sandbox == "off":
        fix = f'Take "sandbox": "off" out of {name}. {obstacle or ""}'.strip()
        yield warn("sandbox", "The sandbox is off. Agents and tests run with all your rights.", fix)
    elif obstacle:
        fix = f'{obstacle} Or set "sandbox": "off" in {name}, to give tasks all your rights.'
        yield fail("sandbox", "The sandbox does not work here, so no task runs.", fix)
    elif refusal := _too_wide(config):
        yield fail("sandbox", refusal.message, refusal.remedy or "")
    else:
        chosen = trust.backend(config)
        yield ok(
            "sandbox", f"{chosen.NAME}; a program in it could not {', or '.join(trust.ESCAPES)}"
        )
        if chosen.MOUNTS and not _has_overlays(config.spool_dir):
            yield warn(
                "overlays",
                "The sandbox cannot make overlays, so dependencies are copied for each task, "
                "and large caches start cold.",
                "They need Linux 5.11, a spool on a local disk, and under AppArmor, "
                "bubblewrap 0.11.",
            )


def _too_wide(config: Config) -> BifrostError | None:
    try:
        for repo in (config.any_repo, *config.repos.values()):
            for name in map(os.path.expanduser, (*repo.sandbox_read, *repo.sandbox_write)):
                if os.path.isabs(name):
                    home.refuse_whole(Path(name).resolve(), "A path in sandboxAllow")
    except BifrostError as refusal:
        return refusal
    return None


def _has_overlays(spool: Path) -> bool:
    nearest = next(filter(Path.is_dir, (spool, *spool.parents)))
    with tempfile.TemporaryDirectory(dir=nearest) as scratch:
        (lower := Path(scratch, "lower")).mkdir()
        return backend.can_layer(lower.resolve(), Path(scratch).resolve())


def providers(config: Config) -> Iterator[Check]:
    agents = [agent for agent in config.agents.values() if agent.profile != "patch"]
    repos = (config.any_repo, *config.repos.values())
    named = [str(each) for repo in repos for each in (*repo.sandbox_hosts, *repo.sandbox_ports)]
    for agent in agents if is_sandboxed(config) else ():
        name = f"provider of {agent.name}"
        with trials.site(config) as site:
            hosts = reach.of(config, agent, site.environment(agent)).hosts
        if hosts:
            yield ok(name, f"allowed: {', '.join(hosts)}")
        elif named:
            yield ok(name, f"not known, but sandboxAllow has {listed([*dict.fromkeys(named)])}")
        else:
            fix = f"If it uses a model, add its host to sandboxAllow.hosts in {config.path.name}."
            yield warn(name, "It is not known, so the sandbox does not allow it.", fix)
