"""Python, with uv."""

import re
from dataclasses import replace
from pathlib import Path

from bifrost.work.sandbox.toolchains import python_environment, python_tests
from bifrost.work.sandbox.toolchains.needs import Project


def is_used_in(folder: Path) -> bool:
    return (folder / "uv.lock").is_file() and (folder / "pyproject.toml").is_file()


narrowed = python_tests.narrowed


def _install(project: Project) -> list[list[str]]:
    extras = python_environment.lists_in_use(project, "project", "optional-dependencies")
    groups = python_environment.lists_in_use(project, "dependency-groups")
    chosen = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
    # Inexact, since the user may have installed more by hand.
    return [["uv", "sync", "--inexact", *chosen]]


def _settle(project: Project) -> list[list[str]]:
    """uv goes by the time of pyproject.toml, so in a new checkout it builds the project again."""
    syncs = any(re.match(r"(\S*/)?uv run\b", command) for command in project.verify_commands)
    return [["uv", "sync", "--inexact", "--frozen", "--offline"]] if syncs else []


NEEDS = replace(
    python_environment.SHARED,
    manifests=("pyproject.toml", "uv.lock"),
    root=lambda folders: next(filter(is_used_in, folders), None),
    install=_install,
    settle=_settle,
    ask=lambda _: python_environment.ASK_UV,
)
