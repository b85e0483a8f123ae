"""From what a person gives `submit`, in flags or in front matter, to create_task's arguments."""

import os
from functools import partial
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.spelling import real_path
from bifrost.work import views
from bifrost.work.task.options import OFFERED

FLAGS = {name: option for name, option in OFFERED.items() if option.flag}


def for_each_agent(config: Config, given: Json) -> list[Json]:
    """`given` holds `agent`, which is a list, `repo`, and any of FLAGS."""
    if not given.get("agent"):
        remedy = f"Give --agent, one of {sorted(config.agents)}, or set defaultAgent in the config."
        raise BifrostError("No agent is named.", remedy)
    several = len(given["agent"]) > 1
    if several and given.get("idempotency_key"):
        raise BifrostError("One idempotency key names one task.", "Give one --agent, or no key.")
    shared: Json = {name: given.get(name) for name in FLAGS}
    # A person may shorten an id.
    full_id = partial(views.full_id, config)
    shared["from_task"] = shared["from_task"] and full_id(shared["from_task"])
    shared["depends_on"] = shared["depends_on"] and [*map(full_id, shared["depends_on"])]
    if shared["from_task"] and given.get("repo") is None:
        shared["repo_path"] = views.task_status(config, shared["from_task"])["repo_path"]
    else:
        shared["repo_path"] = repo_path(config, given.get("repo"))
    if several:
        shared["isolation"] = "worktree"
    return [shared | {"agent": agent} for agent in given["agent"]]


def repo_path(config: Config, given: str | None) -> str:
    here = real_path(os.path.expanduser(given or "."))
    if here.is_dir() and here.is_relative_to(config.workspace):
        _refuse_two_readings(config, given or ".", here)
        return here.relative_to(config.workspace).as_posix()
    if given is None:
        raise BifrostError(
            f"The current folder is not in the workspace, {config.workspace}.",
            "Name the repository with --repo.",
        )
    return given


def _refuse_two_readings(config: Config, given: str, here: Path) -> None:
    """A project's package often has the project's own name."""
    there = real_path(config.workspace / os.path.expanduser(given))
    starts_here = given.replace(os.sep, "/").partition("/")[0] in (".", "..")
    if not starts_here and there != here and there.is_dir():
        raise BifrostError(
            f"--repo {given} could mean {there}, counted from the workspace, "
            f"or {here}, counted from this folder.",
            f"Give the full path, or ./{given} for the second.",
        )
