"""Whether a task may land."""

from bifrost.spool.layout import Task
from bifrost.spool.records.decision import Decider
from bifrost.work.review import readiness
from bifrost.work.review.loaded import Tasks
from bifrost.work.review.readiness import Consent


def objections(task: Task, by: Decider) -> list[str]:
    consent = Consent.BY_A_CLIENT if by == "client" else Consent.BY_A_PERSON
    return readiness.objections(Tasks(task.spool).get(task.id), consent)
