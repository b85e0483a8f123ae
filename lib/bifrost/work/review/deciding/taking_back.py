"""What undo and redo mean for a task's decision, and for a branch that `accept --into` moved."""

from bifrost.base.errors import Blocked
from bifrost.base.text import listed
from bifrost.evidence import decisions, history, repository, users_git
from bifrost.evidence.repository import Repository
from bifrost.evidence.store import deltas
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.decision import Decision, Landing
from bifrost.spool.records.history import Left
from bifrost.work.review.deciding import branch, outcome
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.recorded import Recorded
from bifrost.work.task import start


def landing_of(task: Task) -> Landing | None:
    return decision.get("landing") if (decision := decisions.of(task)) else None


def commit_that_stays(recorded: Recorded, *, files_go: bool) -> list[Left]:
    """The task's commit, if undo cannot take it off its branch. Call before any file is written."""
    landing, found = landing_of(recorded.task), repository.locate(recorded.request.repo)
    if not landing or not found:
        return []
    why = _why_not_moved(found, landing, forward=False)
    if why is None and files_go:
        _require_unstaged(found, landing, "undo")
        return []
    return [stays(landing, why or "since undo does not take out all of its files")]


def stays(landing: Landing, why: str) -> Left:
    commit, name = landing["commit"][:10], landing["branch"]
    detail = (
        f"Its commit {commit} stays on {name}, {why}. Undo commits nothing: "
        f"to take it out of {name}, commit the revert there."
    )
    return {"path": ".", "reason": "landed", "detail": detail}


def before_redo(recorded: Recorded) -> None:
    landing = decision.get("landing") if (decision := _taken_back(recorded.task)) else None
    found = repository.locate(recorded.request.repo)
    if landing and found and _why_not_moved(found, landing, forward=True) is None:
        _require_unstaged(found, landing, "redo")


def after_undo(recorded: Recorded) -> str | None:
    """The whole change has left the folder, and nothing holds its commit back."""
    for earlier in map(recorded.task.spool.find, recorded.changed.get("earlier_tries", ())):
        if earlier and decisions.choice(earlier) == "accepted" and not landing_of(earlier):
            outcome.reopen(earlier)
    if decisions.choice(recorded.task) != "accepted":
        return None
    if (landing := landing_of(recorded.task)) is None:
        outcome.reopen(recorded.task)
        return None
    if not _move(recorded, landing, forward=False):
        return stays(landing, "which has moved meanwhile").get("detail")
    for task in brought_along(recorded.task):
        outcome.reopen(task)
    outcome.reopen(recorded.task)
    return f"{landing['branch']} is back where it was, and the task is undecided again."


def after_redo(recorded: Recorded) -> str | None:
    if (decision := _taken_back(recorded.task)) is None:
        return None
    if landing := decision.get("landing"):
        if not _move(recorded, landing, forward=True):
            return f"{landing['branch']} has moved since, so the change is not committed."
        for task in start.ancestors(recorded.task):
            if (earlier := _taken_back(task)) and earlier.get("accepted_with") == recorded.task.id:
                outcome.accepted(task, earlier)
    outcome.accepted(recorded.task, decision)
    return decisions.sentence(decision) if landing else None


def _taken_back(task: Task) -> Decision | None:
    match history.entries(task, stored.DECISION)[-2:]:
        case [earlier, last] if earlier["decision"] == "accepted" and not last["decision"]:
            return earlier
    return None


def brought_along(task: Task) -> list[Task]:
    decided = ((each, decisions.of(each)) for each in start.ancestors(task))
    return [each for each, found in decided if found and found.get("accepted_with") == task.id]


def _why_not_moved(found: Repository, landing: Landing, *, forward: bool) -> str | None:
    """Only a checked-out branch moves that is as we left it, and never back over a push."""
    git, ref = found.git, f"refs/heads/{landing['branch']}"
    commit, previous, tip = landing["commit"], landing["previous"], git.commit_named(ref)
    if git.ask("symbolic-ref", "--quiet", "HEAD") != ref:
        return "which is not checked out" if tip else "unless you have deleted that branch"
    if previous is None:
        return "which was made for it"
    if tip not in (commit, previous) or git.missing([commit, previous]):
        return "which has later commits"
    if (
        not forward
        and tip == commit
        and git.ask("for-each-ref", "--contains", commit, "refs/remotes")
    ):
        return "since it was pushed"
    return None


def _require_unstaged(found: Repository, landing: Landing, command: str) -> None:
    """Moving the branch sets these files in the index, which would lose what is staged there."""
    staged = users_git.staged(found, found.top)
    in_the_way = [
        delta.path
        for delta in deltas(found.git, landing["previous"] or "", landing["commit"])
        if delta.path in staged and staged[delta.path] not in (delta.before, delta.after)
    ]
    if in_the_way:
        raise Blocked(
            "local_changes",
            f"Nothing was changed, since you have staged your own edits to {listed(in_the_way)}.",
            f"Commit or unstage them, and {command} again.",
        )


def _move(recorded: Recorded, landing: Landing, *, forward: bool) -> bool:
    found = repository.locate(recorded.request.repo)
    if found is None or _why_not_moved(found, landing, forward=forward):
        return False
    name, commit, previous = landing["branch"], landing["commit"], landing["previous"] or ""
    old, new = (previous, commit) if forward else (commit, previous)
    with UsersRepo.opened(recorded.task.spool, found, (), []) as repo:
        if repo.tip(name) != new:
            why = f"{'redo' if forward else 'undo'} {recorded.task.id}"
            branch.set_index_and_ref(repo, name, old, new, why)
    return True
