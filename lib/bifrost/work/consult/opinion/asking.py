"""Asking for an opinion."""

from bifrost.base.config import Agent, Config
from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import clip
from bifrost.spool import stored
from bifrost.spool.layout import Spool, Task
from bifrost.work.agents import registry
from bifrost.work.consult.jobs import start
from bifrost.work.consult.jobs.disclosure import Preview, require_acknowledgement
from bifrost.work.consult.opinion import found, material
from bifrost.work.queue import submit
from bifrost.work.sandbox import trust
from bifrost.work.task.request import Request


class OpinionPreview(Preview):
    reviewer: str
    also_sent: list[str]


def reviewer(config: Config, name: str) -> Agent:
    agent = registry.configured(config, name)
    if agent.profile == "patch":
        raise BifrostError(f"The agent {name!r} has no model.", "Name another as the reviewer.")
    if not registry.keeps_itself_read_only(agent) and (obstacle := trust.obstacle(config)):
        raise Blocked(
            "agent_cannot_be_read_only",
            f"Only the sandbox could keep the agent {name!r} from writing, and {obstacle}",
            "Mend that, or name a reviewer that has a native profile.",
        )
    if registry.find_program(config, agent) is None:
        raise registry.missing(config, agent)
    return agent


def preview(config: Config, task_id: str, name: str) -> OpinionPreview:
    service = _service(reviewer(config, name))
    disclosure = material.of(config, Spool(config.spool_dir).get(task_id))
    also = ["the plan", "the agent's last message", "the end of the tests' output", "the audit"]
    return {"reviewer": name, "also_sent": also, **disclosure.preview(service)}


def ask(config: Config, task_id: str, name: str, *, adversarial: bool, acknowledged: bool) -> str:
    """The id of the opinion. One that was asked for in the same way is not paid for twice."""
    agent, spool = reviewer(config, name), Spool(config.spool_dir)
    require_acknowledgement(acknowledged, _service(agent))
    submit.refuse_nesting()
    task = spool.get(task_id)
    material.of(config, task)
    original = Request.of(task)
    request = Request.for_job(
        config,
        found.KIND,
        agent=agent.name,
        repo=original.repo,
        title=clip(f"Opinion on: {original.title}", 160),
        timeout_seconds=config.default_timeout,
        job={"of": task.id, "adversarial": adversarial},
    )

    def earlier() -> str | None:
        same = (
            each["task_id"]
            for each in found.opinions(spool, task.id)
            if (each["reviewer"], each["adversarial"]) == (agent.name, adversarial)
            and not each["error"]
        )
        return next(same, None)

    return start.start(config, request, found.name_for(task.id), f"Review {task.id}.", earlier)


def ask_by_default(config: Config, task: Task) -> None:
    """For a task that has just ended. To name a reviewer in the config is to agree to it."""
    result = task.load_if_sound(stored.RESULT)
    if not config.reviewer or not result or result["verdict"] == "fail":
        return
    if not (request := Request.of(task)).is_job and not request.judges:
        ask(config, task.id, config.reviewer, adversarial=False, acknowledged=True)


def _service(agent: Agent) -> str:
    return f"the model provider of the agent {agent.name!r}"
