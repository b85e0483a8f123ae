"""bifrost-verify: verify a task's change for its runner, or run its commands again for a person."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.base.documents import FORMAT
from bifrost.base.errors import BifrostError
from bifrost.evidence import roles
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.verification import Purpose, TestOutcomes, Verification, log_name
from bifrost.work.queue import admission
from bifrost.work.queue.commands import checked_commands
from bifrost.work.run import dependencies
from bifrost.work.run.supervisor import Supervisor, TaskSupervisor
from bifrost.work.run.verify import logs, triage, verifier
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.reads import Watch
from bifrost.work.run.verify.sides import Sides
from bifrost.work.run.verify.trial import Log, Trial
from bifrost.work.run.verify.trials import baseline, original, patch_alone, proof, rebuilt, unseen
from bifrost.work.sandbox.site import Site, require_sandbox
from bifrost.work.task.request import Request, checked_repo

# In this order, and each only if no failure so far is the task's.
_TRIALS = (patch_alone.run, rebuilt.run, original.run, unseen.held_back, unseen.checker, proof.run)


def for_runner(config: Config, task: Task, lock_fd: int) -> None:
    order = stored.VERIFY_ORDER.load(task.scratch / stored.VERIFY_ORDER.name)
    supervisor = TaskSupervisor(task, lock_fd, order["seconds_left"], order["runner_pid"])
    request = Request.of(task)
    site = Site.of(config, task, request)
    sides = Sides(task, request, site, clock.now(), order["beside_the_patch"])
    supervisor.watch(partial(_verify, sides, supervisor))


def _verify(sides: Sides, supervisor: Supervisor) -> None:
    task, first_runs = sides.task, list[CommandRun]()

    def log(purpose: Purpose | None, run: CommandRun) -> None:
        if purpose:
            logs.append(task.path / log_name(purpose), run)
        else:
            first_runs.append(run)

    first = _first_trial(sides.site, supervisor, log, _bytecode_is_suspect(sides))
    base = sides.base if sides.base_is_whole else None
    paths = [file["path"] for file in sides.changed["changed_files"]]
    watch = Watch([path for path in paths if roles.is_source(path) or roles.needs_compiling(path)])
    case = Case(first, sides.request.verify_commands, sides.change, base, watch=watch)
    before = baseline.take(sides, case) if sides.request.baseline else None
    tests_changed = any(map(roles.steers_tests, paths))
    examine = partial(triage.run, plan=task.load(stored.PLAN), tests_changed=tests_changed)
    steps = [examine, *(partial(trial, sides) for trial in _TRIALS)]
    record = verifier.verify(case, steps, partial(task.save, stored.VERIFY))
    if "failure_reason" not in record:
        unseen.name_those_not_run(sides, record)
    if before and "failure_reason" not in record:
        record["baseline"] = baseline.compare(before, case)
    for replaced, run in zip(first_runs, case.runs, strict=True):
        if run is not replaced and replaced.output and run.output:
            # test.log shows the run that counts.
            log("first-run", replaced)
            for source, target in zip(run.output, replaced.output, strict=True):
                source.replace(target)
    outcomes = TestOutcomes(commands=[run.as_outcomes() for run in case.runs])
    if all(run.passed or (run.complete and not run.gave_up) for run in first_runs):
        outcomes["reads"] = watch.found
    task.save(stored.TEST_OUTCOMES, outcomes)
    task.save(stored.VERIFY, record)


def _first_trial(site: Site, supervisor: Supervisor, log: Log, distrust_bytecode: bool) -> Trial:
    # A task's first run is always made, since its whole output is evidence.
    first = Trial(site, supervisor, log, "none")
    if distrust_bytecode:
        # Python trusts a .pyc that matches its source's size and second, whatever it holds.
        first.variables["PYTHONPYCACHEPREFIX"] = str(site.scratch / "reports" / "bytecode")
    return first


def _bytecode_is_suspect(sides: Sides) -> bool:
    """Whether cached bytecode could be stale, or could have been put there by the agent."""
    changes = (*sides.changed["changed_files"], *sides.changed["changes_not_in_patch"])
    return any(
        "__pycache__" in path
        or (path.endswith(".py") and (sides.site.folder / path).with_name("__pycache__").is_dir())
        for path in (change["path"] for change in changes)
    )


def again(config: Config, task: Task) -> Verification:
    """Run an ended task's commands on its folder as it is now."""
    request = Request.of(task)
    # If it had none, its repo may have been given some since.
    request = replace(request, verify_commands=checked_commands(config, request))
    with reopened(config, task, request) as first:
        return {"format": FORMAT, **verifier.verify(Case(first, request.verify_commands), ())}


@contextmanager
def reopened(config: Config, task: Task, request: Request) -> Iterator[Trial]:
    """An ended task's folder, with its dependencies again for a while. Nothing is logged."""
    if not task.ended:
        raise BifrostError(
            f"{task.id} is still {task.state}, and its runner will verify it.",
            "Wait for it to end.",
        )
    if not request.verify_commands:
        raise BifrostError(f"{task.id} has no verify commands.", "Create it again with some.")
    require_sandbox(config)
    repo = checked_repo(config, request.repo_path)
    planned = Site.plan(config, task, replace(request, resolved_repo_path=str(repo)))
    if not planned.folder.is_dir():
        raise BifrostError(f"The task's folder {planned.folder} is gone.", "Retry the task.")
    admission.require_idle(config, planned.folder)
    supervisor = Supervisor(planned.time_limit)
    with (
        planned.with_new_scratch() as site,
        dependencies.remade(
            site, supervisor, request.verify_commands, is_a_check=request.kind == "check"
        ),
    ):
        yield _first_trial(site, supervisor, lambda *_: None, distrust_bytecode=True)
