"""Queue a task again as a new one, and print its id. The agent is told what failed.

With feedback it goes on from what the first task left, and in a worktree its diff covers both.
Without, a task in a worktree starts again. A task in your folder finds that as it stands.
With --no-agent the same patch is judged again, by the config as it is now, and no token is spent.

example: bifrost retry last --feedback "Fix the code, and leave the tests alone." --wait
example: bifrost retry last --onto main
example: bifrost retry last --from-pr
"""

import sys

from bifrost.base.errors import BifrostError
from bifrost.cli.terminal import waiting
from bifrost.cli.terminal.command import Command, Parser, add_task_id
from bifrost.server.tasks import lifecycle
from bifrost.work.forge import hosts, reading
from bifrost.work.queue import submit
from bifrost.work.review.deciding import pull_requests
from bifrost.work.task import plans


def declare(parser: Parser) -> None:
    add_task_id(parser)
    add = parser.add_argument
    add("--feedback", metavar="TEXT", help="what to do differently")
    add("--from-pr", action="store_true", help="add its pull request's comments and failed checks")
    add("--agent", help="another agent to use")
    place = parser.add_mutually_exclusive_group().add_argument
    place("--fresh", action="store_true", help="start again, in a new conversation")
    place("--onto", metavar="BRANCH", help="resolve a conflict: make its change on that branch")
    place("--no-agent", action="store_true", help="only judge its patch again")
    add("--wait", action="store_true", help="follow it to its end, and exit as submit does")
    add("--json", action="store_true", help="print retry_task's reply; with --wait, the summary")


def run(cli: Command) -> int:
    if cli.from_pr:
        cli.feedback = "\n\n".join(filter(None, [cli.feedback, _review(cli)]))
    asked = {key: getattr(cli, key) for key in ("agent", "feedback", "fresh", "onto", "no_agent")}
    if cli.no_agent and (cli.agent or cli.feedback):
        raise BifrostError("--no-agent takes no --agent and no --feedback.", "Leave one out.")
    request = submit.retry_task(cli.config, cli.task_id, **asked, by_a_person=True)
    if cli.wait:
        return waiting.wait(cli, [request.task_id])
    if cli.json and not cli.no_agent:
        cli.console.json(lifecycle.retried(cli.config, request))
    else:
        waiting.leave(cli, [request.task_id])
    return 0


def _review(cli: Command) -> str:
    task = cli.task
    if not (pushed := pull_requests.latest(task.folder)) or not pushed["number"]:
        raise BifrostError("It has no pull request.", "`bifrost accept --pr` opens or finds one.")
    project = hosts.required(task.request.repo, task.start and task.start["branch"])
    feedback, notes = reading.feedback_from(project, pushed["number"])
    for note in notes:
        cli.console.line(note, sys.stderr)
    if not feedback:
        message = f"{pushed['url']} has no open comment of a collaborator, and no failed check."
        raise BifrostError(message, "Use --feedback alone.")
    plans.check("Feedback", feedback)  # Others wrote it, so the tripwire applies.
    return feedback
