"""`base` and `from_task`: what may be asked for, and whether a result can be built on."""

from contextlib import suppress
from dataclasses import replace

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import clip
from bifrost.evidence import repository
from bifrost.evidence.audit import auditor
from bifrost.evidence.git import GitError
from bifrost.evidence.repository import Repository
from bifrost.spool.layout import Spool, Task
from bifrost.work.sandbox.worktree import history
from bifrost.work.task import status
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request


def checked(config: Config, request: Request, asked_isolation: str | None) -> Request:
    """The request with its base fixed, so that a branch which moves overnight changes nothing."""
    if request.base is None and request.from_task is None:
        return request
    require_one_start(request.base, request.from_task, asked_isolation)
    request = replace(request, isolation="worktree")
    if request.from_task is not None:
        return _stacked(Spool(config.spool_dir), request, request.from_task)
    return _pinned(config, request, request.base or "")


def require_one_start(base: str | None, from_task: str | None, isolation: str | None) -> None:
    if base is not None and from_task is not None:
        raise BifrostError(
            "base and from_task both say where to start.",
            "Give one. A task has the base of the task that it starts from.",
        )
    if isolation == "none":
        raise BifrostError(
            "A task that runs in your folder cannot start from anything else.",
            "Leave isolation out: base and from_task give it a worktree.",
        )


def _pinned(config: Config, request: Request, base: str) -> Request:
    found = repository.locate(request.repo)
    if not (
        found and found.top.is_relative_to(config.workspace) and history.may_share(found, config)
    ):
        raise Blocked(
            "invalid_base",
            f"{request.repo_path!r} is not in a git repository that lies in the workspace.",
            "Leave base out, to start from the folder as it stands.",
        )
    if (commit := found.git.commit_named(base)) is None:
        raise Blocked(
            "invalid_base",
            f"{clip(base, 200)!r} is no commit of {request.repo_path!r}.",
            "Give a branch, a tag or a commit's id. Bifrost fetches nothing.",
        )
    return replace(request, base_commit=commit, base_branch=_branch(found, base))


def _branch(found: Repository, name: str) -> str | None:
    with suppress(GitError):
        asked = ("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name)
        full = found.git.ask(*asked)
        if full.startswith(("refs/heads/", "refs/remotes/")):
            return full.split("/", 2)[2]
    return None


def _stacked(spool: Spool, request: Request, name: str) -> Request:
    earlier = spool.read(name, Request.of)
    require_same_repo(request, earlier)
    if why := objection(spool, earlier.task_id):
        raise BifrostError(why, "Retry that task, and start from the retry.")
    return on_top_of(request, earlier.task_id)


def require_same_repo(request: Request, earlier: Request) -> None:
    if earlier.read_only or earlier.repo != request.repo:
        raise BifrostError(
            f"{earlier.task_id or repr(earlier.title)} leaves no result in {request.repo_path!r}.",
            "from_task names a task that changes the same repo_path. For another, use depends_on.",
        )


def on_top_of(request: Request, task_id: str) -> Request:
    awaited = list(dict.fromkeys([*request.depends_on, task_id]))
    return replace(request, from_task=task_id, depends_on=awaited, isolation="worktree")


def objection(spool: Spool, task_id: str) -> str | None:
    """Why nothing may start from a task's result. There is none while it has not ended."""
    task = status.in_its_place(spool, task_id)
    if task is None or task.state == "failed":
        return f"It would start from {task_id}, which did not end as done."
    if task.ended and (audit := auditor.current(task))["verdict"] == "fail":
        return f"It would start from {task.id}, which failed its audit: {audit['summary']}"
    return None


def refusal(spool: Spool, request: Request) -> Outcome | None:
    why = request.from_task and objection(spool, request.from_task)
    return Outcome("canceled", "dependency_failed", why) if why else None


def mended(spool: Spool, task_id: str) -> str:
    """For a retry of a stacked task: its predecessor, or the newest retry that replaces that."""
    if objection(spool, task_id) is None:
        return task_id
    family = [task_id]
    for task in sorted(spool.tasks("pending", "running", "done", "failed"), key=lambda t: t.id):
        if task.id > task_id and spool.read(task.id, status.as_stored).get("retry_of") in family:
            family.append(task.id)
    return next((name for name in reversed(family) if not objection(spool, name)), task_id)


def unseen_work(spool: Spool, request: Request) -> list[str]:
    """A warning for each task that it waits for, in its own repo, and whose change it will lack."""
    beneath = _beneath(spool, request)
    awaited = (spool.find(name) for name in request.depends_on if name not in beneath)
    return [
        f"depends_on only waits for {task.id}, and does not bring its change. "
        "To build on that, use from_task (`bifrost submit --from`)."
        for task in awaited
        if task and _is_unseen(request, task)
    ]


def _beneath(spool: Spool, request: Request) -> set[str]:
    found: set[str] = set()
    while (name := request.from_task) and name not in found and spool.find(name):
        found.add(name)
        request = spool.read(name, status.request_or_stand_in)
    return found


def _is_unseen(request: Request, task: Task) -> bool:
    earlier = task.spool.read(task.id, status.request_or_stand_in)
    from_the_folder = request.base is None and request.from_task is None
    reaches_it = earlier.isolation == "none" and from_the_folder
    return earlier.repo == request.repo and not earlier.read_only and not reaches_it
