"""Taking back a decision with all that it did, so that the task is undecided again."""

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.evidence import decisions, placement, repository
from bifrost.spool.records.decision import Decision, Landing
from bifrost.work.review import undo, words, writer
from bifrost.work.review.deciding import branch, outcome, taking_back, turn
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.loaded import Tasks
from bifrost.work.review.recorded import Recorded
from bifrost.work.run import control
from bifrost.work.task.ids import short_id

_REVERT = "To take the change out, revert its commit with git."


def reopen(config: Config, task_id: str, *, redo: bool = False) -> list[str]:
    """Returns what was done. `redo` is for a rejection that also undid the change."""
    task = turn.decidable(config, task_id)
    with turn.take(task):
        if (decision := decisions.of(task)) is None:
            return ["It is undecided already."]
        said = []
        if decision["decision"] == "accepted":
            said = _take_off(config, task.id, decision)
        elif redo:
            left = undo.redo(Recorded.of(config, task.id)).left
            said = [f"Left {each['path']}: {words.left(each)}." for each in left]
        for each in (*taking_back.brought_along(task), task):
            if decisions.of(each):
                outcome.reopen(each)
    retry = Tasks.of(config).find(decision.get("settled_by"))
    if retry and retry.request.retry_of == task.id and not retry.ended:
        # One that had begun may have changed files, so it stays on the list.
        if control.stop_task(config, retry.id, "cancel")["new_status"] == "canceled":
            decisions.settle(retry.folder, task.id, "the retry was taken back.")
        said.append(f"Its retry, {short_id(retry.id)}, is canceled.")
    return ["It is undecided again.", *said]


def _take_off(config: Config, task_id: str, decision: Decision) -> list[str]:
    if other := decision.get("accepted_with"):
        raise BifrostError(f"It was accepted with {short_id(other)}.", "Take that one back.")
    if "pull_request" in decision:
        message = "Nothing was changed, since its branch was pushed."
        raise BifrostError(message, "Close its pull request, or send a follow-up.")
    landing = decision.get("landing")
    if not decision.get("applied") and (not landing or landing.get("was_there")):
        return []
    recorded = Recorded.of(config, task_id)
    placed = placement.of(recorded.task)
    wrote_files = placed.operation == "accept" and placed.state == "in"
    if landing and not (wrote_files and landing["previous"]):
        return [_move_back(recorded, landing)]
    if left := undo.plan(recorded).left:
        place = "" if left[0]["path"] == "." else f"{left[0]['path']}: "
        raise BifrostError(f"Nothing was changed. {place}{words.left(left[0]).rstrip('.')}.")
    written = undo.carry_out(recorded)
    if decisions.of(recorded.task):
        raise BifrostError("Only a part of its change could be taken out.", written.note or "")
    return [f"{landing['branch']} is back where it was." if landing else "Its change is undone."]


def _move_back(recorded: Recorded, landing: Landing) -> str:
    """For an accept that wrote no file. A branch that was made for it is deleted."""
    name, commit, previous = landing["branch"], landing["commit"], landing["previous"]
    if (found := repository.locate(recorded.request.repo)) is None:
        raise BifrostError(f"{recorded.request.repo} is no longer a git repository.")
    why = f"reopen {recorded.task.id}"
    with writer.opened(recorded), UsersRepo.opened(recorded.task.spool, found, (), []) as repo:
        if not repo.contains(tip := repo.tip(name), commit):
            return f"{name} no longer has its commit."
        if tip != commit:
            raise BifrostError(f"Nothing was changed, since {name} has later commits.", _REVERT)
        if repo.ask("for-each-ref", "--contains", commit, "refs/remotes"):
            raise BifrostError("Nothing was changed, since its commit was pushed.", _REVERT)
        if not repo.ask("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{name}"):
            if not previous:
                repo.run("update-ref", "-d", f"refs/heads/{name}", commit)
                return f"The branch {name} is deleted. It was at {commit[:10]}."
            branch.set_ref(repo, name, commit, previous, why)
        elif previous and placement.is_in_the_folder(recorded.task):
            branch.is_checked_out(repo, name)
            branch.set_index_and_ref(repo, name, commit, previous, why)
        else:
            message = f"Nothing was changed, since {name} is checked out."
            raise BifrostError(message, "Switch to another branch first.")
    return f"{name} is back where it was."
