"""A commit that is to land, and the commands that it must pass."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.system.files import relative
from bifrost.work.queue.commands import allowed_for, checked_commands, without_selection
from bifrost.work.review.deciding import description
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.recorded import Recorded
from bifrost.work.task import start, status
from bifrost.work.task.request import Request


@dataclass(frozen=True)
class Candidate:
    """A commit that adds these tasks to `parent`, for the branch `onto`."""

    # Oldest first.
    tasks: Sequence[Recorded]
    commit: str
    parent: str | None
    onto: str


@dataclass(frozen=True)
class Project:
    """A folder of the repository that has commands to run."""

    folder: Path
    # Those of the candidate that worked there.
    tasks: Sequence[Recorded]
    commands: Sequence[str]
    # Those of the commands that only an earlier task named. They may have gone out of date.
    inherited: Collection[str]


def projects(repo: UsersRepo, candidate: Candidate) -> list[Project]:
    """The tasks' own folder first, then each other one that the config has commands for."""
    config, landed = candidate.tasks[0].config, _landed_meanwhile(repo, candidate)
    own = [each.request.repo for each in candidate.tasks]
    found = []
    for folder in dict.fromkeys([*own, *config.repos]):
        if folder in own or _is_in(repo, candidate.commit, folder):
            tasks = [each for each in candidate.tasks if each.request.repo == folder]
            required = [*config.for_repo(folder).verify]
            required += [
                command for each in tasks for command in allowed_commands(config, each.request)
            ]
            # If today's config allows none of a task's commands, this says so.
            required = required or [c for t in tasks for c in checked_commands(config, t.request)]
            more = [
                c for each in landed if each.repo == folder for c in allowed_commands(config, each)
            ]
            commands = [*dict.fromkeys([*required, *more])]
            found.append(Project(folder, tasks, commands, {*more} - {*required}))
    return [project for project in found if project.commands]


def allowed_commands(config: Config, request: Request) -> list[str]:
    return [c for c in without_selection(config, request) if c in allowed_for(config, request)]


def _is_in(repo: UsersRepo, commit: str, folder: Path) -> bool:
    if not folder.is_relative_to(top := repo.found.top) or not folder.is_dir():
        return False
    path = relative(folder, top)
    return folder == top or repo.ask("ls-tree", commit, "--", path).startswith("040000")


def _landed_meanwhile(repo: UsersRepo, candidate: Candidate) -> list[Request]:
    first, parent = candidate.tasks[0].task, candidate.parent
    starts = {began and began["commit"] for began in (start.of(t.task) for t in candidate.tasks)}
    trailers = f"--format=%(trailers:key={description.TASK_TRAILER},valueonly)"
    ranges = [[parent, *([f"^{commit}"] if commit else [])] for commit in starts] if parent else []
    names = sorted({name for r in ranges for name in repo.ask("rev-list", trailers, *r).split()})
    return [*map(status.request_or_stand_in, filter(None, map(first.spool.find, names)))]
