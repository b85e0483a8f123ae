"""A reviewer's run."""

from dataclasses import replace
from pathlib import Path

from bifrost.base.config import Agent, Config
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.status import Plan
from bifrost.work.agents import registry
from bifrost.work.consult.jobs import instructions, reading
from bifrost.work.consult.jobs.disclosure import Disclosure
from bifrost.work.consult.opinion import asking, material
from bifrost.work.run.kind import EarlierAttempt, Run
from bifrost.work.sandbox.site import Site, require_sandbox
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request, checked_repo

_PURPOSE = (
    "Another agent carried out a plan. Give a second opinion on its work: does the diff do what "
    "the plan asks, all of it and nothing else, and do the tests show that?"
)


class Opinion:
    def admit(self, config: Config, request: Request, plan: Plan) -> Path:
        asking.reviewer(config, request.agent)
        require_sandbox(config)
        return checked_repo(config, request.repo_path)

    def site(self, config: Config, task: Task, request: Request) -> Site:
        usual, agent = Site.plan(config, task, request), _reviewer(config, request)
        return reading.plan_site(usual, agent, reading.usual_folder(task), keeps_conversation=False)

    def attempt(self, run: Run, earlier: EarlierAttempt | None) -> Outcome:
        disclosure = material.of(run.config, run.task.spool.get(run.request.job["of"]))
        return reading.attempt(run, disclosure, lambda: _ask(run, disclosure))


def _reviewer(config: Config, request: Request) -> Agent:
    agent = asking.reviewer(config, request.agent)
    if not registry.keeps_itself_read_only(agent):
        return agent
    return replace(agent, args=registry.profile_of(agent).for_reading(agent.args))


def _ask(run: Run, disclosure: Disclosure) -> Outcome:
    request = run.request
    text = instructions.review(_PURPOSE, request.job["adversarial"], disclosure, run.site.folder)
    result = reading.ask_agent(run, _reviewer(run.config, request), text, disclosure)
    if result == outcome.DONE and not run.task.load(stored.AGENT)["message"].strip():
        return Outcome("failed", "agent_failed", "The reviewer ended without an answer.")
    if result.reason == "timeout":
        return result.explained(
            f"The reviewer timed out after {request.timeout_seconds} s. "
            f"Raise defaultTaskTimeoutSeconds in {run.config.path.name}."
        )
    return result
