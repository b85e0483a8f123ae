"""Where a task ran, and what its agent said of itself."""

from typing import NotRequired, TypedDict

from bifrost.spool.records.common import Confinement, Stored
from bifrost.spool.records.verification import Example

MAX_MESSAGE_BYTES = 20_000
OWN_WORDS = "No plan was given, so the author's own words stood in for it: the commit messages."


class Runtime(Stored):
    folder: str
    # The path at which its programs find that folder.
    seen_as: NotRequired[str]
    confinement: Confinement
    run_id: str
    deadline: float
    host: str
    # For people to read. Nothing ever signals it.
    runner_pid: int
    warnings: NotRequired[list[str]]


class Hosts(Stored):
    hosts: list[str]


class Traffic(TypedDict):
    """The hosts that a task's programs asked the sandbox for."""

    reached: list[str]
    refused: list[str]
    # Allowed, but they gave no answer.
    unreachable: list[str]


class Network(TypedDict, total=False):
    network: Traffic


class Start(Stored):
    commit: str | None
    branch: str | None
    # Whether the user's uncommitted work was among its files.
    uncommitted: bool
    # The task whose result it is stacked on. The three above are those of the stack's bottom.
    from_task: str | None
    # The task whose result this retry went on from. It started where that did, and covers both.
    continues: str | None


class Commits(Stored):
    """What `bifrost check` judged."""

    head: str
    plan_is_messages: bool
    # What the commits change, and neither the patch nor another finding shows.
    not_in_patch: list[str]


class Usage(TypedDict):
    """What the agent did not report is unknown, not zero."""

    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


class Repair(TypedDict):
    # How many of the checker's tests failed before it.
    caught: int
    shown: list[Example]
    # Why the try before it stands, if it does.
    undone: str | None


class CheckerReport(Stored, Usage):
    agent: str
    # Its new test files, by their paths from the repo.
    tests: dict[str, str]
    error: str | None
    # Why it was not started, though the task has a checker.
    not_needed: NotRequired[str]
    # The tests that an agent was shown, in this task or an earlier try. They prove nothing.
    seen: NotRequired[list[Example]]
    repair: NotRequired[Repair]


class AgentReport(Stored, Usage):
    exit_code: int | None
    message: str
    error: str | None
    session_id: str | None
    refused_edit: NotRequired[str | None]
    running_totals: NotRequired[dict[str, float]]
    # Its background jobs that were cut off, since they outlasted its last turn.
    left_running: NotRequired[list[str]]
    # What the daily budget kept from following this run.
    over_budget: NotRequired[str]
