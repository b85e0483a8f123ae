"""The checker: a second agent, which writes tests in a copy of the base while the first works."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import read_small, remove_tree
from bifrost.evidence import roles
from bifrost.evidence.recorder import Recorder
from bifrost.evidence.walk import walk
from bifrost.process.spawn import Child, spawn
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.run import CheckerReport, Usage
from bifrost.work.run import agent_run, checker_prompt
from bifrost.work.run.checkout import FromSnapshot, NotTried, in_a_copy
from bifrost.work.run.kind import Run
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify.unseen.files import is_for_tests
from bifrost.work.sandbox import sign_in
from bifrost.work.sandbox.dependencies import ledger
from bifrost.work.sandbox.dependencies.relocation import moved
from bifrost.work.sandbox.site import Site
from bifrost.work.task import held_back
from bifrost.work.task.request import Request

_POLL_SECONDS = 0.025
_PROMPT, _STDOUT, _STDERR = "checker.prompt.md", "checker.stdout.log", "checker.stderr.log"
FILES = (stored.CHECKER.name, _PROMPT, _STDOUT, _STDERR)

# Waits for the checker if its tests are wanted, and else stops it.
Finish = Callable[[bool], None]


@contextmanager
def at_work(run: Run, recorder: Recorder) -> Iterator[Finish]:
    """Enter while the task's folder is still the base."""
    # A retry has the same plan, so the tests are not paid for twice.
    original = run.task.spool.find(run.request.retry_of or "") if run.request.checker else None
    earlier = original.load_if_sound(stored.CHECKER) if original else None
    with ExitStack() as stack:
        child = None
        if earlier and earlier["tests"]:
            _save(run.task, run.request, earlier["tests"], None)
        elif run.request.checker:
            child = _start(run, recorder, stack)

        def finish(is_wanted: bool) -> None:
            if child:
                _wait(run, child, is_wanted)
            stack.close()

        yield finish


def _site_of(site: Site) -> Site:
    return replace(site, scratch=site.scratch / "checker", sealed=True)


def _start(run: Run, recorder: Recorder, stack: ExitStack) -> Child | None:
    site, trees = _site_of(run.site), (recorder.first_tree, recorder.current_tree)
    site.scratch.mkdir(mode=0o700)
    stack.callback(remove_tree, site.scratch)
    if known := ledger.load(run.site.scratch):
        known.save(site.scratch)
    base = FromSnapshot(replace(site, sealed=False), recorder.store, *trees, time.time())
    try:
        copy = stack.enter_context(base.checkout(run.supervisor)).copy
    except NotTried as error:
        _save(run.task, run.request, {}, f"It was not started: {error}.")
        return None
    site.what_is_hidden()  # Its sandbox is laid out now, before the agent can mislead it.
    assert copy
    args = (run.task.id, run.config.path, run.task.frozen_config, *copy.borrowed)
    child = spawn("checker", [*map(str, args)], keep_fds=[run.lock.fd])
    stack.callback(sign_in.settle, site.scratch)
    stack.callback(child.wait)
    stack.callback(child.kill)
    return child


def _wait(run: Run, child: Child, is_wanted: bool) -> None:
    if child.poll() is None and is_wanted:
        run.supervisor.enter("executing_agent", f"the checker {run.request.checker}")
    # It has a time limit of its own, and being slow must not cost the agent its result.
    with run.supervisor.not_counting():
        while (status := child.poll()) is None and is_wanted and not run.supervisor.tick():
            time.sleep(_POLL_SECONDS)
    child.kill()
    if child.wait():
        error = f"Its process died with status {status}." if status else "It was stopped."
        _save(run.task, run.request, {}, error)


def work(config: Config, task: Task, borrowed: Sequence[str]) -> None:
    """In the checker's own process."""
    request, tests, used = Request.of(task), {}, None
    site = in_a_copy(_site_of(Site.of(config, task, request)), borrowed)
    runner = task.load(stored.RUNTIME)["runner_pid"]
    supervisor = Supervisor(request.timeout_seconds, parent=runner, task=task)
    prompt = checker_prompt.build(task.load(stored.PLAN), request.verify_commands)
    task.write(_PROMPT, prompt)
    before = _paths_in(site)
    try:
        # An agent whose arguments name the plan's file must be told its own task there too.
        job = agent_run.job_for(site, config.agents[request.checker or ""], prompt, plan=prompt)
        logs = task.path / _STDOUT, task.path / _STDERR
        result, used = agent_run.launch(site, supervisor, job, logs, {})
        # What one that did not finish leaves may be half written.
        if not (error := result.error):
            tests = _tests_among(site, _paths_in(site) - before)
    except BifrostError as refusal:
        error = str(refusal)
    _save(task, request, tests, error, used)


def _paths_in(site: Site) -> set[str]:
    moves = [(site.folder, site.files)]
    return {*walk(site.files, [moved(place, moves) for place in site.dependency_folders])}


def _tests_among(site: Site, paths: Collection[str]) -> dict[str, str]:
    tests: dict[str, str] = {}
    for path in sorted(paths):
        file = site.files / path
        is_litter = any(map(held_back.is_litter, path.split("/")))
        if is_for_tests(path) and not is_litter and not file.is_symlink() and file.is_file():
            with suppress(UnicodeDecodeError):
                tests[path] = read_small(file, held_back.MAX_BYTES + 1).decode()
            held_back.require_within_limits(tests)
    return held_back.tidied(tests) if any(map(roles.is_test, tests)) else {}


def _save(
    task: Task,
    request: Request,
    tests: dict[str, str],
    error: str | None,
    used: Usage | None = None,
) -> None:
    report: CheckerReport = {
        "agent": request.checker or "",
        "tests": tests,
        "error": error,
        "input_tokens": used["input_tokens"] if used else None,
        "output_tokens": used["output_tokens"] if used else None,
        "cost_usd": used["cost_usd"] if used else None,
    }
    task.save(stored.CHECKER, report)
