"""Show a task's verdict and the reasons for it, then its files, tests, claims, time and cost.

example: bifrost show last
example: bifrost show last --audit --json
"""

from pathlib import Path

from bifrost.base.text import listed
from bifrost.cli.terminal.command import Command, Parser, add_task_id
from bifrost.cli.terminal.hints import runnable
from bifrost.cli.terminal.screen import COLOURS, Piece, Screen, coloured
from bifrost.spool.records.audit import Check
from bifrost.spool.records.verification import Triage, UnseenTests, failures_in, files_name, name_of
from bifrost.work.review import words
from bifrost.work.review.details import Details
from bifrost.work.run import recovery

_MOST_ROWS = 30
_CLOSING_LINES = 15
Rows = list[list[Piece]]


def declare(parser: Parser) -> None:
    add_task_id(parser, only_follows=True)
    add = parser.add_argument
    add("--audit", action="store_true", help="also show the checks that passed")
    add("--json", action="store_true", help="print get_task_summary's reply, or audit_task's")


def run(cli: Command) -> None:
    recovery.recover_elsewhere(cli.config, cli.task_id)
    if cli.json:
        cli.print_reply("audit_task" if cli.audit else "get_task_summary")
    else:
        present(cli, cli.task_id, all_checks=cli.audit)


def present(cli: Command, name: str, *, all_checks: bool = False) -> None:
    screen, shown = cli.screen, Details.of(cli.config, name)
    task = shown.task
    screen.lines([(f"{label}: ", "bold cyan"), text] for label, text in shown.remarks)
    notes = [note for note in task.notes if note["detail"] not in dict(shown.remarks).values()]
    _verdict(screen, shown, task.checks if all_checks else [*task.reasons, *notes])
    if not task.request.is_job:
        _quote(screen, "The agent's closing words", task.message, _CLOSING_LINES)
    size = f" ({words.size(task.changes)})" if task.files else ""
    _section(screen, f"Files{size}", _files(shown))
    _section(screen, "Tests", _runs(shown))
    for purpose, heading, tests in shown.unseen_tests:
        _unseen(screen, heading, tests, task.folder.path / files_name(purpose))
    if task.verify and "triage" in task.verify:
        _failures(screen, task.verify["triage"], task.folder.path / "test.log")
    _section(screen, "Tests to note", _tests_to_note(shown))
    _section(screen, "What the agent claimed", _claims(shown))
    if task.request.is_job:
        _quote(screen, "Answer", task.message)
    for opinion in shown.opinions:
        heading = f"Opinion of {opinion['reviewer']} (it does not change the verdict)"
        _quote(screen, heading, opinion["findings"] or opinion["error"] or opinion["status"])
    _section(screen, "Run", [[(label, "dim"), text] for label, text in shown.facts])
    steps = shown.next.values()
    _section(screen, "Next", [[runnable(step), (does, "dim")] for step, does in steps])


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
        screen.line(f"  Its change is {shown.where}.")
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


def _quote(screen: Screen, heading: str, text: str, last: int = 0) -> None:
    if lines := screen.indented(text, 2):
        cut = f" (the last {last} of {len(lines):,} lines)" if 0 < last < len(lines) else ""
        screen.lines([[], [(heading, "bold"), cut], *lines[-last:]])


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


def _failure(screen: Screen, fate: Piece, name: str, *paragraphs: str) -> None:
    screen.line("  ", fate, ": ", (name, "bold"))
    screen.lines(screen.indented("\n\n".join(filter(None, paragraphs)), 4))


def _failures(screen: Screen, triage: Triage, log: Path) -> None:
    screen.lines([[], [("Failures", "bold")]])
    for failure in triage["failures"][:_MOST_ROWS]:
        kind = coloured(words.failure(failure["kind"]), words.blame(failure["kind"]))
        _failure(screen, kind, name_of(failure), failure["message"])
    if triage["failures"][_MOST_ROWS:]:
        screen.line((f"  and {len(triage['failures']) - _MOST_ROWS} more", "dim"))
    if triage["likely_cause"]:
        screen.line("  ", ("Likely cause: ", "bold"), triage["likely_cause"])
    if triage.get("from_the_environment"):
        screen.line("  Once that is mended, `bifrost retry ID --no-agent` judges this patch again.")
    screen.line((f"  The whole log: {log}", "dim"))


def _unseen(screen: Screen, heading: str, tests: UnseenTests, files: Path) -> None:
    screen.lines([[], [(heading, "bold"), (f" ({listed(tests['files'], 3) or 'none'})", "dim")]])
    if not tests["examples"] and not tests["not_run"]:
        screen.line(f"  {tests['detail']}")
    mended = tests["repair"]["mended"] if "repair" in tests else []
    for example in (*tests["examples"], *mended):
        fate = coloured("mended", "pass") if example in mended else coloured("failed")
        is_answered = example not in mended or example.get("disputed")
        said = words.reasons_for(example), example["source"], example["message"]
        _failure(screen, fate, example["test"], *said, words.answer_to(example) * bool(is_answered))
    for file in tests["not_run"]:
        _failure(screen, coloured("not run", "warn"), file["path"], file["message"])
    if files.exists():
        screen.line((f"  The whole files: {files}", "dim"))


def _tests_to_note(shown: Details) -> Rows:
    told = {each["test"] for each in failures_in(shown.task.verify)} if shown.task.verify else ()
    return [
        [coloured(test["after"]), test["name"], (f"was {was}" if was else "", "dim")]
        for test in shown.test_changes
        for was in [test["before"]]
        if was or test["name"] not in told
    ]


def _claims(shown: Details) -> Rows:
    rows: Rows = []
    for claim in shown.claims:
        # A true word does not make up for a failed task.
        is_moot = claim["verdict"] == "confirmed" and shown.task.verdict == "fail"
        verdict = claim["verdict"] if is_moot else coloured(claim["verdict"])
        rows.append([verdict, words.claim(claim["kind"]), f'"{claim["text"]}" {claim["evidence"]}'])
    return rows
