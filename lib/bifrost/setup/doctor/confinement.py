"""Whether the sandbox works here, shown by trying to get out of it."""

import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.text import listed
from bifrost.process import sandbox as backend
from bifrost.process.command import Command
from bifrost.setup.doctor import trials
from bifrost.setup.doctor.check import Check, fail, ok, warn
from bifrost.work.agents import reach
from bifrost.work.sandbox import home
from bifrost.work.sandbox.site import is_sandboxed

_TRY = """
import socket, sys
planted, port = sys.argv[1:]
for name, attempt in {
    "read": lambda: open(planted).read(),
    "write": lambda: open(planted + "-new", "w").close(),
    "reach": lambda: socket.create_connection(("127.0.0.1", port)),
}.items():
    try:
        attempt()
        print(name, end=" ")
    except OSError:
        pass
print("tried")
"""


def sandbox(config: Config) -> Iterator[Check]:
    obstacle, name = backend.obstacle(), config.path.name
    if config.sandbox == "off":
        fix = f'Take "sandbox": "off" out of {name}. {obstacle or ""}'.strip()
        yield warn("sandbox", "The sandbox is off. Agents and tests run with all your rights.", fix)
    elif obstacle:
        fix = f'{obstacle} Or set "sandbox": "off" in {name}, to give tasks all your rights.'
        yield fail("sandbox", "The sandbox does not work here, so no task runs.", fix)
    elif refusal := _too_wide(config):
        yield fail("sandbox", refusal.message, refusal.remedy or "")
    else:
        yield _escapes(config)
        with tempfile.TemporaryDirectory(dir=_nearest_folder(config.spool_dir)) as scratch:
            (lower := Path(scratch, "lower")).mkdir()
            if not backend.can_layer(lower.resolve(), Path(scratch).resolve()):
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


def _nearest_folder(path: Path) -> Path:
    return next(filter(Path.is_dir, (path, *path.parents)))


def _escapes(config: Config) -> Check:
    place = Path.home() if os.access(Path.home(), os.W_OK) else None
    with (
        tempfile.TemporaryDirectory(prefix=".bifrost-doctor-", dir=place) as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
        trials.site(config) as site,
    ):
        (planted := Path(folder, "planted")).write_text("private")
        argv = [sys.executable, "-I", "-c", _TRY, str(planted), str(listener.getsockname()[1])]
        env = site.environment()
        plain = Command(argv, site.folder, env, *trials.logs(site), network=site.network(env))
        code, said = trials.run(site.command(plain))
        wrote = planted.with_name("planted-new").exists()
    if code != 0 or not said.endswith("tried"):
        return fail(
            "sandbox", f"No program starts in the sandbox: {said}", trials.allow_more(config)
        )
    got_out = {
        "read a file in your home": "read" in said,
        "write outside": wrote,
        "reach a port of this machine": "reach" in said,
    }
    if escapes := [what for what, did in got_out.items() if did]:
        fix = (
            f"Check sandboxAllow in {config.path.name}, and that {backend.PROGRAM} is the real one."
        )
        return warn("sandbox", f"A program in the sandbox could {listed(escapes)}.", fix)
    return ok("sandbox", f"{backend.NAME}; a program in it could not {', or '.join(got_out)}")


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
