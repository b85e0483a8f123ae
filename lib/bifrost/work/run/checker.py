"""The checker: an agent that writes tests in a copy of the base, and never sees the change."""

import posixpath
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import moved, read_small, remove_tree
from bifrost.evidence import roles
from bifrost.evidence.comments import change_only_comments
from bifrost.evidence.recorder import Recorder
from bifrost.evidence.walk import walk
from bifrost.process import tree
from bifrost.process.spawn import Child, spawn
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.run import CheckerReport, Usage
from bifrost.work.queue import budget, trials
from bifrost.work.run import agent_run, checker_prompt
from bifrost.work.run.checkout import FromSnapshot, NotTried, in_a_copy
from bifrost.work.run.kind import Run
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify.unseen.files import is_for_tests
from bifrost.work.sandbox import agent_access, sign_in
from bifrost.work.sandbox.site import Site
from bifrost.work.task import held_back
from bifrost.work.task.request import Request

_POLL_SECONDS = 0.025
_PROMPT, _STDOUT, _STDERR = "checker.prompt.md", "checker.stdout.log", "checker.stderr.log"
FILES = (stored.CHECKER.name, _PROMPT, _STDOUT, _STDERR)


class Checker:
    """Another agent works beside the task's. Its own goes after it, and only if code changed."""

    def __init__(self, run: Run, recorder: Recorder) -> None:
        """Call while the task's folder is still the base."""
        self._run, self._recorder, self._began = run, recorder, time.time()
        self._site, self._stack = _site_of(run.site), ExitStack()
        self._child: Child | None = None
        self._is_due = bool(run.request.checker) and not self._takes_the_originals_tests()
        if self._is_due:
            self._site.scratch.mkdir(mode=0o700)
            run.site.ledger.save(self._site.scratch)
            if self._site.sandboxed:
                self._site.look_around()  # Now, before the agent can mislead it.
                agent_access.copy_state(self._site, run.config.agents[run.request.checker or ""])

    def _takes_the_originals_tests(self) -> bool:
        """A retry has the same plan, so the tests are not paid for twice."""
        task, request = self._run.task, self._run.request
        original = task.spool.find(request.retry_of or "")
        earlier = original.load_if_sound(stored.CHECKER) if original else None
        if earlier and earlier["tests"]:
            report = _report(request, earlier["tests"], None)
            report["seen"] = earlier.get("seen", [])
            for each in report["seen"]:  # This try gives its own.
                each.pop("answer", None)
            task.save(stored.CHECKER, report)
        return bool(earlier and earlier["tests"])

    @contextmanager
    def at_work(self) -> Iterator[None]:
        with self._stack:
            if self._is_due and self._run.request.checker != self._run.request.agent:
                self._start()
            yield

    def follow(self, changes: Changes) -> None:
        """Call when the agent's change is recorded."""
        if not self._is_due:
            return
        if why := self._why_not_needed(changes):
            report = _report(self._run.request, {}, None)
            report["not_needed"] = f"No checker was needed, since {why}."
            self._run.task.save(stored.CHECKER, report)
            return
        with self._stack:
            with self._run.supervisor.with_its_own_time(self._site.time_limit):
                self._start()
            self.finish(is_wanted=True)
        tree.kill_descendants()

    def _why_not_needed(self, changes: Changes) -> str | None:
        run, store, trees = self._run, self._recorder.store, changes["snapshots"]
        assert trees
        with store.reader() as blobs:
            if all(
                _is_no_product(delta.path) or change_only_comments(delta, blobs)
                for delta in store.deltas(trees["before"], trees["after"])
            ):
                return "only docs, comments, tests or their settings changed"
        # Tests may stand inside source files, and then only the recipe's trial has seen them.
        trial = trials.last(run.config, run.request.repo)
        runs_tests = trial is not None and trial["finding"] == "sound"
        has_tests = runs_tests or any(map(roles.is_test, store.names(trees["after"])))
        return None if has_tests else "the repo has no tests"

    def _start(self) -> None:
        run, recorder, site, stack = self._run, self._recorder, self._site, self._stack
        self._is_due = False
        stack.callback(remove_tree, site.scratch)
        if why := budget.refusal(run.config, "It"):
            run.task.save(stored.CHECKER, _report(run.request, {}, why))
            return
        trees = recorder.first_tree, recorder.current_tree
        base = FromSnapshot(replace(site, sealed=False), recorder.store, *trees, self._began)
        try:
            copy = stack.enter_context(base.checkout(run.supervisor)).copy
        except NotTried as error:
            run.task.save(stored.CHECKER, _report(run.request, {}, f"It was not started: {error}."))
            return
        assert copy
        args = (run.task.id, run.config.path, run.task.frozen_config, *copy.borrowed)
        self._child = spawn(
            "checker", [*map(str, args)], keep_fds=[run.lock.fd], errors=run.task.spool.error_log
        )
        stack.callback(sign_in.settle, site.scratch)
        stack.callback(self._child.wait)
        stack.callback(self._child.kill)

    def finish(self, *, is_wanted: bool) -> None:
        """Wait for it if it is at work and its tests are wanted, and else stop it."""
        run, child, self._child = self._run, self._child, None
        if child is None:
            return
        if child.poll() is None and is_wanted:
            run.supervisor.enter("executing_agent", f"the checker {run.request.checker}")
        # It has a time limit of its own, and being slow must not cost the agent its result.
        with run.supervisor.not_counting():
            while (status := child.poll()) is None and is_wanted and not run.supervisor.tick():
                time.sleep(_POLL_SECONDS)
        child.kill()
        if child.wait():
            error = f"Its process {child.fate()}." if status else "It was stopped."
            run.task.save(stored.CHECKER, _report(run.request, {}, error))
        self._stack.close()


def _is_no_product(path: str) -> bool:
    if roles.is_source(path):  # By its name alone, since a folder called test may be product.
        return roles.steers_tests(posixpath.basename(path))
    is_a_note = path.endswith(".txt") and "/" not in path and path != "CMakeLists.txt"
    return (
        roles.is_paperwork(path)
        or roles.steers_tests(path)
        or is_a_note
        or path.endswith(roles.PROSE)
    )


def _site_of(site: Site) -> Site:
    return replace(site, scratch=site.scratch / "checker", sealed=True)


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
    task.save(stored.CHECKER, _report(request, tests, error, used))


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


def _report(
    request: Request, tests: dict[str, str], error: str | None, used: Usage | None = None
) -> CheckerReport:
    return {
        "agent": request.checker or "",
        "tests": tests,
        "error": error,
        "input_tokens": used["input_tokens"] if used else None,
        "output_tokens": used["output_tokens"] if used else None,
        "cost_usd": used["cost_usd"] if used else None,
    }
