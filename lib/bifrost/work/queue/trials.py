"""Each repo's last trial. One that could not get as far as the tests holds the repo's tasks."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.base.errors import InvalidFile
from bifrost.base.files import name_for
from bifrost.evidence import git_settings
from bifrost.evidence.git import GitError
from bifrost.spool import signals, stored
from bifrost.spool.layout import Spool
from bifrost.spool.records.recipe import Finding, RecipeTrial
from bifrost.work.sandbox import digest
from bifrost.work.task.request import Request


def last(config: Config, repo: Path) -> RecipeTrial | None:
    """None unless it was of today's recipe. A blocked one lasts until the repo changes."""
    with suppress(OSError, InvalidFile):
        trial = stored.RECIPE_TRIAL.load(_file(config, repo))
        is_mended = trial["finding"] == "blocked" and trial["files"] != _files(repo)
        return trial if trial["recipe"] == _recipe(config, repo) and not is_mended else None
    return None


def record(config: Config, repo: Path, finding: Finding, summary: str) -> RecipeTrial:
    trial: RecipeTrial = {
        "repo": str(repo),
        "recipe": _recipe(config, repo),
        "files": _files(repo) if finding == "blocked" else None,
        "at": clock.now(),
        "finding": finding,
        "summary": summary,
    }
    _file(config, repo).parent.mkdir(mode=0o700, exist_ok=True)
    stored.RECIPE_TRIAL.save(_file(config, repo), trial)
    signals.wake_watcher(Spool(config.spool_dir))
    return trial


def hold_on(config: Config, repo: Path) -> str | None:
    """Why the repo's tasks wait, and the ways on."""
    if (trial := last(config, repo)) is None or trial["finding"] != "blocked":
        return None
    return (
        f"{trial['summary']} Mend that and run `bifrost try`, or have an agent work the recipe out "
        "with `bifrost try --agent AGENT`. A task that is to mend it needs skip_trial "
        "(--skip-trial)."
    )


def _file(config: Config, repo: Path) -> Path:
    return config.spool_dir / "trials" / f"{name_for(repo)}.{stored.RECIPE_TRIAL.name}"


def _recipe(config: Config, repo: Path) -> str:
    settings = replace(config.for_repo(repo), known_failures=())
    return digest.of(settings, config.sandbox == "off", config.verify_network)


def _files(repo: Path) -> str | None:
    with suppress(GitError, OSError):
        git = git_settings.without_filters(repo)
        edits = git.run("diff", "--no-ext-diff", "--no-textconv", "--ignore-submodules", "HEAD")
        new = git.run("ls-files", "--others", "--exclude-standard")
        return digest.of(git.commit_named("HEAD"), edits, new)
    return None


def applies_to(request: Request) -> bool:
    """A trial speaks for the user's folder, and so for no task that starts from anything else."""
    starts_elsewhere = request.from_task or request.continues or request.base_commit
    return not (starts_elsewhere or request.is_job or request.skip_trial or request.judges)
