"""What the lifecycle asks of each kind of job: a coding task, a Grok job, an opinion."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bifrost.base.config import Config
from bifrost.spool.layout import Task
from bifrost.spool.locks import Lock
from bifrost.spool.records.status import Plan
from bifrost.work.run.supervisor import TaskSupervisor
from bifrost.work.sandbox.site import Site
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request


@dataclass(frozen=True)
class Run:
    """A task that is claimed and has a site."""

    config: Config
    task: Task
    request: Request
    plan: Plan
    site: Site
    supervisor: TaskSupervisor
    lock: Lock


@dataclass(frozen=True)
class EarlierAttempt:
    what_failed: str
    # The conversation to go on with.
    session_id: str | None


class JobKind(Protocol):
    """One instance serves one task, so it may keep what its attempts share."""

    def admit(self, config: Config, request: Request, plan: Plan) -> Path:
        """Check a waiting request against the config. Returns where its repo_path leads now."""

    def site(self, config: Config, task: Task, request: Request) -> Site:
        """Where its programs are to run."""

    def attempt(self, run: Run, earlier: EarlierAttempt | None) -> Outcome:
        """Do the work and record its changes. Reports, audit and seal are the lifecycle's."""


KindOf = Callable[[Request], JobKind]
