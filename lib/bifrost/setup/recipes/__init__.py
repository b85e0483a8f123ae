"""Drafting a repo's recipe from what the project says about itself."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import cast

from bifrost.base.commands import joined, split_command
from bifrost.base.errors import BifrostError
from bifrost.base.system import programs
from bifrost.setup.recipes import choice, python, services, workflows
from bifrost.setup.recipes.choice import Part
from bifrost.setup.recipes.shell import Step
from bifrost.work.sandbox.recipe import Recipe, may_set
from bifrost.work.sandbox.toolchains import npm

# They suit only CI's machine or its log.
_FOR_CI = re.compile(r".*COLOU?R.*|GITHUB_.*|RUNNER_.*|TOX.*|VIRTUAL_ENV|UV_.*PYTHON|POETRY_.*")
_MOST_JOBS, _MOST_COMMANDS = 200, 20


@dataclass(frozen=True)
class Draft:
    recipe: Recipe
    sources: list[str]
    # What CI has and the recipe lacks.
    notes: list[str]


def draft(repo: Path) -> Recipe:
    """An entry for `repos`. It is empty if nothing was found to verify the repo with."""
    return found.recipe if (found := explained(repo)) else {}


def explained(repo: Path) -> Draft | None:
    jobs = list(islice(workflows.jobs_in(repo), _MOST_JOBS))
    parts = choice.parts_of(repo, jobs)
    testing = [part.tested_by for part in parts if part.tested_by]
    containers = {name: each for job in testing for name, each in _containers(repo, job).items()}
    servers = dict(services.served(containers))
    steps = [step for part in parts for step in _completed(repo, part)]
    env = {name: value for job in testing for name, value in job.env.items()}
    # The agent needs to know where the services are, too.
    env |= {n: v for s in steps if servers and s.role == "test" for n, v in s.env.items()}
    env = _permitted(env, servers)

    def commands(*roles: str) -> list[str]:
        chosen = (step for role in roles for step in steps if step.role == role)
        return [*dict.fromkeys(filter(None, (_command(step, env, servers) for step in chosen)))]

    recipe: Recipe = {
        "setupCommands": [] if _is_done_anyway(repo, steps) else commands("setup"),
        "buildCommands": commands("build"),
        "services": {name: server for name, server in servers.items() if server},
        "env": env | _environment(steps),
        "verify": commands("test", "lint")[:_MOST_COMMANDS],
    }
    if not recipe["verify"]:
        return None
    sources = [*dict.fromkeys(job.source for part in parts for job in part.jobs)]
    notes = [f"the service {name}" for name, server in servers.items() if not server]
    notes += dict.fromkeys(_left_out(testing, jobs, steps))
    return Draft(
        cast(Recipe, {key: value for key, value in recipe.items() if value}), sources, notes
    )


def _containers(repo: Path, job: workflows.Job) -> Mapping[str, object]:
    ups = [step.words for step in job.steps if re.match(r"docker.compose .*\bup\b", step.line)]
    composed = services.in_compose_file(repo) if ups else {}
    named = {name: each for name, each in composed.items() if any(name in up for up in ups)}
    return {**(named or composed), **job.containers}


def _completed(repo: Path, part: Part) -> list[Step]:
    """With the installs that CI makes by other means."""
    if any(step.family == "python" for step in part.steps):
        return python.completed(repo, part.folder, part.steps)
    if part.family == "node" and all(step.role != "setup" for step in part.steps):
        is_locked = npm.manager(repo / part.folder) != "npm" or npm.manager(repo) == "npm"
        folder = part.folder if is_locked else "."
        return [Step((npm.manager(repo / folder), "install"), folder, {}, "setup"), *part.steps]
    return part.steps


def _is_done_anyway(repo: Path, steps: list[Step]) -> bool:
    """With no set-up, Bifrost makes the plain install itself, starting from the user's."""
    tool = npm.manager(repo)
    plain = rf"(uv sync|{tool}( install| ci| i)?)( --(frozen\S*|locked|immutable|inexact))*"
    return all(s.folder == "." and re.fullmatch(plain, s.line) for s in steps if s.role == "setup")


def _environment(steps: list[Step]) -> dict[str, str]:
    is_used = any(s.family == "python" and s.words[0] != "uv" for s in steps)
    by_uv = [step.folder for step in steps if step.words[:2] == ("uv", "sync")]
    place = Path(*by_uv[:1], python.ENVIRONMENT).as_posix()
    return {"VIRTUAL_ENV": place} if is_used else {}


def _permitted(env: Mapping[str, str], servers: Mapping[str, object]) -> dict[str, str]:
    return {
        name: services.on_localhost(name, value, servers)
        for name, value in env.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and may_set(name)
        if value and Step((value,)).is_plain and not _FOR_CI.fullmatch(name)
        if not re.search(r"-D ?warnings", value)
        if name not in ("CC", "CXX") or programs.find(value)
    }


def _command(step: Step, shared: Mapping[str, str], servers: Mapping[str, object]) -> str | None:
    own = _permitted(step.env, servers).items() if step.role != "setup" else ()
    given = [f"{n}={v}" for n, v in own if shared.get(n) != v and "{repo}" not in v]
    words = [*["env"] * bool(given), *given, *step.words]
    with suppress(BifrostError, ValueError):
        if split_command(command := joined(words, step.folder)) == words:
            return command
    return None


def _left_out(
    testing: list[workflows.Job], jobs: list[workflows.Job], taken: list[Step]
) -> Iterator[str]:
    for step in (step for job in testing for step in job.steps):
        if found := re.search(r"\bapt(?:-get)? (?:-\S+ )*install (.*)", step.line):
            yield "the system packages " + " ".join(w for w in found[1].split() if w[0] != "-")
    programs_taken = {step.words[0] for step in taken}
    for step in (step for job in jobs for step in job.steps):
        if "pre-commit run" in step.line:
            yield "pre-commit"
        elif step.role == "lint" and step.family == "go" and step.words[0] not in programs_taken:
            yield f"{step.words[0]}, which is not installed"
