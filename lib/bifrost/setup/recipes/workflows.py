"""The jobs that a project's CI runs on Linux for a pull request."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path

from bifrost.setup.recipes import runners
from bifrost.setup.recipes.expressions import filled, holds
from bifrost.setup.recipes.reading import table, text, texts, variables, yaml_in
from bifrost.setup.recipes.shell import Step
from bifrost.work.sandbox.toolchains.needs import entries, part

# Jobs for another system, an unusual build, or something other than checking the change.
_SPECIAL = re.compile(
    r"windows|macos|darwin|[-_]arm|nightly|beta|pypy|-dev\b|experimental|clang|msvc|mingw|cross"
    r"|wasm|android|bsd|valgrind|saniti|[atm]san\b|miri|fuzz|bench|e2e|downstream|minim|lowest"
    r"|oldest|msrv|\bdocs?\b|codeql|publish|deploy",
    re.I,
)
_ACTIONS = {
    "golangci/golangci-lint-action": "golangci-lint run",
    "astral-sh/ruff-action": "ruff check",
    "psf/black": "black --check .",
    "pre-commit/action": "pre-commit run",
}
_MOST, _MOST_VARIANTS = 40, 6


@dataclass
class Job:
    source: str
    name: str
    steps: list[Step]
    env: Mapping[str, str] = field(default_factory=dict)
    containers: Mapping[str, object] = field(default_factory=dict)


def jobs_in(repo: Path) -> Iterator[Job]:
    for path in sorted(repo.glob(".github/workflows/*.y*ml"))[:_MOST]:
        workflow = yaml_in(path)
        events = texts(workflow.get("on"))
        push = table(part(workflow, "on", "push"))
        is_for_branches = "push" in events and ("tags" not in push or "branches" in push)
        if "pull_request" in events or "workflow_call" in events or is_for_branches:
            for name, job in islice(table(workflow.get("jobs")).items(), _MOST):
                found = _variants(repo, path, workflow, name, table(job))
                yield from islice(found, _MOST_VARIANTS)
    yield from _on_gitlab(repo)


def _variants(
    repo: Path, path: Path, workflow: Mapping[str, object], name: str, job: Mapping[str, object]
) -> Iterator[Job]:
    defaults = (part(each, "defaults", "run", "working-directory") for each in (job, workflow))
    folder = text(next(filter(None, defaults), "."))
    for matrix in _combinations(table(part(job, "strategy", "matrix"))):
        context = {f"matrix.{key}": value for key, value in matrix.items()}
        context |= _inputs(part(workflow, "on", "workflow_call"), {})
        env = _filled(variables(workflow.get("env")) | variables(job.get("env")), context)
        context |= {f"env.{key}": value for key, value in env.items()}
        system = filled(" ".join(texts(job.get("runs-on"))), context)
        is_special = _SPECIAL.search(" ".join([path.stem, name, system, *matrix.values()]))
        if not (is_special or "environment" in job) and _counts(job, context):
            # A workflow of another repo's is often told what to run.
            told = [{"run": v} for k, v in variables(job.get("with")).items() if "command" in k]
            steps = list(_steps(repo, job.get("steps", told), folder, env, context))
            source = path.relative_to(repo).as_posix()
            yield Job(source, name, steps, env, _containers(job))


def _containers(job: Mapping[str, object]) -> dict[str, object]:
    """Its services, and those that an action starts."""
    actions = " ".join(text(part(step, "uses")) for step in entries(job.get("steps"))[:_MOST])
    return {name: name for name in re.findall("redis|postgres", actions)} | table(
        job.get("services")
    )


def _combinations(matrix: Mapping[str, object]) -> Iterator[dict[str, str]]:
    axes = {key: texts(each) for key, each in matrix.items() if key not in ("include", "exclude")}
    axes = {k: [v for v in each if not _SPECIAL.search(v)] for k, each in axes.items() if each}
    included = [variables(each) for each in entries(matrix.get("include"))[:_MOST]]
    for values in islice(product(*axes.values()), _MOST) if axes or not included else ():
        chosen = dict(zip(axes, values, strict=True))
        fitting = (e for e in included if all(e.get(k, chosen[k]) == chosen[k] for k in axes))
        yield chosen | next(fitting, {})
    yield from included


def _steps(
    repo: Path, listed: object, folder: str, env: Mapping[str, str], context: Mapping[str, str]
) -> Iterator[Step]:
    for step in map(table, entries(listed)[:_MOST]):
        uses, given = text(step.get("uses")), _filled(variables(step.get("with")), context)
        own = _filled(variables(step.get("env")), context)
        script = filled(text(step.get("run")), context) or _ACTIONS.get(uses.partition("@")[0], "")
        secrets = [rf"|\$\{{?{re.escape(name)}\b" for name in env if "secrets." in env[name]]
        needs_a_secret = re.search(
            r"secrets\." + "".join(secrets), " ".join([script, *own.values()])
        )
        if needs_a_secret or not _counts(step, context):
            continue
        # The rest of the job is about another project, or needs another compiler.
        if "repository" in given or "nightly" in uses + given.get("toolchain", ""):
            return
        if uses.startswith("./") and ".." not in uses and "action" not in context:
            action = yaml_in(repo / uses / "action.yml") or yaml_in(repo / uses / "action.yaml")
            inside = {**context, **_inputs(action, given), "action": uses}
            yield from _steps(repo, part(action, "runs", "steps"), ".", env, inside)
        if uses.startswith("actions-rs/cargo"):
            script = f"cargo {given.get('command', '')} {given.get('args', '')}"
        place = filled(text(step.get("working-directory")) or folder, context)
        yield from runners.steps(repo, script, place, {**env, **own})


def _counts(job_or_step: Mapping[str, object], context: Mapping[str, str]) -> bool:
    may_fail = filled(text(job_or_step.get("continue-on-error")), context) == "true"
    return not may_fail and holds(text(job_or_step.get("if")), context)


def _inputs(declaring: object, given: Mapping[str, str]) -> dict[str, str]:
    declared = table(part(declaring, "inputs")).items()
    return {f"inputs.{name}": given.get(name, text(part(e, "default"))) for name, e in declared}


def _filled(values: Mapping[str, str], context: Mapping[str, str]) -> dict[str, str]:
    return {name: filled(value, context) for name, value in islice(values.items(), _MOST)}


def _on_gitlab(repo: Path) -> Iterator[Job]:
    top = yaml_in(repo / ".gitlab-ci.yml")
    for name, own in islice(top.items(), _MOST):
        bases = (*texts(part(own, "extends")), name)
        job = top | table(top.get("default"))
        job |= {key: value for base in bases for key, value in table(top.get(base)).items()}
        is_special = _SPECIAL.search(name) or job.keys() & {"environment", "secrets", "when"}
        if "script" in job and not (
            is_special or name[:1] == "." or job.get("allow_failure") == "true"
        ):
            env = variables(top.get("variables")) | variables(job.get("variables"))
            script = "\n".join([*texts(job.get("before_script")), *texts(job["script"])])
            containers = {}
            for each in entries(job.get("services")):
                image = text(part(each, "name") or each)
                alias = text(part(each, "alias")) or image.partition(":")[0]
                containers[alias] = {"image": image, "env": env}
            steps = list(runners.steps(repo, script, ".", env))
            yield Job(".gitlab-ci.yml", name, steps, env, containers)
