"""Getting a task's folder ready: for the agent, and afterwards for the tests."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bifrost.base.files import remove_tree
from bifrost.base.system.files import rename
from bifrost.base.text import listed
from bifrost.evidence.generated import Generated
from bifrost.evidence.laying import make_newest, obstacle_above, remove_empty
from bifrost.evidence.recorder import Recorder
from bifrost.evidence.walk import parents_of
from bifrost.spool.records.changes import Changes
from bifrost.work.run import dependencies
from bifrost.work.run.kind import Run
from bifrost.work.run.origin import Origin
from bifrost.work.sandbox.site import Site
from bifrost.work.task.outcome import Outcome


def for_the_agent(run: Run, origin: Origin) -> Outcome | None:
    """Returns why the task cannot go on, if it cannot."""
    origin.may_fail = run.request.skip_trial
    failure = origin.check_out(run.site, run.supervisor, run.request.verify_commands)
    dependencies.keep_log(run.task)
    return failure


def go_on(run: Run, origin: Origin) -> Outcome | None:
    """Give a retry its original's change, and the dependencies that this declares."""
    if not origin.go_on(run):
        return None
    failure = dependencies.ready(run.site, run.supervisor)
    dependencies.keep_log(run.task)
    # A manifest that does not install may be what the feedback is about.
    return None if failure is None or failure.reason == "setup_failed" else failure


def for_the_tests(run: Run, recorder: Recorder, changes: Changes) -> tuple[Outcome | None, str]:
    """Leave nothing of the agent's in a worktree but its patch.

    Returns why no test should run, if none should, and sentences on what the tests will lack.
    """
    site = run.site
    if site.isolated or site.settings.build_commands:
        make_newest(site.folder, [file["path"] for file in changes["changed_files"]])
    if not site.isolated:
        return dependencies.ready(site, run.supervisor) if site.sandboxed else None, ""
    added, ignored = dependencies.additions(site), recorder.give_up_ignored_files()
    ignored = _set_aside(site, ignored)
    failure = dependencies.ready(site, run.supervisor)
    if failure and failure.reason == "setup_failed":
        error = f"The dependencies that the change declares were not installed. {failure.error}"
        failure = replace(failure, error=error)
    return failure, _lacking(site, added, ignored)


def _set_aside(site: Site, paths: Sequence[str]) -> list[str]:
    """No patch carries an ignored file, so none may sway the tests. Returns those that are kept."""
    aside = site.set_aside / site.folder.relative_to(site.top)
    made = Generated(site.folder, dict.fromkeys(paths, (0, 0, 0, 0, 0)), list)
    kept = []
    for path in paths:
        if obstacle_above(site.folder, path) or not os.path.lexists(site.folder / path):
            continue
        if path in made:
            (site.folder / path).unlink()
            continue
        # One from an earlier attempt may be in the way.
        if obstacle := obstacle_above(aside, path):
            (aside / obstacle).unlink()
        remove_tree(aside / path)
        (aside / path).parent.mkdir(parents=True, exist_ok=True)
        rename(site.folder / path, aside / path)
        kept.append(path)
    remove_empty(site.folder, {each for path in paths for each in parents_of(path)})
    return kept


def _lacking(site: Site, added: set[Path], ignored: Sequence[str]) -> str:
    sentences = [dependencies.trouble(site)]
    if undeclared := dependencies.missing(site, added):
        sentences.append(
            f"The tests ran without {listed(undeclared, 3)}, which the agent installed and no "
            "manifest declares."
        )
    if ignored:
        sentences.append(
            f"The tests ran without {listed(ignored, 3)}, which git ignores and no patch carries."
        )
    return "".join(f" {sentence}" for sentence in sentences if sentence)
