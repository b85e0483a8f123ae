"""Starting each agent in the real sandbox, with no network, and telling each repo's last trial."""

import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bifrost.base.config import Agent, Config
from bifrost.base.text import clip, tail_of
from bifrost.process import command
from bifrost.process.command import Command
from bifrost.setup.doctor.check import Check, ok, warn
from bifrost.work.agents import registry
from bifrost.work.queue import trials
from bifrost.work.sandbox import agent_access
from bifrost.work.sandbox.sign_in import SignIns
from bifrost.work.sandbox.site import Site, is_sandboxed

_PATIENCE_SECONDS = 20
# A shell tells a program that cannot start from one that fails, which the sandbox does not.
_THROUGH_A_SHELL = ("/bin/sh", "-c", 'exec "$@"', "sh")
_CANNOT_START = (126, 127)


def agent(config: Config, agent: Agent, program: str) -> str | None:
    """Why the agent does not start in the sandbox, if it does not."""
    if not is_sandboxed(config):
        return None
    with site(config) as place:
        argv = [*_THROUGH_A_SHELL, program, "--version"]
        plain = Command(argv, place.folder, place.environment(agent), *logs(place))
        inside = agent_access.command(place, agent, plain, SignIns(place.scratch), offline=True)
        code, last_words = run(inside)
    # What --version means to a program with no profile is not known.
    is_known = agent.profile != "acp" and registry.needs_of(agent).reader is not None
    return last_words if code in _CANNOT_START or (code and is_known) else None


def repos(config: Config) -> Iterator[Check]:
    for repo in config.repos:
        path = repo.relative_to(config.workspace).as_posix()
        name, again = f"repo {path}", f"Run `bifrost try {shlex.quote(path)}`"
        if not repo.is_dir():
            fix = f"Correct or remove its entry under repos in {config.path.name}."
            yield warn(name, f"{repo} is not a folder.", fix)
        elif (trial := trials.last(config, repo)) is None:
            yield warn(name, "Its recipe has not been tried.", f"{again}, or its first task will.")
        elif trial["finding"] == "sound":
            yield ok(name, f"tried on {trial['at'][:10]}: {trial['summary']}")
        else:
            held = " Its tasks wait." * (trial["finding"] == "blocked")
            fix = f"{again} once that is mended, or add --agent AGENT."
            yield warn(name, f"On {trial['at'][:10]}: {trial['summary']}{held}", fix)


def allow_more(config: Config) -> str:
    return f"Name the folder or variable that it needs under sandboxAllow in {config.path.name}."


@contextmanager
def site(config: Config) -> Iterator[Site]:
    """In an empty folder."""
    with tempfile.TemporaryDirectory(prefix="bifrost-doctor-") as temporary:
        scratch = Path(temporary).resolve()
        (folder := scratch / "empty-folder").mkdir()
        yield Site.in_place(config, "doctor", folder, scratch, _PATIENCE_SECONDS)


def logs(site: Site) -> tuple[Path, Path]:
    return site.scratch / "stdout", site.scratch / "stderr"


def run(trial: Command) -> tuple[int | None, str]:
    """Its exit code and last words. The code is None if it had started, and was still running."""
    ended = command.run_within(trial, _PATIENCE_SECONDS)
    printed = tail_of(trial.stderr, 4000).strip() or tail_of(trial.stdout, 4000).strip()
    words = clip(" ".join(printed.splitlines()[-3:]), 600) or f"exit code {ended.code}"
    return None if ended.stop else ended.code, words
