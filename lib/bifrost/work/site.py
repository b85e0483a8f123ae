"""Where a task's programs run, for how long, and what they are given."""

import os
import secrets
import socket
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.config import Agent, Config
from bifrost.base.documents import Json
from bifrost.process import tree
from bifrost.process.command import Command
from bifrost.spool.layout import Task
from bifrost.work.request import Request

# Tells a program, and a Bifrost server that it may start, that it runs inside a task.
TASK_VARIABLE = "BIFROST_TASK_ID"
_BRIDGE_SECRETS = ("SAFE_BIFROST_OWNER_TOKEN", "CONTROL_PLANE_API_KEY", "OPENAI_ADMIN_KEY")
# Left by a git hook that started us, they would point the task's git at another repository.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


@dataclass(frozen=True)
class Site:
    config: Config
    task_id: str
    folder: Path
    scratch: Path
    confinement: str
    run_id: str
    deadline: float

    @classmethod
    def plan(cls, config: Config, task: Task, request: Request) -> "Site":
        return cls(
            config,
            task.id,
            folder=request.repo,
            scratch=task.scratch,
            confinement="none",
            run_id=secrets.token_hex(16),
            deadline=time.time() + request.timeout_seconds,
        )

    @classmethod
    def of(cls, config: Config, task: Task) -> "Site":
        saved = task.load("runtime.json")
        facts = (saved[key] for key in ("confinement", "run_id", "deadline"))
        return cls(config, task.id, Path(saved["folder"]), task.scratch, *facts)

    def as_json(self) -> Json:
        """runtime.json. The pid is for people to read; nothing ever signals it."""
        return {
            "folder": str(self.folder),
            "confinement": self.confinement,
            "run_id": self.run_id,
            "deadline": self.deadline,
            "host": socket.gethostname(),
            "runner_pid": os.getpid(),
        }

    def environment(self, agent: Agent | None = None) -> dict[str, str]:
        withheld = {*_BRIDGE_SECRETS, *_GIT_PLACES, self.config.owner_token_variable}
        env = {name: value for name, value in os.environ.items() if name not in withheld}
        if agent:
            passed = {name: self.config.variable(name) for name in agent.pass_env}
            env |= {name: value for name, value in passed.items() if value is not None}
            env |= agent.env
        return env | {tree.MARKER: self.run_id, TASK_VARIABLE: self.task_id}

    def command(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        logs: tuple[Path, Path],
        *,
        stdin: Path | None = None,
        copy: Path | None = None,
    ) -> Command:
        """A command that works in the task's folder, or in a `copy` that stands in for it."""
        if copy:
            argv = [argv[0], *(word.replace(str(self.folder), str(copy)) for word in argv[1:])]
        return Command(argv, copy or self.folder, env, *logs, stdin)
