"""After tasks are queued: leave them to a watcher, or see them to their end and compare them."""

from bifrost.base.system.awake import Awake
from bifrost.cli.terminal import live
from bifrost.cli.terminal.command import Command
from bifrost.cli.terminal.hints import runnable
from bifrost.cli.terminal.screen import Piece, Screen, coloured
from bifrost.spool import stalls
from bifrost.work import views
from bifrost.work.queue import admission, presence
from bifrost.work.queue.runners import Runner
from bifrost.work.review import verification, words
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.run.verify import rivals
from bifrost.work.task.ids import short_id

_MOST_REASONS = 5
_HEADINGS = ("AGENT", "STATUS", "VERDICT", "TESTS", "DIFF", "TIME", "COST", "TASK")


def leave(cli: Command, names: list[str], *, as_list: bool = False) -> None:
    if advice := presence.summon(cli.config):
        cli.console.note(advice)
    if cli.json:
        states = [views.task_status(cli.config, name) for name in names]
        cli.console.json(states if as_list else states[0])
    else:
        cli.console.lines(names)


def wait(cli: Command, names: list[str], *, as_list: bool = False) -> int:
    """The exit status is 0 if, for each plan, one of them is done and its audit did not fail."""
    config, console, screen = cli.config, cli.console, cli.screen
    _see_through(cli, names)
    tasks = [*map(cli.tasks.get, names)]
    if left := next((task for task in tasks if not task.ended), None):
        if stall := stalls.of(left.folder):
            why = f"is stalled. {stall}"
        else:
            why = f"stays queued, and waits for {admission.waiting_for(config, left.id)}."
        console.note(runnable(f"{left.id} {why}"))
        return 1
    are_rivals = bool(tasks[1:]) and all(map(tasks[0].is_rival_of, tasks[1:]))
    crossed = rivals.cross(config, names) if are_rivals and config.find_proof else {}
    if cli.json and as_list:
        console.json([{**views.scorecard(t), "rivals": crossed.get(t.id, [])} for t in tasks])
    elif cli.json:
        console.json(views.summary(config, names[0]))
    else:
        _compare(screen, tasks)
        screen.lines([f"{t.agent} asks: {t.question_for_you}"] for t in tasks if t.question_for_you)
        screen.lines([f"{t.agent}: {it['detail']}"] for t in tasks for it in crossed.get(t.id, ()))
        if tasks[1:]:
            one = "Take one with `bifrost accept TASK`, or `bifrost apply TASK`."
            console.line(runnable(one if are_rivals else "Go through them with `bifrost review`."))
    return {t.question for t in tasks if t.has_succeeded} != {t.question for t in tasks}


def _see_through(cli: Command, names: list[str]) -> None:
    config, runners = cli.config, []
    if not presence.is_watched(cli.spool):
        left = [task for task in map(cli.tasks.get, names) if task.folder.state == "pending"]
        slots = admission.Admission(config, admission.running_tasks(config))
        later = [t for t in left if slots.consider(admission.queued_task(config, t.id))]
        runners = [Runner(config, task.id, launched=True) for task in left if task not in later]
        # A watcher starts the rest in their order. They are run even if none may be started.
        if advice := presence.summon(config) if left else None:
            runners += [Runner(config, task.id, launched=True) for task in later]
        awaited = {other for task in left for other in task.request.depends_on} - set(names)
        if advice and any(not cli.spool.get(name).ended for name in awaited):
            cli.console.note(f"This command does not run the tasks that it depends on. {advice}")
    awake = Awake()
    awake.keep(config.keep_awake and bool(runners))
    try:
        live.follow_to_the_end(cli, names, runners)
        for runner in runners:
            runner.wait()
    finally:
        awake.keep(False)


def _compare(screen: Screen, tasks: list[LoadedTask]) -> None:
    table: list[list[Piece]] = [[(it, "dim") for it in _HEADINGS], *map(_cells, tasks)]
    labelled = zip(words.labels([(task.agent, task.title) for task in tasks]), tasks, strict=True)
    reasons = [(label, check) for label, task in labelled for check in task.reasons[:_MOST_REASONS]]
    unconfined = [[(words.UNCONFINED, "yellow")]] * any(task.is_unconfined for task in tasks)
    if not screen.is_terminal:
        screen.table(table)
        screen.lines([*([f"{label}: {check['detail']}"] for label, check in reasons), *unconfined])
        return
    # Made to fit 80 columns: the reasons tell the status, and an id's time stamp will do.
    table[1:] = ([*cells[:-1], short_id(str(cells[-1]))] for cells in table[1:])
    screen.line()
    screen.table([[agent, *rest] for agent, _status, *rest in table], wraps=False)
    said: list[list[Piece]] = [[who, coloured(c["result"]), c["detail"]] for who, c in reasons]
    screen.table(said if tasks[1:] else [cells[1:] for cells in said])
    screen.lines([*unconfined, [(runnable("For the evidence: bifrost show TASK"), "dim")]])


def _cells(task: LoadedTask) -> list[Piece]:
    tests = "; ".join(run["after"]["text"] for run in verification.runs(task)) or "none given"
    outcome = task.status["status"], coloured(str(task.verdict)), tests, words.size(task.changes)
    spent = words.duration(task.seconds or 0), words.cost(task.usage["cost_usd"])
    return [task.agent, *outcome, *spent, task.id]
