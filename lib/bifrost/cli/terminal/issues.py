"""`submit --issue` and `submit --label`: each issue becomes a plan, once."""

import sys

from bifrost.base.errors import BifrostError
from bifrost.base.files import name_for, write_text
from bifrost.base.text import clip
from bifrost.cli.terminal import asking
from bifrost.cli.terminal.command import Command
from bifrost.work.forge import hosts, reading
from bifrost.work.forge.project import Project
from bifrost.work.queue import submit
from bifrost.work.task.request import Request, checked_repo


def queue(cli: Command, given: dict[str, object]) -> dict[str, list[Request]]:
    """The tasks, by the name of their issue."""
    config, console = cli.config, cli.console
    if cli.title or given["idempotency_key"]:
        raise BifrostError("An issue has its own title, and is queued once without a key.")
    if cli.label is not None and (not cli.label.strip() or "," in cli.label):
        raise BifrostError("--label takes the name of one label, with no comma.")
    asked = asking.for_each_agent(config, given)
    project = hosts.required(checked_repo(config, asked[0]["repo_path"]))
    # Unlike an idempotency key, a mark outlasts the pruning of its task.
    (marks := cli.spool.prepare().root / "issues").mkdir(0o700, exist_ok=True)
    listed = project.labelled(cli.label) if cli.label else {_number(project, cli.issue): ""}
    # All are read before any is queued, since the host may refuse at any point.
    plans = {}
    for number, known in sorted(listed.items()):
        if (marks / name_for(f"{project.host} {known}")).exists():
            continue
        issue = project.issue(number)
        try:
            plans[number] = issue, reading.plan_of(issue, cli.label)
        except BifrostError as refusal:
            if not cli.label:
                raise
            console.line(f"Skipped issue {number}. {refusal}", sys.stderr)
    queued = {}
    for number, (issue, plan) in plans.items():
        if (mark := marks / name_for(key := f"{project.host} {issue.id}")).exists():
            console.line(f"Issue {number} was queued before.", sys.stderr)
        once = [each | {"idempotency_key": key} for each in asked]
        queued[f"Issue {number}"] = submit.with_plan(config, *plan, once, issue.url)
        write_text(mark, issue.url)
    return queued


def _number(project: Project, given: str) -> int:
    place, _, number = given.strip().removeprefix("#").partition("#")[0].rstrip("/").rpartition("/")
    own = f"{project.host}/{project.path}".lower()
    places = ("", *(f"{own}/{kind}" for kind in ("issues", "-/issues", "-/work_items")))
    if not (number.isdecimal() and len(number) < 10 and place.lower().split("://")[-1] in places):
        message = f"{clip(given, 200)!r} is not an issue of {project.host}/{project.path}."
        raise BifrostError(message, "Give its number or its address.")
    return int(number)
