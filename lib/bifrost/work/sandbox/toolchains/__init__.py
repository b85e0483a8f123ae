"""How projects are built and tested. Each toolchain is one module, and nothing else names one."""

from pathlib import Path

from bifrost.base.commands import folder_of, joined, split_command
from bifrost.evidence.outcomes.commands import working_folder
from bifrost.work.sandbox.toolchains import cargo, go, make, maven, npm, uv, venv
from bifrost.work.sandbox.toolchains.protocol import Toolchain
from bifrost.work.sandbox.toolchains.selection import Selection

ALL: tuple[Toolchain, ...] = (npm, uv, venv, cargo, go, maven, make)


def used_in(folder: Path) -> list[Toolchain]:
    return [toolchain for toolchain in ALL if toolchain.is_used_in(folder)]


def verify_commands(folder: Path) -> list[str]:
    """What runs all of a project's tests, each once."""
    found = {each: command for each in used_in(folder) if (command := each.test_command(folder))}
    # Beside another toolchain, a Makefile mostly calls that one.
    return [command for each, command in found.items() if each is not make or len(found) == 1]


def likely_commands(folder: Path) -> list[str]:
    """All that its developers may run to check a change."""
    commands = (
        command
        for each in used_in(folder)
        for command in (each.test_command(folder), *each.other_commands(folder))
    )
    return list(dict.fromkeys(filter(None, commands)))


def narrowed(command: str, repo: Path, selection: Selection) -> str | None:
    """The command that runs only the selected tests, if a toolchain knows how to say that."""
    words, folder = split_command(command), working_folder(command)
    only = selection.seen_from(folder)
    found = (each.narrowed(words, repo / folder, only) for each in ALL if only)
    return next((joined(narrow, folder_of(command)) for narrow in found if narrow), None)
