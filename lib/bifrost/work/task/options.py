"""A task's options. Each is declared here, once.

From here it reaches create_task, `bifrost submit`, dropped files and task.json. The two shipped
schemas must name it too, and tests/work/task/test_options.py fails until they do.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal, TypeVar

from bifrost.base.documents import Json
from bifrost.work.task import held_back

MAX_VERIFY_COMMANDS = 20

T = TypeVar("T")
Isolation = Literal["none", "worktree"]

_TEXT = {"type": "string"}


@dataclass(frozen=True)
class Option:
    schema: Json
    # What create_task says of it.
    description: str
    # Its flag in `bifrost submit`, with any placeholder, and what --help says of it.
    usage: str = ""
    help: str | None = None
    # The `reason` with which a malformed value is refused.
    reason: str | None = None

    @property
    def flag(self) -> str:
        return self.usage.partition(" ")[0]

    @property
    def metavar(self) -> str | None:
        return self.usage.partition(" ")[2] or None


def _option(default: T, *described: Any, **more: Any) -> T:
    """A field with its default, and the arguments of its `Option`."""
    metadata = {"option": Option(*described, **more)}
    return field(default_factory=partial(copy, default), metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    verify_commands: list[str] = _option(
        [],
        {"type": "array", "items": _TEXT, "maxItems": MAX_VERIFY_COMMANDS},
        "Allowed commands (see list_agents). Default: the repo's own.",
        "--verify CMD",
        "a test command; default: the repo's own, from the config",
        reason="invalid_verify_commands",
    )
    test_command: str | None = _option(
        None, _TEXT, "One more verify command.", reason="test_command_not_allowlisted"
    )
    test_files: list[str] = _option(
        [],
        {"type": "array", "items": _TEXT, "maxItems": 50},
        "Only these tests, if list_agents allows.",
        "--test-file PATH",
        "run only this test file",
        reason="invalid_test_selection",
    )
    test_names: list[str] = _option(
        [],
        {"type": "array", "items": _TEXT, "maxItems": 50},
        "Likewise, by name.",
        "--test-name NAME",
        "run only the tests with this name",
        reason="invalid_test_selection",
    )
    held_back_tests: dict[str, str] = _option(
        {},
        {"type": "object", "additionalProperties": _TEXT},
        "{path: content} of new test files that the agent never sees.",
        "--held-back FOLDER",
        "tests that the agent never sees, each at its path from the repo",
        reason=held_back.REASON,
    )
    checker: str | None = _option(
        None,
        _TEXT,
        "An agent to write such tests.",
        "--checker AGENT",
        "an agent that writes unseen tests; default: the config's; '' for none",
        reason="invalid_checker",
    )
    timeout_seconds: int = _option(
        0,
        {"type": "integer"},
        "For agent and tests together.",
        "--timeout SECONDS",
        "the limit for the agent and the tests together",
        reason="invalid_timeout",
    )
    baseline: bool = _option(
        False,
        {"type": "boolean"},
        "Also run the commands on the base.",
        "--baseline",
        "also run the commands on the base",
    )
    skip_trial: bool = _option(
        False,
        {"type": "boolean"},
        "To mend a broken build.",
        "--skip-trial",
        "run though the repo's set-up or build fails, to mend it",
    )
    isolation: Isolation = _option(
        "none",
        _TEXT | {"enum": ["none", "worktree"]},
        "worktree: work in a copy. none: in the user's folder.",
        "--isolation",
        "worktree works in a copy; default: the config's defaultIsolation",
    )
    base: str | None = _option(
        None,
        _TEXT,
        "A commit to start from.",
        "--base REF",
        "start from this commit, without your uncommitted work",
        reason="invalid_base",
    )
    from_task: str | None = _option(
        None,
        _TEXT,
        "A task whose result to start from.",
        "--from ID",
        "wait for that task, and start from its result",
    )
    depends_on: list[str] = _option(
        [],
        {"type": "array", "items": _TEXT, "maxItems": 100},
        "Task ids that must end as done first.",
        "--depends-on ID",
        "start only after that task is done",
    )
    max_attempts: int = _option(
        1,
        {"type": "integer", "minimum": 1, "maximum": 5},
        "Tries, each told what failed before.",
        "--max-attempts",
        "how often the agent may try; default 1",
    )


STORED: Mapping[str, Option] = {f.name: f.metadata["option"] for f in fields(TaskOptions)}
# All that create_task and `bifrost submit` take. The key is about the call, not about the task.
OFFERED: Mapping[str, Option] = {
    **STORED,
    "idempotency_key": Option(
        _TEXT,
        "A repeated call with it returns the same task.",
        "--idempotency-key KEY",
        "the same key again gives the same task",
    ),
}


def given_in(arguments: Json, **defaults: object) -> Json:
    """The options that a client's arguments or a task file set."""
    given = {name: arguments[name] for name in STORED if arguments.get(name) is not None}
    return defaults | given
