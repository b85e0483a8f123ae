"""Choosing the steps for each part of a repo: one job's tests, and every job's linters."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from bifrost.base.system import programs
from bifrost.setup.recipes import manifests, roles
from bifrost.setup.recipes.shell import Step
from bifrost.setup.recipes.workflows import Job

_MANIFESTS = {
    "python": ("pyproject.toml", "setup.py", "requirements.txt"),
    "node": ("package.json",),
    "rust": ("Cargo.toml",),
    "go": ("go.mod",),
    "java": ("pom.xml", "settings.gradle", "settings.gradle.kts"),
}
_NO_PART = re.compile(
    r"\..*|node_modules|vendor|third.?party|target|venv|build|dist|docs?|website|tools|scripts"
    r"|.*(examples?|samples?|demos?|tests?|testdata|fixtures|templates?|fuzz|bench\w*)"
)
# Beside a project at the top, other folders are mostly its own pieces.
_A_PART = re.compile(r"(front|back)-?end|web(app|ui)?|client|server|ui|api|app")
_MAIN = re.compile(r"(unit.?|run.?)?tests?|build|ci|main|linux|ubuntu|cmake", re.I)
_MOST_TESTS = 3


@dataclass
class Part:
    """A project of one family, such as the Python in backend/."""

    family: str
    folder: str
    steps: list[Step] = field(default_factory=list)
    # Where its steps came from, and the job that runs its tests.
    jobs: list[Job] = field(default_factory=list)
    tested_by: Job | None = None


def parts_of(repo: Path, jobs: list[Job]) -> list[Part]:
    parts: dict[tuple[str, str], Part] = {}
    # The plainest job is the likeliest to work away from CI.
    jobs = sorted(
        jobs, key=lambda j: (not _MAIN.fullmatch(j.name), sum(not s.role for s in j.steps))
    )
    for job in filter(_has_its_tools, jobs):
        _take_tests(repo, job, parts)
    # Tests need the main job's services, even if its commands could not be taken.
    served = next((job for job in jobs if job.containers and _MAIN.fullmatch(job.name)), None)
    for folder in _folders(repo):
        has_top = any(part.folder == "." for part in parts.values())
        is_named = bool(_A_PART.fullmatch(PurePosixPath(folder).name))
        if folder == "." or is_named or not has_top:
            for job in manifests.jobs_in(repo, folder, is_a_part=is_named):
                job = replace(job, env=served.env, containers=served.containers) if served else job
                # Beside another toolchain, a Makefile or CMake mostly serves that one.
                if not (has_top and any(step.family == "c" for step in job.steps)):
                    _take_tests(repo, job, parts)
    for job in jobs:
        _take_tests(repo, job, parts)
    for job in jobs:
        _take_linters(repo, job, parts)
    return [part for part in parts.values() if part.steps]


def _has_its_tools(job: Job) -> bool:
    """A project may be built in several ways, and this machine may know only one."""
    tools = {step.words[0] for step in job.steps if step.role and step.family in ("c", "java")}
    return all("/" in tool or programs.find(tool) for tool in tools)


def _by_part(repo: Path, job: Job) -> Iterator[tuple[tuple[str, str], list[Step]]]:
    found: dict[tuple[str, str], list[Step]] = {}
    for step in job.steps:
        # A C project's steps run in a folder that an earlier one makes.
        if step.role and (step.family == "c" or (repo / step.folder).is_dir()):
            family, start = step.family.partition(",")[0], PurePosixPath(step.folder)
            names = _MANIFESTS.get(family, ())
            tops = (
                f
                for f in (start, *start.parents)
                if any(os.path.exists(repo / f / n) for n in names)
            )
            folder = next(tops, start if job.source == manifests.SOURCE else PurePosixPath())
            if not any(map(_NO_PART.fullmatch, folder.parts)):
                found.setdefault((family, str(folder)), []).append(step)
    yield from found.items()


def _take_tests(repo: Path, job: Job, parts: dict[tuple[str, str], Part]) -> None:
    found = dict(_by_part(repo, job))
    for (family, folder), steps in found.items():
        tests = [step for step in steps if step.role == "test"][:_MOST_TESTS]
        # A workspace's top runs its members' tests.
        around = [folder, *(["."] if job.source == manifests.SOURCE else [])]
        if not tests or any((family, each) in parts for each in around) or _is_cut(repo, steps):
            continue
        before = steps[: steps.index(tests[-1])]
        ready = [step for step in before if step.role in ("setup", "build")]
        if family == "node" and folder != ".":
            ready = [
                s for s in found.get((family, "."), ()) if s.role in ("setup", "build")
            ] + ready
        parts[family, folder] = Part(family, folder, [*ready, *tests], [job], job)


def _is_cut(repo: Path, steps: list[Step]) -> bool:
    """Whether a C project's tests lack a step that could not be taken."""
    lines = "\n".join(step.line for step in steps if step.family == "c")
    configured = re.findall(
        r"^(cmake(?! --build| -E)|meson(?! test| compile)|\./conf)", lines, re.M
    )
    if configured:
        # Between two builds, the job cleans up in some way of its own.
        return len(configured) > 1 or not re.search(r"^(cmake --b|make|ninja|meson)", lines, re.M)
    is_elsewhere = any(not (repo / step.folder).is_dir() for step in steps)
    return is_elsewhere or bool(re.search(r"^(ctest|cmake|meson|ninja)", lines, re.M))


def _take_linters(repo: Path, job: Job, parts: dict[tuple[str, str], Part]) -> None:
    for (family, folder), steps in _by_part(repo, job):
        part = parts.setdefault((family, folder), Part(family, folder))
        known = {_tool(step) for step in part.steps if step.role == "lint"}
        new = [s for s in steps if s.role == "lint" and _tool(s) not in known and _is_here(s)]
        if new:
            before = steps[: steps.index(new[-1])]
            is_built = any(step.role == "build" for step in part.steps)
            needed = {"python": "setup", "node": None if is_built else "build"}.get(family)
            part.steps += [*(step for step in before if step.role == needed), *new]
            part.jobs.append(job)


def _tool(step: Step) -> tuple[str, ...]:
    """Jobs often run the same linter with other options."""
    words = [word for word in roles.bare(step).split() if word != "run" and word[0] != "-"]
    is_one_word = step.family == "python" and words[0] != "ruff"
    return tuple(words[: 1 if is_one_word else 3 if step.family == "node" else 2])


def _is_here(step: Step) -> bool:
    """Nothing installs a linter of these families, so the machine must have it."""
    program = f"cargo-{step.words[1]}" if step.family == "rust" else step.words[0]
    return step.family not in ("go", "rust") or bool(programs.find(program))


def _folders(repo: Path) -> Iterator[str]:
    yield "."
    # A folder that is not under git may hold many repos.
    for pattern in ("*/", "*/*/") if (repo / ".git").exists() else ():
        for path in sorted(repo.glob(pattern)):
            inside = path.relative_to(repo)
            above = (repo / each for each in (inside, *inside.parents[:-1]))
            is_apart = any(os.path.exists(each / ".git") or os.path.islink(each) for each in above)
            can_be_read = os.access(path, os.R_OK | os.X_OK)
            if can_be_read and not is_apart and not any(map(_NO_PART.fullmatch, inside.parts)):
                yield inside.as_posix()
