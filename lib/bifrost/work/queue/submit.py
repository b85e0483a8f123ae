"""Turning a client's arguments into a pending task."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import clip
from bifrost.evidence import decisions
from bifrost.spool import stored
from bifrost.spool.intake import Intake, intake
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.status import Plan
from bifrost.work.agents import registry
from bifrost.work.agents.nesting import enclosing_task
from bifrost.work.queue import bases, presence, retries, unseen
from bifrost.work.queue.commands import checked_commands, from_the_owner
from bifrost.work.sandbox.site import require_sandbox_for
from bifrost.work.task import options, plans, status
from bifrost.work.task.request import Request, checked_repo, checked_timeout

MAX_PENDING_TASKS = 10_000


def create_task(config: Config, arguments: Json) -> tuple[Request, bool]:
    """Queue a task. The flag says that its idempotency key had already made it."""
    plan, _ = plans.find_plan(config, arguments["plan_id"])
    request = checked(config, arguments, plan)
    require_a_start(config, request.agent)
    key = arguments.get("idempotency_key")
    with intake(Spool(config.spool_dir)) as writer:
        if key and (earlier := writer.recall(key)):
            return _same_as(writer.spool.read(earlier.id, Request.of), request), True
        return enqueue(writer, request, plan, key=key), False


def with_plan(
    config: Config, title: str, content: str, asked: list[Json], issue: str | None = None
) -> list[Request]:
    """Save a plan and queue each task that is asked for on it, or else do neither."""
    with intake(Spool(config.spool_dir)) as writer:
        plan = plans.new_plan(config, writer, title, content)
        if issue:
            plan["issue"] = issue
        requests = [checked(config, arguments, plan) for arguments in asked]
        for request in requests:
            require_a_start(config, request.agent)
        key = asked[0].get("idempotency_key")
        if issue and key and (queued := writer.recall(key)):
            return [writer.spool.read(queued.id, Request.of)]
        if earlier := made_before(config, writer, requests[0], plan, key):
            return [earlier]
        writer.add_plan(plan)
        return [enqueue(writer, request, plan, key=key) for request in requests]


def made_before(
    config: Config, writer: Intake, request: Request, plan: Plan, key: str | None
) -> Request | None:
    """The task that an idempotency key has made already, from a plan with the same content."""
    if not key or (earlier := writer.recall(key)) is None:
        return None
    first = writer.spool.read(earlier.id, Request.of)
    is_same_plan = plans.find_plan(config, first.plan_id)[0]["content"] == plan["content"]
    return _same_as(first, replace(request, plan_id=first.plan_id) if is_same_plan else request)


def retry_task(
    config: Config,
    task_id: str,
    agent: str | None,
    feedback: str | None,
    *,
    fresh: bool = False,
    onto: str | None = None,
    no_agent: bool = False,
    by_a_person: bool = False,
) -> Request:
    """A person's own feedback skips the tripwire, since it may well name what it forbids."""
    spool = Spool(config.spool_dir)

    def read(task: Task) -> tuple[Request, Plan]:
        if (feedback or no_agent) and not task.ended:
            what = "judge" if no_agent else "give feedback on"
            raise BifrostError(
                f"The task is still {task.state}, so there is nothing to {what}.",
                "Wait for it to end, or cancel it, then retry.",
            )
        return Request.of(task), task.load(stored.PLAN)

    original, plan = spool.read(task_id, read)
    if original.is_job:
        raise Blocked(
            "job_not_retryable",
            f"{original.task_id} is a job of the kind {original.kind}, which has its own gates.",
            "Run `bifrost check` again."
            if original.kind == "check"
            else "Call the tool that started it again.",
        )
    if feedback:
        plans.check("Feedback", feedback, tripwire=not by_a_person)
    # What the original waited for has had its turn; waiting again could only cancel the retry.
    awaited = (status.in_its_place(spool, name) for name in original.depends_on)
    unfinished = [task.id for task in awaited if task and not task.ended]
    arguments = original.as_json() | {"agent": agent or original.agent, "depends_on": unfinished}
    if original.takes_repo_commands:
        arguments["verify_commands"] = []
    if config.checker is True and original.checker == original.agent:
        written = spool.get(original.task_id).load_if_sound(stored.CHECKER)
        if not (written and written["tests"]):  # The new agent checks itself, as the old one did.
            arguments["checker"] = None
    if no_agent:
        arguments |= {"checker": original.checker or "", "max_attempts": 1}
    request = replace(
        allowed(config, arguments, plan),
        retry_of=original.task_id,
        retry_count=original.retry_count + 1,
        feedback=feedback,
        fresh=fresh,
    )
    task = spool.get(original.task_id)
    if no_agent:
        refuse_nesting()
        request = retries.without_an_agent(request, task, original)
    else:
        require_a_start(config, request.agent)
        if onto is None:
            request = retries.placed(request, task, original)
        else:
            request = retries.onto(config, request, task, onto)
    with intake(spool) as writer:
        return enqueue(writer, request, plan)


