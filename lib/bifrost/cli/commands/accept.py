"""Commit a task's change on a new branch. Your checkout and your index stay as they are.

If the commit is not exactly what was tested, the tests run on it first. With --into, it goes on
the tip of a branch, which moves only if no test breaks. Only --pr pushes. For a task that ran in
your folder, it commits only with --branch, --into or --pr. Exits 1 if it is refused.

example: bifrost accept last --pr
example: bifrost accept --ready --into main
"""

import argparse
import sys
from dataclasses import replace
from typing import TextIO

from bifrost.base.errors import BifrostError
from bifrost.cli.terminal import deciding, ready
from bifrost.cli.terminal.console import Console
from bifrost.work import views
from bifrost.work.review.deciding import added_tests, description
from bifrost.work.review.deciding.accept import Options
from bifrost.work.review.loaded import Tasks


def declare(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True).add_argument
    which("id", nargs="?", metavar="ID", help="a task's id, a unique start of one, or `last`")
    which("--ready", action="store_true", help="every task that is ready, oldest first")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--branch", metavar="NAME", help="the new branch; default: bifrost/ and the title")
    where("--into", metavar="BRANCH", help="add the commit to this existing branch")
    add = parser.add_argument
    add("--pr", action="store_true", help="push the branch, and open or update a pull request")
    add("--repo", help="with --ready, only the tasks in this folder")
    add("--proven", action="store_true", help="with --ready, only those that a test proves")
    add("--dry-run", action="store_true", help="with --ready, only list what it would accept")
    add("--force", action="store_true", help="also if it failed, or one beneath is not ready")
    add("--held-back", action="store_true", help="show its held-back tests, and commit them too")
    add("--checker-tests", action="store_true", help="likewise, the checker's tests that pass")
    add("--yes", action="store_true", help="with those two or --pr, do not ask")
    add("--markdown", action="store_true", help="print a description for a pull request")


def run(args: argparse.Namespace) -> int:
    adds_tests = args.held_back or args.checker_tests
    if args.ready and (args.branch or args.force or args.markdown or adds_tests):
        message = "--branch, --force, --held-back, --checker-tests and --markdown are for one task."
        raise BifrostError(message, "Give its id.")
    if not args.ready and (args.repo is not None or args.proven or args.dry_run):
        raise BifrostError("--repo, --proven and --dry-run go with --ready.", "Leave out the id.")
    if "" in (args.branch, args.into):
        raise BifrostError("The branch's name is empty.", "Give one, or leave the option out.")
    if args.pr and args.into:
        raise BifrostError("--pr makes a new branch, and --into moves one.", "Leave one out.")
    config = args.config
    console, options = Console(config), Options("terminal", args.branch, args.into, args.force)
    options = replace(options, pr=args.pr, agreed=args.yes)
    if args.ready:
        options, chosen = (
            replace(options, in_bulk=True),
            ready.chosen(config, args.repo, args.proven),
        )
        if not chosen:
            which = "such" if args.repo or args.proven else "undecided"
            console.line(f"No {which} task is ready. `bifrost review` goes through the others.")
            return 0
        if args.dry_run:
            console.lines(ready.preview(chosen, options))
            return 0
        return int(not ready.Landing(config, console, options).accepts(chosen))
    name = views.full_id(config, args.id)
    remarks = sys.stderr if args.markdown else None
    if adds_tests:
        task = Tasks.of(config).get(name)
        tests = added_tests.of_the_checker(task) if args.checker_tests else {}
        tests |= added_tests.held_back(task) if args.held_back else {}
        options = replace(options, extra=_shown_tests(console, tests, remarks))
        if not (args.yes or console.agrees("Add them to the commit?", remarks)):
            console.line("Nothing was changed.", sys.stderr)
            return 1
    if not deciding.accepts(config, console, name, options, remarks):
        return 1
    if args.markdown:
        console.say(description.markdown(config, name).rstrip())
    return 0


def _shown_tests(console: Console, tests: dict[str, str], file: TextIO | None) -> dict[str, bytes]:
    """They are a model's code, and will run unconfined with the user's own tests."""
    for path, text in tests.items():
        console.line(f"{path}:", file)
        for line in console.safe_lines(text):
            console.line(f"    {line}", file)
    return {path: text.encode() for path, text in tests.items()}
