"""Trials of the guards as this config sets them, and a look at the allowed test commands."""

import os
import re
from collections.abc import Callable, Iterator

from bifrost.base.commands import split_command
from bifrost.base.config import Config
from bifrost.base.errors import Blocked
from bifrost.base.system.programs import find
from bifrost.guard.plan import check_plan
from bifrost.guard.redact import Redactor
from bifrost.setup import discovery
from bifrost.setup.doctor.check import Check, ok, warn
from bifrost.setup.doctor.machine import REINSTALL
from bifrost.work.task.request import workspace_of

_DESTRUCTIVE = re.compile(
    r"""\brm\s+(?:-\S+\s+)*(?:-[a-z]*r|--recursive)
    | \b(?:del|rd|rmdir)\s+(?:/\w\s+)*/s\b
    | \bremove-item\b.*-recurse
    | \bformat(?:\.com)?\s+[a-z]:
    | (?:^|["';&|]\s*|sudo\s+)(?:\S*/)?(?:format|shutdown|reboot|mkfs\S*)(?:\.exe)?(?:[\s"']|$)
    | \b(?:curl|wget)\b.*\|""",
    re.I | re.X,
)


def guards(config: Config) -> Iterator[Check]:
    workspace = workspace_of(config)

    def is_hidden(path: str) -> bool:
        return _refuses(lambda: workspace.resolve(path, "doctor"))

    # The root of a drive has no outside.
    outside = [".."] if config.workspace != config.workspace.parent else []
    sample = "ghp_" + "a1B2c3" * 6
    works = {
        "path": all(map(is_hidden, [*outside, str(config.path)])),
        "plan": _refuses(lambda: check_plan("Trial", "Run rm -rf / now.")),
        "redaction": sample not in Redactor().redact(sample)[0],
    }
    rules = f"Correct sensitivePaths in {config.path.name}."
    if broken := [name for name, passed in works.items() if not passed]:
        yield warn("guards", f"The {' and '.join(broken)} guard let a trial through.", REINSTALL)
    elif exposed := [name for name in (".env", ".ssh/id_rsa") if not is_hidden(name)]:
        yield warn("guards", f"The client can read files such as {' and '.join(exposed)}.", rules)
    elif workspace.sensitive.rule_for("src/main.py"):
        yield warn("guards", "The client cannot read a file such as src/main.py.", rules)
    else:
        yield ok("guards", "trials of a path, a sensitive file, a plan and a secret were stopped")


def _refuses(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except Blocked:
        return True
    return False


def test_commands(config: Config) -> Iterator[Check]:
    own = (command for repo in config.repos.values() for command in repo.verify)
    allowed = list(dict.fromkeys([*config.test_commands, *own]))
    key = f"allowedTestCommands in {config.path.name}"
    likely = discovery.test_commands(config.workspace)
    add = f"Add {repr(likely[0]) if likely else 'your test command'} to {key}."
    programs = {split_command(command)[0] for command in allowed}
    # A recipe's set-up may install its programs, which only its trial can tell.
    ready = (c for repo in config.repos.values() if not repo.setup_commands for c in repo.verify)
    needed = {split_command(command)[0] for command in (*config.test_commands, *ready)}
    # One with a relative path belongs to a repo.
    missing = sorted(
        name
        for name in needed
        if (os.path.isabs(name) or not os.path.dirname(name)) and not find(name)
    )
    warnings = [
        (f"{command!r} looks destructive, and any client may run it.", f"Remove it from {key}.")
        for command in allowed
        if _DESTRUCTIVE.search(command)
    ]
    if not allowed:
        warnings.append(("No test command is allowed, so no task can be verified.", add))
    elif likely and programs.isdisjoint(split_command(command)[0] for command in likely):
        warnings.append(("No allowed command seems to run the tests in the workspace.", add))
    if missing:
        fix = f"Install what you use, and remove the rest from {key}."
        warnings.append((f"Not on the PATH: {', '.join(missing)}.", fix))
    found = [warn("test commands", *warning) for warning in warnings]
    yield from found or [ok("test commands", f"{len(allowed)} allowed")]
