"""Any agent that speaks the Agent Client Protocol.

What Bifrost starts is its own client, in `client.py`, and that starts the agent. So both run
inside the sandbox, and the runner reads the client's log as it would a CLI's.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import cast, get_args

from bifrost.base.config import Agent
from bifrost.base.documents import Json
from bifrost.base.system.killing import STOPS_ITS_OWN
from bifrost.work.agents.acp import known
from bifrost.work.agents.profile import UNFINISHED, Job, Launch, Profile, Reader, Report
from bifrost.work.agents.steps import Kind, Step


def launch(job: Job) -> Launch:
    usual, model = known.of(job.agent), job.agent.model
    option = ["--model", model] if model and usual.takes_model_option else []
    order = {
        "argv": [job.program, *(job.agent.args or usual.args), *option],
        "folder": str(job.folder),
        "session_id": job.session_id,
        "model": None if option else model,
        "read_only": job.read_only,
        "notices": usual.notices,
    }
    # -E, since the project's PYTHONPATH is meant for the agent's commands, and not for the client.
    client = [sys.executable, *STOPS_ITS_OWN, "-E", "-P", "-m", f"{__name__}.client"]
    return Launch([*client, json.dumps(order)], job.prompt_file)


def steps(event: Json) -> Iterator[Step]:
    match event:
        case {"step": kind, "text": str(text)} if kind in get_args(Kind):
            yield Step(cast(Kind, kind), text, event.get("call"))


def note(event: Json, report: Report) -> None:
    match event:
        case {"session_id": str(session_id)}:
            report.session_id, report.error = session_id, UNFINISHED
        case {"tokens": dict(tokens), "of": span}:
            is_total = span == "session"
            if is_total or not report.running_totals:
                if span != "request":
                    report.input_tokens = report.output_tokens = None
                report.spend(tokens.get("inputTokens"), tokens.get("outputTokens"))
                report.running_totals = ("input_tokens", "output_tokens") * is_total
        case {"cost_usd": cost}:
            report.cost_usd = None
            report.spend(None, None, cost)
        case {"error": str() | None as error}:
            report.error = error


def profile_of(agent: Agent) -> Profile:
    """The protocol says nothing of an agent's folders or hosts, so they go by its program."""
    return replace(
        known.of(agent).needs,
        program="",
        launch=launch,
        reader=Reader(steps, note, running_totals=("cost_usd",)),
        has_own_sandbox=lambda _: False,
        resumes_elsewhere=False,
    )
