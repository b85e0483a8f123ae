"""Taking a task's first snapshot."""

from bifrost.evidence.recorder import Recorder
from bifrost.evidence.recorder_state import Outside
from bifrost.spool import stored
from bifrost.work.run.kind import Run
from bifrost.work.run.origin import Origin
from bifrost.work.task import start


def begin(run: Run, origin: Origin | None = None) -> Recorder:
    site, origin = run.site, origin or Origin()
    outside: Outside = "unattributed" if site.isolated else "violation"
    unwatched = site.dependency_folders if site.isolated else ()
    places = site.repo, site.folder, site.top, unwatched
    outside = "unwatched" if site.sandboxed else outside
    recorder = Recorder.begin(run.config, run.task, *places, outside, origin.inherited)
    git = recorder.git
    if origin.start and not origin.start["uncommitted"]:
        git.note_no_work()
    began = origin.start or start.at_head(git.before, git.began_with_work(site.repo))
    if recorder.earlier_tries:
        began["continues"] = recorder.earlier_tries[0]
    run.task.save(stored.START, began)
    return recorder
