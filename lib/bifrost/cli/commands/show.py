"""Show a task's verdict and the reasons for it, then its files, tests, claims, time and cost.

example: bifrost show last
example: bifrost show last --audit --json
"""

import argparse
from pathlib import Path
from typing import cast

from bifrost.base.config import Config
from bifrost.base.text import listed
from bifrost.cli.terminal import tools
from bifrost.cli.terminal.arguments import add_task_id, named_task
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable
from bifrost.cli.terminal.screen import COLOURS, Piece, Screen, coloured
from bifrost.spool.records.audit import Check
from bifrost.spool.records.verification import Triage, UnseenTests, files_name
from bifrost.work.review import words
from bifrost.work.review.details import Details
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.run import recovery
from bifrost.work.task import frozen

_MOST_ROWS = 30
_CLOSING_LINES = 15
Rows = list[list[Piece]]


def declare(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    add = parser.add_argument
    add("--audit", action="store_true", help="also the checks that passed")
    add("--json", action="store_true", help="as get_task_summary replies; with --audit, audit_task")


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args, frozen.for_following)
    recovery.recover_elsewhere(config, name)
    if args.json:
        tool = "audit_task" if args.audit else "get_task_summary"
        console.json(tools.reply(config, tool, task_id=name))
        return 0
    present(config, console, name, all_checks=args.audit)
    return 0


def present(config: Config, console: Console, name: str, *, all_checks: bool = False) -> None:
    screen, shown = Screen(console), Details.of(config, name)
    task = shown.task
    screen.lines([(f"{label}: ", "bold cyan"), text] for label, text in shown.remarks)
    notes = [note for note in task.notes if note["detail"] not in dict(shown.remarks).values()]
    _verdict(screen, shown, task.checks if all_checks else [*task.reasons, *notes])
    if not task.request.is_job:
        _quote(screen, console, "The agent's closing words", task.message, _CLOSING_LINES)
    _section(
        screen, f"Files ({words.size(task.changes)})" if task.files else "Files", _files(shown)
    )
    _section(screen, "Tests", _runs(shown))
    if verify := task.verify:
        held, checkers = (task.folder.path / files_name(p) for p in ("held-back", "checker-tests"))
        _unseen(screen, console, "Held-back tests", verify.get("held_back"), held)
        _unseen(screen, console, "The checker's tests", verify.get("checker"), checkers)
        _failures(screen, console, verify.get("triage"), task.folder.path / "test.log")
    _section(screen, "Tests to note", _tests_to_note(shown))
    _section(screen, "What the agent claimed", _claims(shown))
    _words_of_models(screen, console, shown)
    _section(screen, "Run", _facts(task))
    _section(
        screen, "Next", [[runnable(step), (does, "dim")] for step, does in shown.next.values()]
    )


def _verdict(screen: Screen, shown: Details, checks: list[Check]) -> None:
    task, heading = shown.task, words.STANDINGS[shown.standing]
    if task.decision and task.is_sound:
        heading = "Decided"
    elif task.request.kind == "check" and shown.standing == "settled":
        heading = "Nothing against it"
    verdict = f" (verdict: {task.verdict})" if task.verdict else ""
    screen.line((heading + verdict, f"bold {COLOURS[shown.standing]}"), ": ", (task.title, "bold"))
    said = [shown.decided, *shown.caveats] if task.ended else [shown.why]
    screen.lines(["  ", sentence] for sentence in said if sentence)
    if checks:
        screen.table([[_weight(check), check["detail"]] for check in checks], indent=2)
    elif task.ended:
        screen.line(f"  All {len(task.checks)} checks passed, and the evidence is as sealed.")
    if task.proof:
        screen.line("  ", (f"Proof ({task.proof['kind']}): ", "bold"), task.proof["detail"])
    if shown.where:
        screen.line(f"  Its change is {shown.where['words']}.")
    if task.is_unconfined:
        screen.line((f"  {words.UNCONFINED}", "yellow"))
    if not task.is_sound:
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


def _words_of_models(screen: Screen, console: Console, shown: Details) -> None:
    said = [("Answer", shown.task.message)] if shown.task.request.is_job else []
    for opinion in shown.opinions:
        heading = f"Opinion of {opinion['reviewer']} (it does not change the verdict)"
        said.append((heading, opinion["findings"] or opinion["error"] or opinion["status"]))
    for heading, text in said:
        _quote(screen, console, heading, text)


def _quote(screen: Screen, console: Console, heading: str, text: str, last: int = 0) -> None:
    if lines := console.safe_lines(text):
        cut = f" (the last {last} of {len(lines):,} lines)" if 0 < last < len(lines) else ""
        screen.lines([[], [(heading, "bold"), cut], *(["  ", line] for line in lines[-last:])])


