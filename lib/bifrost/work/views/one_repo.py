"""What a planner should know of a repo: where its git stands, and how it is tested."""

from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.evidence import git_settings
from bifrost.evidence.git import GitError
from bifrost.evidence.repository import Repository, locate
from bifrost.work.queue import trials
from bifrost.work.sandbox.worktree import history
from bifrost.work.task.request import checked_repo, workspace_of

_MOST_COMMITS = 10
_MOST_FILES = 100


class ShownGit(TypedDict):
    # None if HEAD is detached.
    branch: str | None
    # Newest first, each as its id, date and subject.
    commits: list[str]
    # As `git status --short` has them, by their paths from the repo.
    uncommitted: list[str]
    uncommitted_total: int


class ShownRecipe(TypedDict):
    setup_commands: list[str]
    build_commands: list[str]
    verify_commands: list[str]
    known_failures: list[str]
    # Only the names of these, since a value may be a password.
    services: list[str]
    env: list[str]


class ShownTrial(TypedDict):
    finding: str
    summary: str
    at: str


class ShownRepo(TypedDict):
    repo_path: str
    # None if it has no repository inside the workspace.
    git: ShownGit | None
    recipe: ShownRecipe
    # None if today's recipe has had none.
    last_trial: ShownTrial | None


def repo(config: Config, given: str) -> ShownRepo:
    folder = checked_repo(config, given)
    settings, trial, found = config.for_repo(folder), trials.last(config, folder), locate(folder)
    if found and not (
        found.top.is_relative_to(config.workspace) and history.may_share(found, config)
    ):
        found = None
    return {
        "repo_path": folder.relative_to(config.workspace).as_posix(),
        "git": _git(config, found, folder) if found else None,
        "recipe": {
            "setup_commands": [*settings.setup_commands],
            "build_commands": [*settings.build_commands],
            "verify_commands": [*settings.verify],
            "known_failures": [*settings.known_failures],
            "services": [service.name for service in settings.services],
            "env": [*settings.env],
        },
        "last_trial": {"finding": trial["finding"], "summary": trial["summary"], "at": trial["at"]}
        if trial
        else None,
    }


def _git(config: Config, found: Repository, folder: Path) -> ShownGit:
    git, prefix, commits = git_settings.without_filters(folder), found.prefix_of(folder), ""
    with suppress(GitError):  # There may be no commit yet.
        # Not `git log`, which a repository's settings can make start a program.
        asked = ("rev-list", f"-{_MOST_COMMITS}", "--no-commit-header", "--format=%h %as %s")
        commits = git.run(*asked, "HEAD", "--", *["."] * bool(prefix)).decode(errors="replace")
    asked = ("status", "--porcelain", "--no-renames", "--ignore-submodules=dirty")
    changed, workspace = (
        git.fields(*asked, "-z", "--untracked-files=normal", "."),
        workspace_of(config),
    )
    shown: list[str] = []
    for line in changed[:_MOST_FILES]:
        with suppress(BifrostError):  # A sensitive name is counted, and not shown.
            workspace.resolve(str(found.top / line[3:]), "list_workspace")
            shown.append(line[:3] + (line[3:].removeprefix(prefix) or "./"))
    return {
        "branch": git.ask("branch", "--show-current") or None,
        "commits": commits.split("\n")[:-1],
        "uncommitted": shown,
        "uncommitted_total": len(changed),
    }
