"""The exit for git and code hosts: a commit's message, a branch's name, a pull request's text."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from bifrost.base import fences
from bifrost.base.config import Config
from bifrost.base.text import clip, code, counted, printable
from bifrost.evidence.audit.unseen import SECRET_CHECKS
from bifrost.spool import stored
from bifrost.work.forge import markup
from bifrost.work.outgoing import redacted, redactor_for
from bifrost.work.review import words
from bifrost.work.review.details import Details
from bifrost.work.review.loaded import LoadedTask, Tasks

TASK_TRAILER = "Bifrost-Task"
BRANCH_PREFIX = "bifrost/"
_MOST_LINES = 60
_MOST_FINDINGS = 10
# GitHub takes 65,536 characters, and escaping can double a text.
_ROOM = 24_000
# Their details quote tests that nobody but the user is to see.
_UNSEEN = dict(zip(SECRET_CHECKS, ("The held-back tests", "The checker's tests"), strict=True))
_UNSEEN_PROOFS = {"held_back": "held-back test", "checker": "independently written test"}


def branch_for(config: Config, task_id: str) -> str:
    lowered = title(config, task_id).lower()
    return BRANCH_PREFIX + ("-".join(re.findall(r"[^\W_]+", lowered))[:48].rstrip("-") or "task")


def title(config: Config, task_id: str) -> str:
    task = _redacted(config, task_id).task
    text = clip(printable(" ".join(_without_paths(config, task_id, task.title).split())), 100)
    return (markup.plain(text) if task.issue else text) or "Do the planned work"


def message(config: Config, task_id: str) -> str:
    """The plan and the report are indented, so that no line of theirs reads as a trailer."""
    task = _redacted(config, task_id).task
    accounts = {
        # An issue's text is a stranger's, and the commit is in the user's name.
        "The plan": "" if task.issue else task.plan,
        "Feedback on an earlier try": task.request.feedback or "",
        "The agent's report": task.message,
    }
    parts = [title(config, task_id), *_closes(task)]
    for heading, text in accounts.items():
        if text := _shortened(_without_paths(config, task_id, text)):
            parts += [f"{heading}:", textwrap.indent(markup.plain(text), "    ")]
    trailers = {
        TASK_TRAILER: task.id,
        "Bifrost-Verdict": task.verdict,
        "Bifrost-Proof": task.proof["kind"] if task.proof else "unchecked",
    }
    parts.append("\n".join(f"{name}: {value}" for name, value in trailers.items()))
    return "\n\n".join(parts) + "\n"


def markdown(config: Config, task_id: str) -> str:
    heading = f"## {markup.prose(title(config, task_id))}"
    return "\n\n".join(filter(None, [heading, *summary_and_evidence(config, task_id)])) + "\n"


def summary_and_evidence(config: Config, task_id: str) -> tuple[str, str]:
    """Both in Markdown. The summary says what was asked, and what each try did about it."""

    def public(text: str) -> str:
        short = clip(_shortened(_without_paths(config, task_id, text)), _ROOM // len(texts))
        return markup.prose(short)

    task = (shown := _redacted(config, task_id)).task
    tries = [task]
    while (name := tries[0].request.continues) and Tasks.of(config).find(name):
        tries.insert(0, _redacted(config, name).task)
    # The patch agent only says that it applied the plan.
    reports = (m for each in tries if not _is_a_patcher(config, each.agent) for m in each.messages)
    texts = ["" if task.issue else task.plan, *reports]
    said = dict.fromkeys(public(markup.without_reports(text)) for text in texts)
    summary = "\n\n".join(filter(None, [*said, *_closes(task)]))
    return summary, "\n".join(f"- {public(line)}" for line in _evidence(shown))


def _is_a_patcher(config: Config, agent: str) -> bool:
    return agent in config.agents and config.agents[agent].profile == "patch"


def _evidence(shown: Details) -> Iterator[str]:
    task = shown.task
    yield f"Verdict: **{task.verdict}**. Bifrost tested and audited this work by {task.agent}."
    yield f"Change: {words.size(task.changes)}"
    yield from (f"{code(run['command'])}: {run['after']['text']}" for run in shown.runs)
    if (proof := task.proof) and (noun := _UNSEEN_PROOFS.get(proof["kind"])):
        yield f"Proof: {counted(len(proof['tests']), noun)} failed before it, and passed with it."
    elif proof:
        yield f"Proof: {proof['detail']}"
    yield from filter(None, [task.mended])
    findings = [each for each in (*task.reasons, *task.notes) if each["detail"] != task.mended]
    for check in findings[:_MOST_FINDINGS]:
        grade = {"fail": "Failure", "warn": "Warning"}.get(check["result"], "Note")
        unseen = _UNSEEN.get(check["name"])
        detail = f"{unseen} did not all pass." if unseen else " ".join(check["detail"].split())
        yield f"{grade}: {clip(detail, 500)}"
    if rest := findings[_MOST_FINDINGS:]:
        yield f"And {counted(len(rest), 'more finding')}."
    yield from [words.UNCONFINED] * task.is_unconfined


def _closes(task: LoadedTask) -> list[str]:
    """Its issue, or else those that the plan says it closes. A diff or a log only quotes."""
    named = markup.CLOSED.findall("\n".join([task.title, *fences.blanked(task.plan.splitlines())]))
    numbers = [task.issue.rpartition("/")[2]] if task.issue else dict.fromkeys(named)
    return [f"Closes #{number}." for number in numbers]


def _redacted(config: Config, task_id: str) -> Details:
    return redacted(Details.of(config, task_id), redactor_for(config))


def _without_paths(config: Config, task_id: str, text: str) -> str:
    """A file of the repo goes by its name there, and any other of the user's by its last part."""
    task = Tasks.of(config).get(task_id)
    runtime = task.evidence(stored.RUNTIME)
    for folder in (*([runtime["folder"]] if runtime else ()), str(task.request.repo)):
        text = re.sub(rf"(?<![\w.])(?:file://)?{re.escape(folder)}[/\\](?=\.?\w)", "", text)
    places = (config.spool_dir, config.workspace, Path.home(), Path.home().resolve())
    roots = "|".join(re.escape(str(place)) for place in places if place.name)
    rooted = rf"(?<![\w.])(?:file://)?(?:{roots})(?![\w-])(?:[/\\]([^\s/\\`'\"]+))*"
    return re.sub(rooted, lambda found: found[1] or "…", text)


def _shortened(text: str) -> str:
    lines = [clip(printable(line.rstrip(), keep="\t"), 2000) for line in text.strip().splitlines()]
    rest = lines[_MOST_LINES:]
    return "\n".join(
        lines[:_MOST_LINES] + [f"[and {counted(len(rest), 'more line')}]"] * bool(rest)
    )
