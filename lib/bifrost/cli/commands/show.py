"""Show a task's verdict and the reasons for it, then its files, tests, claims, time and cost.

example: bifrost show last
example: bifrost show last --audit --json
"""

import argparse
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.text import counted, listed
from bifrost.cli.script import add_task_id
from bifrost.cli.terminal import tools
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable
from bifrost.cli.terminal.screen import COLOURS, Piece, Screen, coloured
from bifrost.spool.layout import Spool
from bifrost.spool.records.audit import Check
from bifrost.spool.records.verification import UnseenTests
from bifrost.work import views
from bifrost.work.review import dossier, words
from bifrost.work.review.dossier import Dossier
from bifrost.work.run import recovery
from bifrost.work.task import frozen

_MOST_ROWS = 30
Rows = list[list[Piece]]


def declare(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    add = parser.add_argument
    add("--audit", action="store_true", help="also the checks that passed")
    add("--json", action="store_true", help="as get_task_summary replies; with --audit, audit_task")


def run(args: argparse.Namespace) -> int:
    config = frozen.for_following(args.config)
    console, name = Console(config), views.full_id(config, args.id)
    recovery.recover_elsewhere(config, name)
    if args.json:
        tool = "audit_task" if args.audit else "get_task_summary"
        console.json(tools.reply(config, tool, task_id=name))
        return 0
    present(config, console, name, all_checks=args.audit)
    return 0


def present(config: Config, console: Console, name: str, *, all_checks: bool = False) -> None:
    screen, task = Screen(console), dossier.gather(config, name)
    _verdict(screen, task, task["checks"] if all_checks else [*task["reasons"], *task["notes"]])
    _section(screen, _files_heading(task), _files(task))
    _section(screen, "Tests", _runs(task))
    _unseen(screen, console, "Held-back tests", task["held_back"])
    _unseen(screen, console, "The checker's tests", task["checker"])
    _failures(screen, console, task, Spool(config.spool_dir).get(name).path / "test.log")
    _section(screen, "Tests to note", _tests_to_note(task))
    _section(screen, "What the agent claimed", _claims(task))
    _words_of_models(screen, console, task)
    _section(screen, "Run", _facts(task))
    _section(screen, "Next", [[runnable(step), (effect, "dim")] for step, effect in task["next"]])


def _heading(task: Dossier) -> str:
    if task["decision"] and task["is_sound"]:
        return "Decided"
    if task["request"]["kind"] == "check" and task["standing"] == "settled":
        return "Nothing against it"
    return words.STANDINGS[task["standing"]]


def _verdict(screen: Screen, task: Dossier, checks: list[Check]) -> None:
    heading = _heading(task)
    verdict = f" (verdict: {task['verdict']})" if task["verdict"] else ""
    style = f"bold {COLOURS[task['standing']]}"
    screen.line((heading + verdict, style), ": ", (task["title"], "bold"))
    if task["decided"]:
        screen.line(f"  {task['decided']}")
    screen.lines(["  ", why] for why in (task["caveats"] if task["ended"] else [task["why"]]))
    if checks:
        screen.table([[_weight(check), check["detail"]] for check in checks], indent=2)
    elif task["ended"]:
        screen.line(f"  All {len(task['checks'])} checks passed, and the evidence is as sealed.")
    if task["proof_detail"]:
        screen.line("  ", (f"Proof ({task['proof']}): ", "bold"), task["proof_detail"])
    if task["where"]:
        screen.line(f"  Its change is {task['where']['words']}.")
    if not task["is_sound"]:
        screen.line(("  Nothing below can be trusted: the evidence was altered.", "bold red"))
        screen.shows_green = False


def _weight(check: Check) -> Piece:
    return ("note", "dim") if check.get("note") else coloured(check["result"])


def _section(screen: Screen, heading: str, rows: Rows) -> None:
    if rows:
        screen.lines([[], [(heading, "bold")]])
        screen.table(rows[:_MOST_ROWS], indent=2)
    if rest := rows[_MOST_ROWS:]:
        screen.line((f"  and {len(rest):,} more", "dim"))


def _words_of_models(screen: Screen, console: Console, task: Dossier) -> None:
    said = [("Answer", task["message"])] if task["request"]["kind"] != "task" else []
    for opinion in task["opinions"]:
        heading = f"Opinion of {opinion['reviewer']} (it does not change the verdict)"
        said.append((heading, opinion["findings"] or opinion["error"] or opinion["status"]))
    for heading, text in said:
        if lines := console.safe_lines(text):
            screen.lines([[], [(heading, "bold")], *(["  ", line] for line in lines)])


def _files_heading(task: Dossier) -> str:
    if not task["files"]:
        return "Files"
    files = counted(len(task["files"]), "file")
    return f"Files ({files}, +{task['additions']} -{task['deletions']})"


def _files(task: Dossier) -> Rows:
    rows: Rows = [
        [change["change"], change["path"], (change["where"], "yellow")]
        for change in task["other_changes"]
    ]
    changed: Rows = []
    not_named = set(task["not_named"])
    for file in task["files"]:
        size = f"+{file['additions']} -{file['deletions']}"
        doubt = (f"{size}, not named by the agent, so possibly yours", "yellow")
        changed.append([file["status"], file["path"], doubt if file["path"] in not_named else size])
    nothing = "No file changed." if task["diff_available"] else "No change was recorded."
    return changed + rows or ([[nothing]] if task["ended"] else [])


def _runs(task: Dossier) -> Rows:
    rows: Rows = []
    for run in task["runs"]:
        before, after = run["before"], run["after"]
        was = f"before: {before['text']}" if before else ""
        rows.append([run["command"], coloured(after["text"], after["status"]), (was, "dim")])
    if (original := task["original_tests"]) and original["status"] != "none":
        rows.append(["the original tests", coloured(original["status"]), ""])
    return rows or [["No verify command was given."]]


def _failures(screen: Screen, console: Console, task: Dossier, log: Path) -> None:
    if not (triage := task["triage"]):
        return
    screen.lines([[], [("Failures", "bold")]])
    for failure in triage["failures"][:_MOST_ROWS]:
        kind = coloured(words.failure(failure["kind"]), words.blame(failure["kind"]))
        screen.line("  ", kind, ": ", (failure["test"] or failure["command"], "bold"))
        screen.lines(["    ", line] for line in console.safe_lines(failure["message"]))
    if triage["failures"][_MOST_ROWS:]:
        screen.line((f"  and {len(triage['failures']) - _MOST_ROWS} more", "dim"))
    if triage["likely_cause"]:
        screen.line("  ", ("Likely cause: ", "bold"), triage["likely_cause"])
    screen.line((f"  The whole log: {log}", "dim"))


def _unseen(screen: Screen, console: Console, heading: str, tests: UnseenTests | None) -> None:
    if not tests:
        return

    def block(text: str) -> None:
        screen.lines(["    ", line] for line in console.safe_lines(text))

    screen.lines([[], [(heading, "bold"), (f" ({listed(tests['files'], 3) or 'none'})", "dim")]])
    if not tests["examples"] and not tests["not_run"]:
        screen.line(f"  {tests['detail']}")
    for example in tests["examples"]:
        screen.line("  ", coloured("failed"), ": ", (example["test"], "bold"))
        block(f"{example['source']}\n\n{example['message']}")
    for file in tests["not_run"]:
        screen.line("  ", coloured("not run", "warn"), ": ", (file["path"], "bold"))
        block(file["message"])


def _tests_to_note(task: Dossier) -> Rows:
    told = {failure["test"] for failure in task["triage"]["failures"]} if task["triage"] else set()
    return [
        [coloured(test["after"]), test["name"], (f"was {was}" if was else "", "dim")]
        for test in task["test_changes"]
        for was in [test["before"]]
        if was or test["name"] not in told
    ]


def _claims(task: Dossier) -> Rows:
    return [
        [
            # A true word does not make up for a failed task.
            (claim["verdict"], "")
            if claim["verdict"] == "confirmed" and task["verdict"] == "fail"
            else coloured(claim["verdict"]),
            words.claim(claim["kind"]),
            f'"{claim["text"]}" {claim["evidence"]}',
        ]
        for claim in task["claims"]
    ]


def _facts(task: Dossier) -> Rows:
    usage, request = task["usage"], task["request"]
    tokens = [words.number(usage["input_tokens"]), words.number(usage["output_tokens"])]
    place = " (in a worktree)" if request["isolation"] == "worktree" else ""
    facts = {
        "task": task["task_id"],
        "status": task["status"],
        "agent": task["agent"],
        "repo": task["repo_path"] + place,
        "retry of": request["retry_of"],
        "attempts": bool(task["attempts"]) and str(len(task["attempts"]) + 1),
        "sandbox": task["confinement"],
        "time": task["seconds"] is not None and words.duration(task["seconds"]),
        "tokens": tokens != ["-", "-"] and f"{tokens[0]} in, {tokens[1]} out",
        "cost": "not reported" if usage["cost_usd"] is None else words.cost(usage["cost_usd"]),
    }
    return [[(name, "dim"), str(value)] for name, value in facts.items() if value]
