"""A repo's first task tries the recipe before any token is spent."""

import time

from bifrost.base.files import name_for
from bifrost.evidence.recorder import Recorder
from bifrost.spool import locks, stored
from bifrost.work.queue import trials
from bifrost.work.run import postponing, recipe_trial
from bifrost.work.run.checkout import FromSnapshot
from bifrost.work.run.kind import Run
from bifrost.work.task.outcome import Outcome

_NOT_SET_UP = " Bifrost runs no setupCommands in your own folder: run them, or use a worktree."


def _speaks_for_the_repo(run: Run) -> bool:
    return trials.applies_to(run.request) and run.request.repo in run.config.repos


def after_the_set_up(run: Run, failure: Outcome) -> Outcome:
    if failure.reason != "setup_failed" or not _speaks_for_the_repo(run):
        return failure
    trials.record(run.config, run.request.repo, "blocked", failure.error or "")
    return _held(run) or failure


def before_the_agent(run: Run, recorder: Recorder) -> Outcome | None:
    """Returns why the task cannot go on, if it cannot."""
    config, repo, supervisor = run.config, run.request.repo, run.supervisor
    # In place, a retry's folder holds its earlier tries.
    if not _speaks_for_the_repo(run) or recorder.earlier_tries:
        return None
    with supervisor.not_counting():
        held = locks.lock(run.task.spool, f"trial-{name_for(repo)}")
    with held:
        trial = earlier = trials.last(config, repo)
        if trial is None:
            trees = recorder.first_tree, recorder.current_tree
            with supervisor.with_its_own_time(config.max_timeout):
                found = recipe_trial.run(
                    FromSnapshot(run.site, recorder.store, *trees, time.time()), supervisor
                )
            if supervisor.reason_to_stop():
                return None
            is_unready = not run.site.isolated and run.site.settings.setup_commands
            summary = found[1] + _NOT_SET_UP * bool(is_unready and found[0] != "sound")
            trial = trials.record(config, repo, found[0], summary)
    # A red base may have been mended since.
    is_news = {"hollow": True, "red": not earlier, "none": not run.request.verify_commands}
    if is_news.get(trial["finding"]):
        runtime = run.task.load(stored.RUNTIME)
        runtime["warnings"] = [*run.site.warnings, f"The recipe's trial: {trial['summary']}"]
        run.task.save(stored.RUNTIME, runtime)
    return _held(run)


def _held(run: Run) -> Outcome | None:
    if (why := trials.hold_on(run.config, run.request.repo)) is None:
        return None
    error = f"No agent was started, since the repo's recipe does not work. {why}"
    return postponing.queued_again(run, Outcome("failed", "setup_failed", error))
