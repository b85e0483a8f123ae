"""What a profile declares: how to start one kind of agent, and how to read what it printed."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bifrost.base.config import Agent, Config
from bifrost.base.documents import Json

MAX_MESSAGE_BYTES = 20_000


@dataclass(frozen=True)
class Job:
    config: Config
    agent: Agent
    program: str
    repo: Path
    # Where the agent works: the repo, or a worktree of it.
    folder: Path
    prompt: str
    prompt_file: Path
    plan_file: Path
    sandboxed: bool
    # The conversation to go on with, if this is a second try.
    session_id: str | None = None
    # The agent is given no tool that writes, and the sandbox shows it the folder read-only.
    read_only: bool = False


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    stdin: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Output:
    stdout: Path
    stderr: Path
    exit_code: int | None

    def events(self) -> Iterator[Json]:
        """Each line of stdout that is a JSON object."""
        with suppress(FileNotFoundError), self.stdout.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, RecursionError):
                    if isinstance(event := json.loads(line), dict):
                        yield event


@dataclass
class Report:
    """What the agent says of its run. `error` fails the task, whatever the exit code."""

    message: str = ""
    error: str | None = None
    session_id: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class State:
    """A folder, or a file, that an agent keeps in the user's home.

    In the sandbox it is a throwaway copy with read-only subfolders, except as named here.
    """

    path: str
    # A variable that moves it, and the start of `path` that the variable stands for.
    moved_by: tuple[str, str] | None = None
    # Subfolders that are written for real.
    conversations: tuple[str, ...] = ()
    # JSON files whose refreshed tokens are carried back.
    sign_in: tuple[str, ...] = ()
    # Entries that each run starts without, and may make for itself.
    fresh: tuple[str, ...] = ()
    is_file: bool = False

    def place(self, env: Mapping[str, str]) -> Path:
        if self.moved_by and (base := env.get(self.moved_by[0])):
            return Path(base, Path(self.path).relative_to(self.moved_by[1])).resolve()
        return Path(env.get("HOME") or Path.home(), self.path).resolve()


@dataclass(frozen=True)
class Profile:
    program: str
    launch: Callable[[Job], Launch]
    read: Callable[[Output], Report]
    # What the sandbox must let through. A variable's name may hold `*`.
    state: tuple[State, ...] = ()
    variables: tuple[str, ...] = ()