def with_todays_commands(config: Config, task: Task, request: Request) -> Request:
    """For a pending task, under its lock. Its repo's recipe may have been mended as it waited."""
    if request.takes_repo_commands:
        today = checked_commands(config, replace(request, verify_commands=[]))
        if today and today != request.verify_commands:
            request = replace(request, verify_commands=today)
            task.save(stored.REQUEST, request.as_json())
    return request


def checked(config: Config, arguments: Json, plan: Plan) -> Request:
    """The request that these arguments make, still without an id, if the config allows it."""
    persons = unseen.from_a_person(arguments) | {"owner_commands": from_the_owner(arguments)}
    request = allowed(config, arguments | persons, plan)
    unseen.require_new(request)
    return bases.checked(config, request, arguments.get("isolation"))


def allowed(config: Config, arguments: Json, plan: Plan) -> Request:
    """The part of `checked` that is asked again when a task starts, and for a retry."""
    agent = registry.configured(config, arguments["agent"])
    repo = checked_repo(config, arguments.get("repo_path"))
    test_command = (arguments.get("test_command") or "").strip() or None
    plans.check(plan["title"], plan["content"])
    spool, listed = Spool(config.spool_dir), config.allowed_commands(repo)
    request = Request(
        task_id="",
        plan_id=plan["plan_id"],
        title=plan["title"],
        agent=agent.name,
        workspace_root=str(config.workspace),
        repo_path=arguments["repo_path"],
        resolved_repo_path=str(repo),
        created_at="",
        held_back_folder=arguments.get("held_back_folder"),
        takes_repo_commands=not (arguments.get("verify_commands") or test_command),
        owner_commands=[c for c in arguments["owner_commands"] if c not in listed],
        **options.given_in(arguments, isolation=config.default_isolation),
    )
    request = replace(
        request,
        test_command=test_command,
        verify_commands=checked_commands(config, request),
        timeout_seconds=checked_timeout(config, arguments.get("timeout_seconds")),
        depends_on=[spool.get(name).id for name in request.depends_on],
    )
    below = spool.find(request.from_task or "")
    is_inherited = below and spool.read(below.id, status.request_or_stand_in).untrusted
    if "issue" in plan or is_inherited or arguments.get("untrusted"):
        if arguments.get("isolation") == "none":
            message = "The task of an issue may not run in your folder."
            raise BifrostError(message, "Leave isolation out.")
        request = replace(request, untrusted=True, isolation="worktree")
        require_sandbox_for(config, request)
    return unseen.checked(config, request)


def enqueue(
    writer: Intake,
    request: Request,
    plan: Plan,
    key: str | None = None,
    dropped: Path | None = None,
    reserve: Callable[[str], None] | None = None,
) -> Request:
    """`reserve` is given the task's id before anyone else can see the task."""
    if not dropped:
        require_room(writer, 1)
    # An old plan's id may be longer than ours; the task's must still be a file name.
    name = request.plan_id.removeprefix("plan_").encode()[:210].decode(errors="ignore")
    request = replace(request, task_id=f"task_{writer.stamp()}_{name}", created_at=clock.now())
    request = request.signed(writer.spool)
    if reserve:
        reserve(request.task_id)
    if key:
        writer.remember(key, request.task_id)
    files: dict[str, Mapping[str, object]] = {
        stored.REQUEST.name: request.as_json(),
        stored.PLAN.name: plan,
        stored.STATUS.name: status.initial(request),
    }
    writer.add_task(request.task_id, files, dropped)
    if (original := writer.spool.find(request.retry_of or "")) and original.ended:
        decisions.settle(original, request.task_id, "it was retried.")
    return request


def require_room(writer: Intake, more: int) -> None:
    if (pending := len(os.listdir(writer.spool.root / "pending"))) + more > MAX_PENDING_TASKS:
        raise BifrostError(
            f"The queue is full: {pending:,} tasks are pending, and {MAX_PENDING_TASKS:,} may be.",
            "Wait for some to end, or cancel them.",
        )


def refuse_nesting() -> None:
    if outer := enclosing_task():
        raise Blocked(
            "nested_task",
            f"This request comes from inside {clip(outer, 240)}, and a task may start no other.",
            "Do the work yourself, or say in your final message what is left to do.",
        )


def require_a_start(config: Config, name: str) -> None:
    refuse_nesting()
    agent = config.agents[name]
    # Behind a launcher the program need only exist on the machine that runs the task.
    if not config.launcher and not presence.can_start(config, agent):
        raise registry.missing(config, agent)


def _same_as(earlier: Request, request: Request) -> Request:
    spelling = {name: getattr(request, name) for name in ("repo_path", "takes_repo_commands")}
    unstamped = replace(earlier, task_id="", created_at="", owner_signature=None, **spelling)
    # The base may have moved since.
    then = replace(request, base_commit=earlier.base_commit, base_branch=earlier.base_branch)
    if unstamped != then:
        raise BifrostError(
            f"That idempotency_key already made {earlier.task_id}, from other arguments.",
            "Repeat the same arguments to get that task, or use a new key for a new one.",
        )
    return earlier
