"""Whether a task may land."""

from collections.abc import Iterator

from bifrost.base.config import Config
from bifrost.evidence import decisions
from bifrost.evidence.audit import auditor
from bifrost.spool.layout import ENDED, Spool, Task
from bifrost.spool.records.decision import Decider
from bifrost.work.review import rows
from bifrost.work.task import start, status
from bifrost.work.task.ids import short_id


def ready(config: Config) -> Iterator[Task]:
    """Each undecided `pass`, oldest first. Each is looked at only when its turn comes."""
    spool = Spool(config.spool_dir)
    decided = decisions.marked(spool)
    for task in (task for task in spool.tasks(*ENDED) if task.id not in decided):
        is_ready = rows.row(task)["standing"] == "accept" and rows.awaits_a_decision(task)
        if is_ready and status.as_stored(task).get("changed_files"):
            yield task


def objections(task: Task, by: Decider) -> Iterator[str]:
    for each in (task, *start.ancestors(task)):
        name = "It" if each is task else f"{short_id(each.id)}, which it is stacked on,"
        decision, audit = decisions.of(each), auditor.current(each)
        is_forgiven = each is not task and decision and decision["decision"] == "accepted"
        if audit["verdict"] == "fail" and not is_forgiven:
            yield f"{name} failed its audit: {rows.row(each)['why']}"
        is_rejected = (
            decision and decision["decision"] == "rejected" and decision["by"] != "bifrost"
        )
        if is_rejected and (each is not task or by == "client"):
            yield f"{name} was rejected."
