"""What a profile declares: how to start one kind of agent, and how to read what it printed."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from bifrost.base.config import Agent, Config
from bifrost.base.documents import Json
from bifrost.base.files import write_text
from bifrost.process import sandbox
from bifrost.work.agents.clouds import Cloud
from bifrost.work.agents.steps import Step

UNFINISHED = "It stopped in the middle of its turn."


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
    # The agent gets its read-only command line, and the sandbox shows it the folder read-only.
    read_only: bool = False

    @property
    def settings(self) -> list[str]:
        """The model and the arguments that the config gives."""
        return [*(["--model", self.agent.model] if self.agent.model else []), *self.agent.args]

    @property
    def is_under_srt(self) -> bool:
        """There no sandbox of the agent's own can start, so it must be off."""
        return self.sandboxed and sandbox.backend(self.config.sandbox_backend).NAME == "srt"

    @property
    def variables(self) -> dict[str, str]:
        return {**os.environ, **self.agent.env}

    def resume(self, word: str) -> list[str]:
        return [word, self.session_id] if self.session_id else []

    def default(self, flag: str, value: str) -> list[str]:
        """An option that the config's own arguments may replace, except in a read-only run."""
        given = any(word.partition("=")[0] == flag for word in self.agent.args)
        return [] if given and not self.read_only else [flag, value]

    def file(self, name: str, text: str) -> Path:
        """A file that the agent can read and, in the sandbox, not change."""
        path = self.prompt_file.with_name(name)
        write_text(path, text)
        return path

    def prompt_without_mentions(self, at_sign: str) -> Path:
        """The prompt, for a program that would send its model any file named as `@path`."""
        if "@" not in self.prompt:
            return self.prompt_file
        note = f"In this message every at sign is written {at_sign}. Leave that backslash out."
        return self.file("escaped-prompt.md", f"{note}\n\n{self.prompt.replace('@', at_sign)}")


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    stdin: Path | None = None
    # None takes a variable away.
    env: Mapping[str, str | None] = field(default_factory=dict)


@dataclass
class Report:
    """What the agent says of its run. `error` fails the task, whatever the exit code."""

    message: str = ""
    error: str | None = None
    session_id: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    # An edit that it was not allowed, with no edit made after it.
    refused_edit: str | None = None
    # The error is the agent's own account, and not only that its turn is unfinished.
    gave_cause: bool = False
    # More figures that count from the start of the conversation, besides the reader's.
    running_totals: tuple[str, ...] = ()
    # Its background jobs, by description, and whether each is only a command.
    jobs: dict[str, bool] = field(default_factory=dict)
    # Those that still ran when its last turn ended.
    left_running: list[str] = field(default_factory=list)
    # Its turn is over, and it stays at most for commands, such as a server that never ends.
    is_idle: bool = False

    def spend(self, sent: object, received: object, cost: object = None) -> None:
        """Add to the usage whichever of these are sound figures."""
        if type(sent) is int and sent >= 0:
            self.input_tokens = (self.input_tokens or 0) + sent
        if type(received) is int and received >= 0:
            self.output_tokens = (self.output_tokens or 0) + received
        if isinstance(cost, int | float) and 0 <= cost < 1e9:
            self.cost_usd = round((self.cost_usd or 0) + cost, 10)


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
    # JSON files whose tokens are shared with the user and with other tasks.
    sign_in: tuple[str, ...] = ()
    # The item of a Mac's keychain that it uses there in place of the first of those.
    keychain: Callable[[Mapping[str, str]], str] = lambda _env: ""
    # The files in which the user names providers and MCP servers. A name may hold `*`.
    settings: tuple[str, ...] = ()
    # Entries that each run starts without, and may make for itself. A name may hold `*`.
    fresh: tuple[str, ...] = ()
    # A variable, and the place among the conversations to which it sends the agent's database.
    # The user's own database holds approvals too, and so stays out of the sandbox.
    database: tuple[str, str] | None = None
    # Whether that only lists the conversations, by their full paths, and can be made anew.
    database_is_an_index: bool = False
    is_file: bool = False
    # The locks that it holds during a refresh: folders that it makes, and files that it flocks.
    # The last part of a name may hold `*`.
    lock_folders: tuple[str, ...] = ()
    lock_files: tuple[str, ...] = ()

    def named(self, env: Mapping[str, str]) -> Path:
        if self.moved_by and (base := env.get(self.moved_by[0])):
            return Path(base, Path(self.path).relative_to(self.moved_by[1])).absolute()
        return Path(env.get("HOME") or Path.home(), self.path)

    def place(self, env: Mapping[str, str]) -> Path:
        return self.named(env).resolve()


@dataclass(frozen=True)
class Reader:
    """How to read an agent that prints JSON events."""

    # What one event shows the agent doing.
    steps: Callable[[Json], Iterable[Step]]
    # Enter in the report what one event says of the conversation, the outcome and the usage.
    note: Callable[[Json, Report], None]
    # The report's figures that count from the start of the conversation, not of the run.
    running_totals: tuple[str, ...] = ()


@dataclass(frozen=True)
class Profile:
    program: str
    launch: Callable[[Job], Launch]
    reader: Reader | None = None
    # What a person does to sign in. It ends the sentence "To sign in, ...".
    sign_in: str = ""
    # What the sandbox must let through. A variable's name may hold `*`.
    state: tuple[State, ...] = ()
    variables: tuple[str, ...] = ()
    # Its provider and its sign-in, as sandboxAllow.hosts would name them.
    hosts: Callable[[Agent, Mapping[str, str]], Iterable[str]] = lambda _agent, _env: ()
    # How the options begin that choose a provider or tune the model, besides --model and -m.
    model_options: tuple[str, ...] = ()
    # The cloud providers that the owner's variables and settings choose. Never a repo's.
    clouds: Callable[[Agent, Mapping[str, str]], Iterable[Cloud]] = lambda _agent, _env: ()
    # Whether, outside our sandbox, it confines its own commands as ours would.
    has_own_sandbox: Callable[[Agent], bool] = lambda _agent: False
    # Whether a conversation can go on in another folder. Some would work in the first one.
    resumes_elsewhere: bool = False
    # Whether it tries an overloaded provider again and again, and prints nothing of that.
    retries_in_silence: bool = False

    def for_reading(self, args: Sequence[str]) -> tuple[str, ...]:
        """Of a config's arguments, those about the model. Any other could undo a read-only run."""
        kept, keeping = [], False
        for word, following in pairwise([*args, ""]):
            if word.startswith("-"):
                option = word.replace("=", " ", 1) if "=" in word else f"{word} {following}"
                keeping = option.startswith(("--model ", "-m ", *self.model_options))
            if keeping:
                kept.append(word)
        return tuple(kept)
