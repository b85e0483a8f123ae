"""Where an ended task's change is now."""

from typing import Literal, TypedDict

from bifrost.evidence import placement
from bifrost.work.review.loaded import LoadedTask


class Where(TypedDict):
    place: Literal["folder", "branch", "worktree", "patch"]
    # It goes on from "Its change is".
    words: str


def of(task: LoadedTask) -> Where | None:
    """None if it changed nothing itself."""
    if task.decision and (landing := task.decision.get("landing")):
        return {"place": "branch", "words": f"on the branch {landing['branch']}"}
    placed, request = task.placement, task.request
    if request.kind == "check":
        return None
    if placed.is_unsettled:
        return {"place": "folder", "words": "partly in your folder"}
    if placed.state == "in":
        return {"place": "folder", "words": "in your folder"}
    if placed.state == "as_it_ended" and request.isolation == "none" and not request.read_only:
        if task.files or placement.beyond_reach(task.changes):
            return {"place": "folder", "words": "in your folder"}
        if task.is_unrecorded:
            return {"place": "folder", "words": "unrecorded, and may be in your folder"}
    if task.files and task.folder.spool.worktree(task.id).exists():
        return {"place": "worktree", "words": "in a worktree"}
    return {"place": "patch", "words": "only in its patch"} if task.files else None
