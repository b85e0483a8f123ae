"""Which verify commands a task runs: those that it names or its repo's own, perhaps narrowed."""

from bifrost.base.commands import tidied
from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.errors import Blocked
from bifrost.base.text import clip
from bifrost.evidence.outcomes.commands import working_folder
from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.toolchains.selection import Selection
from bifrost.work.task.request import Request


class OwnersCommand(str):
    """Only a command line can give one: no client and no task file can pass for the owner."""


def from_the_owner(arguments: Json) -> list[str]:
    given = arguments.get("verify_commands") or ()
    return [tidied(command) for command in given if isinstance(command, OwnersCommand)]


def allowed_for(config: Config, request: Request) -> list[str]:
    return [*config.allowed_commands(request.repo), *request.owner_commands]


def checked_commands(config: Config, request: Request) -> list[str]:
    """The commands, each once, if all are allowed. Checking its own result changes nothing."""
    named = [*request.verify_commands, *filter(None, [(request.test_command or "").strip()])]
    allowed = allowed_for(config, request)
    selection = _selection(config, request)
    narrow = {command: _narrowed(command, request, selection) for command in allowed}
    commands = []
    for command in map(tidied, named or config.for_repo(request.repo).verify):
        if command not in allowed and command not in narrow.values():
            raise Blocked(
                "test_command_not_allowlisted",
                f"{clip(command, 200)!r} is not an allowed test command.",
                f"Use one of {allowed}, or ask the workspace's owner to add "
                f"it to allowedTestCommands in {config.path.name}."
                + " To run a part of the tests, give test_files or test_names."
                * config.test_selection,
            )
        working_folder(command)  # It refuses one that needs a shell, or leaves the repo.
        commands.append(narrow.get(command) or command)
    if selection and set(commands).isdisjoint(narrow.values()):
        raise Blocked(
            "invalid_test_selection",
            f"Bifrost cannot narrow any of {commands} to those tests.",
            "Name a command that calls the test runner itself and chooses no tests of its own, "
            "or leave the selection out.",
        )
    return list(dict.fromkeys(commands))


def without_selection(config: Config, request: Request) -> list[str]:
    """A task's commands as they were before they were narrowed."""
    if not request.test_files and not request.test_names:
        return request.verify_commands
    selection = Selection.checked(request.repo, request.test_files, request.test_names)
    whole = {_narrowed(c, request, selection): c for c in allowed_for(config, request)}
    return [whole.get(command, command) for command in request.verify_commands]


def _selection(config: Config, request: Request) -> Selection | None:
    if not request.test_files and not request.test_names:
        return None
    if not config.test_selection:
        raise Blocked(
            "invalid_test_selection",
            "test_files and test_names are not permitted.",
            "Leave them out, or ask the workspace's owner to set allowTestSelection in "
            f"{config.path.name}.",
        )
    return Selection.checked(request.repo, request.test_files, request.test_names)


def _narrowed(command: str, request: Request, selection: Selection | None) -> str | None:
    return toolchains.narrowed(command, request.repo, selection) if selection else None
