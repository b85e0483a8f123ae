"""What only a toolchain knows: its folders, caches and installs, and how to choose tests."""

from pathlib import Path

from bifrost.base.commands import folder_of, joined, split_command
from bifrost.evidence.outcomes.commands import working_folder
from bifrost.work.sandbox.toolchains import cargo, go, maven, npm, python
from bifrost.work.sandbox.toolchains.selection import Selection
from bifrost.work.sandbox.toolchains.usual import verify_commands as verify_commands

ALL = (npm.TOOLCHAIN, python.UV, python.VENV, cargo.TOOLCHAIN, go.TOOLCHAIN, maven.TOOLCHAIN)


def narrowed(command: str, repo: Path, selection: Selection) -> str | None:
    """The command that runs only the selected tests, if a toolchain knows how to say that."""
    words, folder = split_command(command), working_folder(command)
    only = selection.seen_from(folder)
    found = (each.narrowed(words, repo / folder, only) for each in ALL if only)
    return next((joined(narrow, folder_of(command)) for narrow in found if narrow), None)
