"""Python, with uv."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.work.sandbox.toolchains import python_environment, python_tests
from bifrost.work.sandbox.toolchains.needs import Project


def is_used_in(folder: Path) -> bool:
    return (folder / "uv.lock").is_file() and (folder / "pyproject.toml").is_file()


def test_command(folder: Path) -> str | None:
    if not python_tests.files_in(folder):
        return None
    has_pytest = b'name = "pytest"' in read_small(folder / "uv.lock")
    if not has_pytest and python_tests.use_unittest(folder):
        return f"uv run python {python_tests.unittest_arguments(folder)}"
    return f"uv run {_option_for_pytest(folder)}pytest"


def _option_for_pytest(folder: Path) -> str:
    """uv installs the default groups by itself, and any other group or extra only if asked."""
    with suppress(ValueError, AttributeError, TypeError):
        settings = tomllib.loads(read_small(folder / "pyproject.toml").decode("utf-8-sig"))
        project, groups = settings.get("project", {}), settings.get("dependency-groups", {})
        own = settings.get("tool", {}).get("uv", {})
        defaults = own.get("default-groups", ["dev"])
        installed = [*project.get("dependencies", ()), *own.get("dev-dependencies", ())]
        installed += [entry for name in groups if name in defaults for entry in groups[name]]
        included = (entry.get("include-group") for entry in installed if isinstance(entry, dict))
        installed += [entry for name in list(included) for entry in groups.get(name, ())]
        if defaults != "all" and not _holds_pytest(installed):
            for flag, lists in (("group", groups), ("extra", project.get("optional-dependencies"))):
                for name in lists or ():
                    if _holds_pytest(lists[name]) and re.fullmatch(r"\w[\w.-]*", name):
                        return f"--{flag} {name} "
    return ""


def _holds_pytest(requirements: Sequence[object]) -> bool:
    return any(str(requirement).lower().startswith("pytest") for requirement in requirements)


def other_commands(folder: Path) -> list[str]:
    return ["uv run pytest"] if python_tests.files_in(folder) else []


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
