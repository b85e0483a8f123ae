"""Checking a whole spool: every file against its schema, every ended task against its seal."""

from collections.abc import Iterator
from pathlib import Path

from bifrost.base import documents
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.evidence import history, seal
from bifrost.spool.layout import STATES, Spool, Task, schema_of
from bifrost.work.queue import pauses

_REQUEST_FILES = ("task.json", "plan.json", "status.json")


def problems(spool: Spool, *, keyed: bool) -> Iterator[tuple[str, list[str]]]:
    """Each plan and task by name, with what is wrong with it."""
    for path in sorted((spool.root / "plans").glob("*.json")):
        yield path.stem, _schema_problems(path, "plan")
    for path in sorted(spool.cache.glob("*.json")):
        yield f"cached run {path.stem}", _schema_problems(path, "cached-run")
    for path in pauses.files(spool):
        yield f"pause {path.stem}", _schema_problems(path, "pause")
    for path in sorted(spool.root.glob("drafts/*.json")):
        yield f"draft {path.stem}", _schema_problems(path, "draft")
    for path in spool.root.glob("watcher-heartbeat.json"):
        yield path.name, _schema_problems(path, path.stem)
    for task in spool.tasks(*STATES):
        try:
            yield task.id, spool.read(task.id, lambda found: _task_problems(found, keyed))
        except BifrostError:  # Pruned meanwhile.
            continue


def _task_problems(task: Task, keyed: bool) -> list[str]:
    names = sorted({*_REQUEST_FILES, *(path.name for path in task.path.glob("*.json"))})
    found = [
        problem
        for name in names
        if (documents.SCHEMAS / f"{schema_of(name)}.schema.json").exists()
        for problem in _schema_problems(task.path / name, schema_of(name))
    ]
    if task.ended:
        found += seal.problems(task, keyed=keyed)
        found += history.problems(task, keyed=keyed)
    return list(dict.fromkeys(found))


def _schema_problems(path: Path, schema: str) -> list[str]:
    try:
        documents.check(documents.parse(path), schema, path)
    except InvalidFile as error:
        return [error.message]
    except OSError as error:
        return [f"{path} cannot be read: {error.strerror}."]
    return []
