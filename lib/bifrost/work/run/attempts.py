"""One attempt's end, and making room for the next in the task's folder."""

from bifrost.base.system.files import rename
from bifrost.evidence import seal
from bifrost.spool import stored
from bifrost.spool.records.status import Attempt
from bifrost.work.queue import budget
from bifrost.work.run import checker, ending
from bifrost.work.run.kind import Run
from bifrost.work.task.outcome import Outcome

# What every attempt shares. The rest is renamed attempt-N.NAME before the next one.
_SHARED_FILES = frozenset(
    {"task.json", "plan.json", "status.json", "runtime.json", "progress.md", "dropped.txt"}
    | {"git-before.json", "workspace-before.json", "setup.log"}
    | {"start.json", *checker.FILES}
)


def conclude(run: Run, result: Outcome) -> tuple[Outcome, Attempt]:
    result, verdict = ending.conclude(
        run.config, run.task, result, run.lock, run.supervisor.patience
    )
    return result, {"status": result.status, "error": result.error, "verdict": verdict}


def is_held(run: Run, result: Outcome, what: str) -> bool:
    """Whether the daily budget forbids another run of the agent. If so, the audit now says that."""
    is_free = run.config.agents[run.request.agent].profile == "patch"
    if is_free or not (why := budget.refusal(run.config, what)):
        return False
    if report := run.task.load_if_sound(stored.AGENT):
        report["over_budget"] = why
        run.task.save(stored.AGENT, report)
        conclude(run, result)
    return True


def put_aside(run: Run, ended: Attempt) -> str:
    """Returns what the names of its files now begin with."""
    task = run.task
    prefix = f"attempt-{len(task.load(stored.STATUS).get('attempts', ())) + 1}."
    for name in seal.artifact_names(task):
        if name not in _SHARED_FILES and not name.startswith("attempt-"):
            rename(task.path / name, task.path / f"{prefix}{name}")
    run.supervisor.begin_again(ended)
    return prefix
