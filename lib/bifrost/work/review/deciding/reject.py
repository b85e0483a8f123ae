"""Throwing a task away. Its patch stays, and so does each file that exists nowhere else."""

from bifrost.base.config import Config
from bifrost.base.errors import Blocked
from bifrost.base.files import remove_tree
from bifrost.base.system.files import rename
from bifrost.base.text import listed
from bifrost.evidence import decisions, placement
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.decision import Decider, Decision
from bifrost.work.queue import users_work
from bifrost.work.review.deciding import turn
from bifrost.work.task.ids import short_id

MAX_REASON_CHARACTERS = 4_000


def reject(
    config: Config, task_id: str, by: Decider, reason: str | None = None, *, force: bool = False
) -> Decision:
    if reason and len(reason) > MAX_REASON_CHARACTERS:
        message = f"The reason is over {MAX_REASON_CHARACTERS:,} characters."
        raise Blocked("reason_too_long", message, "Shorten it.")
    task = turn.decidable(config, task_id)
    with turn.take(task):
        earlier = decisions.of(task)
        if earlier and earlier["decision"] == "accepted" and not force:
            raise Blocked(
                "already_decided",
                "Nothing was changed, since it was accepted already. "
                + decisions.sentence(earlier),
                "`bifrost reject --force` changes the record, and leaves the change where it is.",
            )
        decision: Decision = {"decision": "rejected", "by": by}
        if reason and reason.strip():
            decision["reason"] = reason.strip()
        decision["notes"] = _free_the_worktree(task)
        if placement.is_in_the_folder(task):
            undo = f"`bifrost undo {short_id(task.id)}`"
            decision["notes"].append(f"Its change is still in your folder: {undo} takes it out.")
        decisions.record(task, decision)
    return decision


def _free_the_worktree(task: Task) -> list[str]:
    worktree, changed = task.spool.worktree(task.id), task.load_if_sound(stored.CHANGES)
    if not worktree.exists():
        return []
    if not changed or not changed["snapshots"]:
        return [f"Its changes were not recorded, so {worktree} stays until it is pruned."]
    found, kept = users_work.search(task, worktree), users_work.kept_folder(task)
    if found.commits:
        return [f"{worktree} stays, since it has your own work: {listed(found.names)}."]
    for path in (paths := [*found.files, *found.leftovers]):
        (kept / path).parent.mkdir(parents=True, exist_ok=True)
        rename(worktree / path, kept / path)
    remove_tree(worktree)
    return [f"Files that the patch lacks are now in {kept}: {listed(paths)}."] * bool(paths)
