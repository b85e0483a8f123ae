"""As much of an ended task as a decision needs, within one screen."""

from bifrost.base.text import clip, counted
from bifrost.cli.terminal.command import Command
from bifrost.cli.terminal.screen import COLOURS, Piece, coloured
from bifrost.work.review import words
from bifrost.work.review.details import Details
from bifrost.work.task.ids import short_id

Lines = list[list[Piece]]
# The heading, the keys, and the blank lines around them.
_FIXED_ROWS = 7


def draw(cli: Command, shown: Details, position: str, rows_taken: int) -> None:
    screen, task, standing = cli.screen, shown.task, words.STANDINGS[shown.standing]
    where = "in a worktree" if task.request.isolation == "worktree" else "in your folder"
    facts = f"{position}  {short_id(task.id)}  {task.agent} in {task.repo_path}"
    style = f"bold {COLOURS[shown.standing]}"
    lines: Lines = [
        [(f"{facts}, {where}", "dim"), (", no sandbox" * task.is_unconfined, "yellow")],
        [(f"{standing} ({task.verdict})", style), ": ", (task.title, "bold")],
    ]
    # Reasons may wrap, since a reader acts on them. All else is cut at the screen's edge.
    reasons: Lines = [["  ", coloured(c["result"]), " ", c["detail"]] for c in task.reasons[:3]]
    if more := task.reasons[3:]:
        reasons.append([(f"  and {counted(len(more), 'more reason')}", "dim")])
    reasons += (["  ", clip(why, 240)] for why in shown.caveats[:2])
    reasons[:0] = ([(f"  {label}: ", "bold cyan"), text] for label, text in shown.remarks)
    screen.lines([*lines, *reasons])
    height, width = screen.rich.height, screen.rich.width
    room = height - _FIXED_ROWS - rows_taken
    room -= sum(len(screen.text(*line)) // width + 1 for line in reasons)
    tests: Lines = [["  ", task.proof["detail"]]] if task.proof else []
    for run in shown.runs:
        outcome = coloured(run["after"]["text"], run["after"]["status"])
        tests.append(["  ", outcome, f"  {run['command']}"])
    files: Lines = [
        [f"  {file['status']:8} {file['path']}  +{file['additions']} -{file['deletions']}"]
        for file in task.files
    ]
    said: Lines = [["  ", (it, "italic")] for it in cli.console.safe_lines(task.message) if it]
    sections = {"Tests": tests, words.size(task.changes): files, "The agent says": said}
    sections = {heading: rows for heading, rows in sections.items() if rows}
    for number, (heading, rows) in enumerate(sections.items()):
        most = max(room // (len(sections) - number) - 2, 1)
        if len(rows) > most:
            rows = [*rows[: most - 1], [(f"  and {len(rows) - most + 1} more lines", "dim")]]
        section: Lines = [[], [(heading, "bold")], *rows]
        texts = (screen.text(*line) for line in section)
        screen.rich.print(*texts, sep="\n", no_wrap=True, overflow="ellipsis")
        room -= len(rows) + 2
