"""What a commit's message and a pull request's text are made from."""

from typing import Any

from bifrost.base.config import Config
from bifrost.work.review import verification
from bifrost.work.review.loaded import Tasks

Dossier = dict[str, Any]


def gather(config: Config, task_id: str) -> Dossier:
    task = Tasks.of(config).get(task_id)
    same = ("title", "agent", "verdict", "reasons", "notes", "plan", "message", "files")
    return {
        **{name: getattr(task, name) for name in same},
        "task_id": task.id,
        "proof": task.proof and task.proof["kind"],
        "proof_detail": task.proof and task.proof["detail"],
        "additions": task.changes["additions"],
        "deletions": task.changes["deletions"],
        "runs": verification.runs(task),
        "request": {"feedback": task.request.feedback},
    }
