"""What an agent gets beyond a task's other programs: its program, its state and its provider."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bifrost.base.config import Agent
from bifrost.base.errors import BifrostError
from bifrost.base.files import remove_tree
from bifrost.process.command import Command
from bifrost.process.sandbox.policy import HIDDEN, Rule, Rules
from bifrost.work.agents import reach, registry
from bifrost.work.sandbox import cloud_files, copying, environment, home, programs
from bifrost.work.sandbox.programs import Shown
from bifrost.work.sandbox.sign_in import SignIns
from bifrost.work.sandbox.sign_in.shared_file import SharedFile
from bifrost.work.sandbox.site import Site
from bifrost.work.sandbox.state import StateCopy


def command(
    site: Site,
    agent: Agent,
    plain: Command,
    sign_ins: SignIns,
    *,
    read_only: bool = False,
    offline: bool = False,
    resumes: bool = False,
) -> Command:
    served = not (read_only or offline)
    if not site.sandboxed:
        remove_tree(site.services_data)
        return site.command(plain, served=served)
    config, env = site.config, plain.env
    states = [*registry.needs_of(agent).state, *cloud_files.states(config, agent)]
    state = StateCopy(states, env, site.scratch, mounts=site.mounts)
    rules = cloud_files.rules(config, agent, site.settings) | state.rules(sign_ins)
    rules |= _state_in_config(site, agent, sign_ins)
    rules |= state.without_history() if site.has_held_back_tests or site.sealed else {}
    if site.copy and site.sealed and not site.mounts:
        rules[site.folder] = HIDDEN  # A checker must not see the work that it is to test.
    wanted = reach.of(config, agent, env)
    network = None if offline else site.network(env, wanted.hosts, wanted.proxy)
    plain = replace(plain, env={**env, **state.variables(resumes=resumes)}, network=network)
    shown = _shown(site, agent, wanted.words)
    return site.command(plain, rules, shown, read_only=read_only, served=served)


def _shown(site: Site, agent: Agent, words: list[str]) -> Rules:
    """Never from its command line: that holds the plan, and so whatever path a client writes."""
    config, shown = site.config, Shown(site.config)
    for folder in filter(None, agent.env.get("PATH", "").split(os.pathsep)):
        shown.programs_in(Path(folder))
    own = environment.matching(os.environ, registry.needs_of(agent).variables)
    values = (own | registry.given_to(config, agent)).values()
    for path in programs.named_files(
        [registry.find_program(config, agent) or "", *agent.args, *values]
    ):
        shown.program(path)
        # A reader is not shown the workspace, where its own program may lie.
        if path.resolve() == path and path not in config.own_files:
            shown.rules[path] = Rule(path)
    for path in filter(programs.is_program, programs.named_files(words)):
        shown.program(path)
    return shown.without_secrets(site.machine.rules)


def copy_state(site: Site, agent: Agent) -> None:
    """For a checker, before the task's agent starts. Their conversations may lie anywhere there."""
    for path, folder in _state_paths(site, agent):
        real = path.resolve()
        with suppress(BifrostError):  # Its run will be refused.
            home.refuse_whole(real, "")
            names = copying.with_contents(real.parent, real.name)
            copying.copy(real.parent, folder, names, links=(real, real))


def _state_paths(site: Site, agent: Agent) -> Iterator[tuple[Path, Path]]:
    """Each, with the folder for its copy."""
    for number, name in enumerate(agent.state_paths):
        path = site.config.path.parent / os.path.expanduser(name)
        yield path, site.scratch / "state-paths" / str(number)


def _state_in_config(site: Site, agent: Agent, sign_ins: SignIns) -> dict[Path, Rule]:
    rules: dict[Path, Rule] = {}
    for path, folder in _state_paths(site, agent):
        if not path.exists():
            path.mkdir(mode=0o700, parents=True)
        links, real = programs.trail(path)
        home.refuse_whole(real, f"A path in agents.{agent.name}.statePaths")
        source = _signed_in(real, folder / real.name, sign_ins) if site.sealed else real
        rules |= links | {real: Rule(source, writable=True)}
    return rules


def _signed_in(real: Path, copy: Path, sign_ins: SignIns) -> Path:
    """The copy, with today's tokens. A refresh in it must reach the user too."""
    if not copy.exists():
        copy.mkdir(parents=True)
    for file in real.glob("*.json"):
        if not file.is_symlink() and SharedFile(str(file), str(file)).versions():
            with suppress(OSError):
                (copy / file.name).unlink()
            copying.copy(real, copy, [file.name])
            sign_ins.add_file(file, copy / file.name)
    return copy
