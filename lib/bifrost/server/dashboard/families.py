"""Tasks that belong together: a stack, rival answers to one plan, and a task's retries."""

from bifrost.server.dashboard.index import Index
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.review.rows import Row

_MOST_RELATIVES = 12


def grouped(rows: list[Row]) -> list[list[Row]]:
    """Families keep the order of their first members, and each is oldest first."""
    leader: dict[object, object] = {}

    def top(key: object) -> object:
        while (above := leader.setdefault(key, key)) != key:
            key = above
        return key

    for task in (row.task for row in rows):
        for tie in filter(None, (task.question, task.request.retry_of, task.stacked_on)):
            leader[top(task.id)] = top(tie)
    found: dict[object, list[Row]] = {}
    for row in rows:
        found.setdefault(top(row.task.id), []).append(row)
    return [sorted(family, key=lambda row: row.task.id) for family in found.values()]


def compared(tasks: list[LoadedTask]) -> list[LoadedTask]:
    """Of the last tries among these, each that has a rival there, oldest first."""
    retried = {task.request.retry_of for task in tasks}
    latest = sorted((task for task in tasks if task.id not in retried), key=lambda task: task.id)
    return [task for task in latest if any(map(task.is_rival_of, latest))]


def relatives(index: Index, task: LoadedTask) -> list[tuple[str, str]]:
    """What each is to the task, and its id."""
    rivals = index.tasks.rivals(task)
    found = [("Stacked on", below.id) for below in task.beneath[:1]]
    found += [("Built on by", e.id) for e in index.undecided() if e.stacked_on == task.id]
    found += [("Retry of", other.id) for other in rivals if other.id == task.request.retry_of]
    found += [("Retried as", other.id) for other in rivals if other.request.retry_of == task.id]
    named = {task.id, *(name for _, name in found)}
    found += [("Rival", other.id) for other in compared([task, *rivals]) if other.id not in named]
    return found[:_MOST_RELATIVES]
