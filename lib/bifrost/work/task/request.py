"""What a task was asked to do, and the checks that it passes when made and again when run."""

import hmac
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal

from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.errors import Blocked, InvalidFile
from bifrost.evidence import seal
from bifrost.guard.paths import Workspace
from bifrost.guard.sensitive import SensitivePaths
from bifrost.spool import stored
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.consult import JobSettings
from bifrost.work.task import options
from bifrost.work.task.options import TaskOptions

Kind = Literal["task", "grok-task", "grok-prompt", "grok-review", "opinion", "check"]


@dataclass(frozen=True)
class Request(TaskOptions):
    """task.json, which is written once."""

    task_id: str
    plan_id: str
    title: str
    agent: str
    workspace_root: str
    repo_path: str
    resolved_repo_path: str
    created_at: str
    kind: Kind = "task"
    retry_of: str | None = None
    retry_count: int = 0
    feedback: str | None = None
    # Where a person took the held-back tests from. None if they are a client's.
    held_back_folder: str | None = None
    # It named no command, so a retry takes those that its repo has by then.
    takes_repo_commands: bool = False
    # Those that a person gave on the command line, and that the allowlist lacks.
    owner_commands: list[str] = field(default_factory=list)
    owner_signature: str | None = None
    # What `base` meant when the task was queued.
    base_commit: str | None = None
    base_branch: str | None = None
    # For a retry in a worktree: the task whose result it goes on from, or whose patch it is to
    # fit to its own base.
    continues: str | None = None
    resolves: str | None = None
    # A retry that was asked to start again.
    fresh: bool = False
    # For a retry with no agent: the task whose agent made the patch.
    judges: str | None = None
    # It acts on a stranger's text, or on a result that did.
    untrusted: bool = False
    # For every kind but "task": what the server's tool was asked, once past its gates.
    job: JobSettings = field(default_factory=lambda: JobSettings())

    @classmethod
    def for_job(
        cls,
        config: Config,
        kind: Kind,
        *,
        agent: str,
        repo: Path,
        title: str,
        timeout_seconds: int,
        job: JobSettings,
    ) -> "Request":
        return cls(
            task_id="",
            plan_id="",
            title=title,
            agent=agent,
            workspace_root=str(config.workspace),
            repo_path=repo.relative_to(config.workspace).as_posix(),
            resolved_repo_path=str(repo),
            timeout_seconds=timeout_seconds,
            created_at="",
            kind=kind,
            job=job,
        )

    @classmethod
    def of(cls, task: Task) -> "Request":
        saved = task.load(stored.REQUEST)
        if saved["task_id"] != task.id:
            raise InvalidFile(f"{task.path / 'task.json'} belongs to another task.")
        request = cls(**{f.name: saved[f.name] for f in fields(cls) if f.name in saved})
        # Whoever can write a task's folder could say that its commands are the owner's.
        signatures = (each.owner_signature or "" for each in (request, request.signed(task.spool)))
        is_signed = hmac.compare_digest(*map(ascii, signatures))
        return request if is_signed else replace(request, owner_commands=[])

    def signed(self, spool: Spool) -> "Request":
        facts = [self.task_id, self.resolved_repo_path, self.owner_commands]
        signature = seal.signature(facts, seal.ensure_key(spool)) if self.owner_commands else None
        return replace(self, owner_signature=signature)

    @classmethod
    def unknown(cls, task: Task, created_at: str) -> "Request":
        """What can be said of a task whose task.json is damaged."""
        return cls(task.id, "", "", "", "", "", "", created_at)

    @property
    def repo(self) -> Path:
        return Path(self.resolved_repo_path)

    @property
    def is_job(self) -> bool:
        return self.kind != "task"

    @property
    def read_only(self) -> bool:
        return self.is_job and not self.job.get("write")

    @property
    def has_work_to_accept(self) -> bool:
        return not self.read_only and self.kind != "check"

    def as_json(self) -> Json:
        # What the task is comes first, for a person who reads the file.
        names = sorted(vars(self), key=lambda name: name in options.STORED)
        return {name: getattr(self, name) for name in names if name != "job" or self.job}


def workspace_of(config: Config) -> Workspace:
    return Workspace(config.workspace, SensitivePaths(config.sensitive_paths), config.own_files)


def checked_repo(config: Config, given: str | None) -> Path:
    remedy = "Give a folder in the workspace, or '.' for all of it; list_workspace shows them."
    if not given or not given.strip():
        raise Blocked("repo_path_required", "repo_path is required.", remedy)
    repo = workspace_of(config).resolve(given, "create_task")
    details = {"operation": "create_task", "path": given, "resolved_repo_path": str(repo)}
    if ".git" in (part.lower() for part in repo.relative_to(config.workspace).parts):
        raise Blocked("sensitive_path_blocked", f"{given!r} is inside .git.", remedy, **details)
    if not repo.exists():
        raise Blocked("repo_path_not_found", f"{given!r} does not exist.", remedy, **details)
    if not repo.is_dir():
        raise Blocked("repo_path_not_directory", f"{given!r} is not a folder.", remedy, **details)
    return repo


def checked_timeout(config: Config, seconds: int | None) -> int:
    if seconds is None:
        return config.default_timeout
    if not 1 <= seconds <= config.max_timeout:
        raise Blocked(
            "invalid_timeout",
            f"timeout_seconds must be from 1 to {config.max_timeout}.",
            f"Leave it out for {config.default_timeout}, or ask the workspace's owner to raise "
            f"maxTaskTimeoutSeconds in {config.path.name}.",
        )
    return seconds
