"""Starting each agent and each repo's test programs in the real sandbox, with no network."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bifrost.base.commands import split_command
from bifrost.base.config import Agent, Config
from bifrost.base.system import programs
from bifrost.base.text import clip, counted, tail_of
from bifrost.process import command, sandbox
from bifrost.process.command import Command
from bifrost.setup.doctor.check import Check, ok, warn
from bifrost.work.agents import registry
from bifrost.work.sandbox import agent_access
from bifrost.work.sandbox.sign_in import SignIns
from bifrost.work.sandbox.site import Site, is_sandboxed

_PATIENCE_SECONDS = 20
# A shell tells a program that cannot start from one that fails, which the sandbox does not.
_THROUGH_A_SHELL = ("/bin/sh", "-c", 'exec "$@"', "sh")
_CANNOT_START = (126, 127)
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
_USAGE = re.compile(r"usage|option|-version", re.I)


def agent(config: Config, agent: Agent, program: str) -> str | None:
    """Why the agent does not start in the sandbox, if it does not."""
    if not is_sandboxed(config):
        return None
    with site(config, None) as place:
        argv = [*_THROUGH_A_SHELL, program, "--version"]
        plain = Command(argv, place.folder, place.environment(agent), *logs(place))
        inside = agent_access.command(place, agent, plain, SignIns(place.scratch), offline=True)
        code, last_words = run(inside)
    # What --version means to a program with no profile is not known.
    is_known = registry.needs_of(agent).reader is not None
    return last_words if code in _CANNOT_START or (code and is_known) else None


def repos(config: Config) -> Iterator[Check]:
    problems = []
    for repo, settings in config.repos.items():
        name = repo.relative_to(config.workspace).as_posix()
        if not repo.is_dir():
            fix = f"Correct or remove its entry under repos in {config.path.name}."
            problems.append(warn(f"repo {name}", f"{repo} is not a folder.", fix))
            continue
        for verify in settings.verify:
            if problem := _test_program(config, repo, split_command(verify)):
                problems.append(warn(f"repo {name}", f"`{verify}` {problem[0]}", problem[1]))
    yield from problems
    if config.repos and not problems:
        how = "start in the sandbox" if is_sandboxed(config) else "are there"
        yield ok("repos", f"the test programs of {counted(len(config.repos), 'repo')} {how}")


def _test_program(config: Config, repo: Path, words: Sequence[str]) -> tuple[str, str] | None:
    """What is wrong with it, and the fix."""
    is_the_repos = bool(os.path.dirname(words[0])) and not os.path.isabs(words[0])
    if not programs.find(str(repo / words[0]) if is_the_repos else words[0]):
        fix = f"Set the project up, or correct its verify under repos in {config.path.name}."
        return f"needs {words[0]}, which was not found.", fix
    if not is_sandboxed(config):
        return None
    argv = [*_THROUGH_A_SHELL, *_harmless(words)]
    # Never outside the sandbox, even to compare: any program may load the repo's code.
    with site(config, repo) as place:
        plain = Command(argv, repo, place.environment(), *logs(place))
        code, last_words = run(place.command(plain, read_only=True))
    # A script of the repo's, or a shell, need not know --version.
    may_be_fine = not _module(words) and (is_the_repos or _USAGE.search(last_words))
    if not code or (may_be_fine and code not in _CANNOT_START):
        return None
    fix = f"If it fails for you too, set the project up. Otherwise: {allow_more(config)}"
    return f"does not start in the sandbox: {last_words}", fix


def _module(words: Sequence[str]) -> str | None:
    """The module that a Python is asked to run."""
    match words:
        case [program, "-m", module, *_] if _PYTHON.fullmatch(programs.name_of(program)):
            return module if module.isidentifier() else None
    return None


def _harmless(words: Sequence[str]) -> list[str]:
    """A call of the same program that runs no test."""
    if module := _module(words):
        # Without the repo's own modules, which the first entry of the path would offer.
        return [words[0], "-c", f"import sys; del sys.path[0]; import {module}"]
    return [words[0], "version" if programs.name_of(words[0]) == "go" else "--version"]


def allow_more(config: Config) -> str:
    return f"Name the folder or variable that it needs under sandboxAllow in {config.path.name}."


@contextmanager
def site(config: Config, repo: Path | None) -> Iterator[Site]:
    """With no repo, in an empty folder."""
    with tempfile.TemporaryDirectory(prefix="bifrost-doctor-") as temporary:
        scratch = Path(temporary).resolve()
        folder = repo or scratch / "empty-folder"
        folder.mkdir(exist_ok=True)
        # Or each trial would look through every other repo for files to hide.
        narrow = replace(config, workspace=repo) if repo else config
        run_id = secrets.token_hex(16)
        yield Site(narrow, "doctor", folder, folder, scratch, sandbox.NAME, run_id, 0)


def logs(site: Site) -> tuple[Path, Path]:
    return site.scratch / "stdout", site.scratch / "stderr"


def run(trial: Command) -> tuple[int | None, str]:
    """Its exit code and last words. The code is None if it had started, and was still running."""
    ended = command.run_within(trial, _PATIENCE_SECONDS)
    printed = tail_of(trial.stderr, 4000).strip() or tail_of(trial.stdout, 4000).strip()
    words = clip(" ".join(printed.splitlines()[-3:]), 600) or f"exit code {ended.code}"
    return None if ended.stop else ended.code, words
