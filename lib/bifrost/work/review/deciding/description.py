"""The exit for git and code hosts: a commit's message, a branch's name, a pull request's text."""

import re
import textwrap

from bifrost.base.config import Config
from bifrost.base.text import clip, code, counted, fenced, printable
from bifrost.work.outgoing import redacted, redactor_for
from bifrost.work.review import words
from bifrost.work.review.details import Details
from bifrost.work.review.loaded import LoadedTask

TASK_TRAILER = "Bifrost-Task"
BRANCH_PREFIX = "bifrost/"
_MOST_LINES = 60


def branch_for(config: Config, task_id: str) -> str:
    title = _redacted(config, task_id).task.title.lower()
    return BRANCH_PREFIX + ("-".join(re.findall(r"[^\W_]+", title))[:48].rstrip("-") or "task")


def message(config: Config, task_id: str) -> str:
    """The plan and the report are indented, so that no line of theirs reads as a trailer."""
    task = _redacted(config, task_id).task
    parts = [clip(printable(" ".join(task.title.split())), 100) or "Do the planned work"]
    for heading, text in _accounts(task):
        parts += [f"{heading}:", textwrap.indent(_shortened(text), "    ")]
    trailers = {
        TASK_TRAILER: task.id,
        "Bifrost-Verdict": task.verdict,
        "Bifrost-Proof": task.proof["kind"] if task.proof else "unchecked",
    }
    parts.append("\n".join(f"{name}: {value}" for name, value in trailers.items()))
    return "\n\n".join(parts) + "\n"


def markdown(config: Config, task_id: str) -> str:
    """Whatever a planner or an agent wrote is in code marks, where it pings and links nothing."""
    task = (shown := _redacted(config, task_id)).task
    evidence = [
        f"Verdict: **{task.verdict}**",
        *([f"Proof: {code(task.proof['detail'])}"] if task.proof else []),
        f"Change: {words.size(task.changes)}",
        *(f"{code(run['command'])}: {run['after']['text']}" for run in shown.runs),
        *(f"**{check['result']}**: {code(check['detail'])}" for check in task.reasons),
        *(f"Note: {code(check['detail'])}" for check in task.notes),
        f"Task: {code(task.id)}, by {code(task.agent)}",
    ]
    parts = [f"## {code(task.title)}", "\n".join(f"- {line}" for line in evidence)]
    for heading, text in _accounts(task):
        parts += [f"### {heading}", fenced(_shortened(text))]
    return "\n\n".join(parts) + "\n"


def _redacted(config: Config, task_id: str) -> Details:
    return redacted(Details.of(config, task_id), redactor_for(config))


def _accounts(task: LoadedTask) -> list[tuple[str, str]]:
    texts = {
        "The plan": task.plan,
        "Feedback on an earlier try": task.request.feedback or "",
        "The agent's report": task.message,
    }
    return [(heading, text) for heading, text in texts.items() if text.strip()]


def _shortened(text: str) -> str:
    lines = [clip(printable(line.rstrip(), keep="\t"), 2000) for line in text.strip().splitlines()]
    rest = lines[_MOST_LINES:]
    return "\n".join(
        lines[:_MOST_LINES] + [f"[and {counted(len(rest), 'more line')}]"] * bool(rest)
    )
