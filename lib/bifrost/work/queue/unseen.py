"""Whether a task may have the held-back tests and the checker that it asks for."""

import os
from dataclasses import replace
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.errors import Blocked
from bifrost.base.spelling import real_path
from bifrost.evidence import repository
from bifrost.evidence.laying import obstacle_above
from bifrost.work.agents import registry
from bifrost.work.sandbox import trust
from bifrost.work.sandbox.site import is_sandboxed
from bifrost.work.task import held_back
from bifrost.work.task.request import Request


def takes_held_back_tests(config: Config) -> bool:
    """From a client."""
    return config.held_back_tests and is_sandboxed(config)


def from_a_person(arguments: Json) -> Json:
    """Only a command line can give a Path: no client and no task file can pass for a person."""
    if not isinstance(given := arguments.get("held_back_tests"), Path):
        return {"held_back_folder": None}
    folder = real_path(given.expanduser())
    return {"held_back_tests": held_back.in_folder(folder), "held_back_folder": str(folder)}


def checked(config: Config, request: Request) -> Request:
    request = replace(request, checker=_checker(config, request))
    if not request.held_back_tests:
        return request
    if not request.held_back_folder:
        _require_leave(config)
    _require_commands(request, held_back.REASON, "held-back tests")
    return replace(request, held_back_tests=held_back.tidied(request.held_back_tests))


def require_new(request: Request) -> None:
    """Not asked of a retry, whose original may have made a file of the same name."""
    if request.held_back_folder:
        _require_apart(Path(request.held_back_folder), request.repo)
    for path in request.held_back_tests:
        if in_the_way := obstacle_above(request.repo, path) or _existing(request.repo, path):
            raise Blocked(
                held_back.REASON,
                f"{path} cannot be held back, since the repo has {in_the_way} already.",
                "Held-back tests are new files. Give it another name.",
            )


def _existing(repo: Path, path: str) -> str | None:
    return path if os.path.lexists(repo / path) else None


def _require_leave(config: Config) -> None:
    if not config.held_back_tests:
        raise Blocked(
            "held_back_tests_not_enabled",
            "held_back_tests is not permitted.",
            "Leave it out, or ask the workspace's owner to set heldBackTests in "
            f"{config.path.name}.",
        )
    if not is_sandboxed(config):
        cause = trust.obstacle(config) or f'sandbox is "off" in {config.path.name}.'
        raise Blocked(
            "sandbox_unavailable",
            f"Held-back tests are your own code, and run only in the sandbox, but {cause}",
            "Leave them out, or ask the workspace's owner to turn the sandbox on.",
        )


def _require_apart(folder: Path, repo: Path) -> None:
    found = repository.locate(repo)
    if folder.is_relative_to(found.top if found else repo) or repo.is_relative_to(folder):
        raise Blocked(
            held_back.REASON,
            f"The agent would be given {folder} with the repo.",
            "Keep held-back tests in a folder of their own, outside the repository.",
        )


def _checker(config: Config, request: Request) -> str | None:
    """An empty name declines the config's."""
    if request.checker is None:
        name = _by_default(config, request) if request.verify_commands else None
    else:
        name = request.checker
    if name:
        _require_commands(request, "invalid_checker", "a checker's tests")
        if registry.configured(config, name).profile == "patch":
            raise Blocked(
                "invalid_checker", f"The agent {name!r} has no model.", "Name another checker."
            )
    return name


def _by_default(config: Config, request: Request) -> str | None:
    if config.checker is not True:
        return config.checker or None
    # A custom command may be no model at all, and would only do its work a second time.
    return request.agent if config.agents[request.agent].profile not in (None, "patch") else None


def _require_commands(request: Request, reason: str, what: str) -> None:
    if not request.verify_commands:
        raise Blocked(
            reason, f"The task has no verify command to run {what}.", "Give it one that runs tests."
        )
