"""Starting a check. A person at a terminal asks for it, so its commands need no allow-list."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bifrost.base.commands import split_command, tidied
from bifrost.base.config import Config, NoConfig, find_config, interpret, load_config
from bifrost.base.errors import BifrostError, Blocked, InvalidFile
from bifrost.base.spelling import real_path
from bifrost.evidence.repository import Repository, locate
from bifrost.work.consult import checked_in
from bifrost.work.consult.check.span import Span
from bifrost.work.consult.grok import place
from bifrost.work.consult.jobs import start as jobs
from bifrost.work.queue import submit
from bifrost.work.sandbox import toolchains, trust
from bifrost.work.sandbox.worktree import history
from bifrost.work.task.options import MAX_VERIFY_COMMANDS
from bifrost.work.task.request import Request, checked_repo, checked_timeout

NO_AGENT = "no agent"


@dataclass
class Subject:
    """The folder to check, and the config that the check runs under."""

    config: Config
    folder: Path
    repository: Repository
    # Things that the person may have expected otherwise.
    remarks: list[str] = field(default_factory=list)


def subject(config_given: str | None, repo_given: str | None) -> Subject:
    """The user's config serves if its workspace holds the repository. Otherwise none is needed."""
    remarks: list[str] = []
    config = _users_config(config_given, remarks)
    folder = _folder(config, repo_given or ".")
    if (repository := locate(folder)) is None:
        raise BifrostError(f"{folder} is in no git repository.", "Name one with --repo.")
    folder = folder if repo_given else repository.top
    if config and not repository.top.is_relative_to(config.workspace):
        remarks.append(f"{config.path} is not used: its workspace does not hold {repository.top}.")
        config = None
    config = config or place.unconfigured(str(folder), place.state_folder()).config
    if not history.may_share(repository, config):
        raise BifrostError(
            f"The git history of {folder} is kept in a place that tasks may not read.",
            "Clone the repository, and check the clone.",
        )
    return Subject(config, checked_repo(config, str(folder)), repository, remarks)


def _users_config(given: str | None, remarks: list[str]) -> Config | None:
    with suppress(NoConfig):
        path = find_config(given)
        try:
            checked_in.refuse_unless_named(given, path)
        except InvalidFile:
            # In CI the checkout is the stranger's work, and a config there could open the sandbox.
            remarks.append(f"{path} is checked in, so it is not used. Trust it with --config.")
            return None
        return load_config(given)
    return None


def _folder(config: Config | None, given: str) -> Path:
    for start in (Path.cwd(), *([config.workspace] if config else [])):
        if (folder := real_path(start / os.path.expanduser(given))).is_dir():
            return folder
    raise BifrostError(f"--repo {given} is not a folder.", "Give the repository's path.")


def commands_for(asked: Subject, given: list[str]) -> list[str]:
    """Those given, or else the repo's own, or else what its files suggest."""
    own = asked.config.for_repo(asked.folder).verify
    commands = [
        *dict.fromkeys(map(tidied, given or own or toolchains.verify_commands(asked.folder)))
    ]
    if len(commands) > MAX_VERIFY_COMMANDS:
        raise BifrostError(f"The limit is {MAX_VERIFY_COMMANDS} commands.", "Put them in a script.")
    for command in commands:
        split_command(command)
    return commands


def start(
    asked: Subject,
    span: Span,
    plan: tuple[str, str] | None,
    commands: list[str],
    *,
    timeout: int | None,
    unconfined: bool,
) -> str:
    """Returns the task's id. `plan` is a title and its content."""
    submit.refuse_nesting()
    config = _for_a_check(asked.config, unconfined)
    title, content = plan or span.as_plan()
    request = Request.for_job(
        config,
        "check",
        agent=NO_AGENT,
        repo=asked.folder,
        title=title,
        timeout_seconds=checked_timeout(config, timeout),
        job={
            "write": True,
            "head_commit": span.head,
            "plan_is_messages": plan is None,
            "unconfined": unconfined,
        },
    )
    request = replace(
        request, isolation="worktree", base_commit=span.base, verify_commands=commands
    )
    name = f"check {span.head[:10]}"
    return jobs.start(config, request, name, content, lambda: None, differs_from_its_file=True)


def _for_a_check(config: Config, unconfined: bool) -> Config:
    if unconfined and config.sandbox == "required":
        raise BifrostError(f"{config.path} requires the sandbox.", "Leave out --no-sandbox.")
    if not unconfined and (obstacle := trust.obstacle(config)):
        raise Blocked(
            "sandbox_unavailable",
            f"A check runs code that may be a stranger's, and needs the sandbox, but {obstacle}",
            "Mend that. If you trust the commits, or this machine is thrown away afterwards and "
            "holds no secret, give --no-sandbox.",
        )
    changed = {"sandbox": "off" if unconfined else "required", "findProof": True}
    return interpret(config.settings | changed, config.path)
