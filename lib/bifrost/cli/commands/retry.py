"""Queue a task again as a new one, and print its id. The agent is told what failed.

With feedback it goes on from what the first task left, and in a worktree its diff covers both.
Without, a task in a worktree starts again. A task in your folder finds that as it stands.
With --no-agent the same patch is judged again, by the config as it is now, and no token is spent.

example: bifrost retry last --feedback "Fix the code, and leave the tests alone." --wait
example: bifrost retry last --onto main
example: bifrost retry last --from-pr
"""

import argparse
import sys

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.cli.terminal import waiting
from bifrost.cli.terminal.arguments import add_task_id, named_task
from bifrost.cli.terminal.console import Console
from bifrost.server.tasks import lifecycle
from bifrost.work import views
from bifrost.work.forge import hosts, reading
from bifrost.work.queue import presence, submit
from bifrost.work.review.deciding import pull_requests
from bifrost.work.review.loaded import Tasks
from bifrost.work.task import plans


def declare(parser: argparse.ArgumentParser) -> None:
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
    add("--json", action="store_true", help="as retry_task replies; with --wait, the summary")


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args)
    if args.from_pr:
        args.feedback = "\n\n".join(filter(None, [args.feedback, _review(config, console, name)]))
    asked = {key: getattr(args, key) for key in ("agent", "feedback", "fresh", "onto")}
    if args.no_agent and (args.agent or args.feedback):
        raise BifrostError("--no-agent takes no --agent and no --feedback.", "Leave one out.")
    request = submit.retry_task(config, name, **asked, no_agent=args.no_agent, by_a_person=True)
    if args.wait:
        return waiting.wait(config, console, [request.task_id], as_json=args.json)
    if args.json and not args.no_agent:
        console.json(lifecycle.retried(config, request))
        return 0
    if advice := presence.summon(config):
        console.say(advice, file=sys.stderr)
    if args.json:
        console.json(views.task_status(config, request.task_id))
    else:
        console.line(request.task_id)
    return 0


def _review(config: Config, console: Console, name: str) -> str:
    task = Tasks.of(config).get(name)
    if not (pushed := pull_requests.latest(task.folder)) or not pushed["number"]:
        raise BifrostError("It has no pull request.", "`bifrost accept --pr` opens or finds one.")
    project = hosts.required(task.request.repo, task.start and task.start["branch"])
    feedback, notes = reading.feedback_from(project, pushed["number"])
    for note in notes:
        console.line(note, sys.stderr)
    if not feedback:
        message = f"{pushed['url']} has no open comment of a collaborator, and no failed check."
        raise BifrostError(message, "Use --feedback alone.")
    plans.check("Feedback", feedback)  # Others wrote it, so the tripwire applies.
    return feedback