def _files(shown: Details) -> Rows:
    task, not_named = shown.task, set(shown.task.changes.get("not_named", ()))
    rows: Rows = []
    for file in task.files:
        size = f"+{file['additions']} -{file['deletions']}"
        doubt = (f"{size}, not named by the agent, so possibly yours", "yellow")
        rows.append([file["status"], file["path"], doubt if file["path"] in not_named else size])
    rows += ([change, path, (where, "yellow")] for change, path, where in shown.other_changes)
    nothing = "No file changed." if task.changes["diff_available"] else "No change was recorded."
    return rows or ([[nothing]] if task.ended else [])


def _runs(shown: Details) -> Rows:
    rows: Rows = []
    for run in shown.runs:
        before, after = run["before"], run["after"]
        was = f"before: {before['text']}" if before else ""
        rows.append([run["command"], coloured(after["text"], after["status"]), (was, "dim")])
    original = shown.task.verify.get("original_tests") if shown.task.verify else None
    if original and original["status"] != "none":
        rows.append(["the original tests", coloured(original["status"]), ""])
    return rows or [["No verify command was given."]]


def _failures(screen: Screen, console: Console, triage: Triage | None, log: Path) -> None:
    if not triage:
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
    if triage.get("from_the_environment"):
        screen.line("  Once that is mended, `bifrost retry ID --no-agent` judges this patch again.")
    screen.line((f"  The whole log: {log}", "dim"))


def _unseen(
    screen: Screen, console: Console, heading: str, tests: UnseenTests | None, files: Path
) -> None:
    if not tests:
        return

    def block(text: str) -> None:
        screen.lines(["    ", line] for line in console.safe_lines(text))

    screen.lines([[], [(heading, "bold"), (f" ({listed(tests['files'], 3) or 'none'})", "dim")]])
    if not tests["examples"] and not tests["not_run"]:
        screen.line(f"  {tests['detail']}")
    mended = tests["repair"]["mended"] if "repair" in tests else []
    for example in (*tests["examples"], *mended):
        fate = coloured("mended", "pass") if example in mended else coloured("failed")
        screen.line("  ", fate, ": ", (example["test"], "bold"))
        answer = (
            words.answer_to(example) if example not in mended or example.get("disputed") else ""
        )
        parts = (words.reasons_for(example), example["source"], example["message"], answer)
        block("\n\n".join(filter(None, parts)))
    for file in tests["not_run"]:
        screen.line("  ", coloured("not run", "warn"), ": ", (file["path"], "bold"))
        block(file["message"])
    if files.exists():
        screen.line((f"  The whole files: {files}", "dim"))


def _tests_to_note(shown: Details) -> Rows:
    triage = shown.task.verify.get("triage") if shown.task.verify else None
    told = {failure["test"] for failure in triage["failures"]} if triage else set()
    return [
        [coloured(test["after"]), test["name"], (f"was {was}" if was else "", "dim")]
        for test in shown.test_changes
        for was in [test["before"]]
        if was or test["name"] not in told
    ]


def _claims(shown: Details) -> Rows:
    return [
        [
            # A true word does not make up for a failed task.
            (claim["verdict"], "")
            if claim["verdict"] == "confirmed" and shown.task.verdict == "fail"
            else coloured(claim["verdict"]),
            words.claim(claim["kind"]),
            f'"{claim["text"]}" {claim["evidence"]}',
        ]
        for claim in shown.claims
    ]


def _facts(task: LoadedTask) -> Rows:
    usage, request, attempts = task.usage, task.request, task.status.get("attempts", [])
    traffic = cast(dict[str, list[str]], task.traffic or {})
    tokens = [words.number(usage["input_tokens"]), words.number(usage["output_tokens"])]
    place = " (in a worktree)" if request.isolation == "worktree" else ""
    facts = {
        "task": task.id,
        "status": task.status["status"],
        "agent": task.agent + " (not run again)" * bool(request.judges),
        "repo": task.repo_path + place,
        "retry of": request.retry_of,
        "attempts": bool(attempts) and str(len(attempts) + 1),
        "sandbox": task.confinement,
        **{f"hosts {fate}": ", ".join(hosts) for fate, hosts in traffic.items()},
        "time": task.seconds is not None and words.duration(task.seconds),
        "tokens": tokens != ["-", "-"] and f"{tokens[0]} in, {tokens[1]} out",
        "cost": "not reported" if usage["cost_usd"] is None else words.cost(usage["cost_usd"]),
    }
    return [[(name, "dim"), str(value)] for name, value in facts.items() if value]
