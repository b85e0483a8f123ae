"""`--wait`: see tasks to their end, and say how they did."""

import sys
from collections.abc import Sequence

from bifrost.base.config import Config
from bifrost.base.system.awake import Awake
from bifrost.cli.terminal import live
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable
from bifrost.cli.terminal.screen import Piece, Screen, coloured
from bifrost.spool import stalls
from bifrost.spool.layout import Spool
from bifrost.work import views
from bifrost.work.queue import admission, presence
from bifrost.work.queue.runners import Runner
from bifrost.work.review import verification, words
from bifrost.work.review.loaded import LoadedTask, Tasks
from bifrost.work.run.verify import rivals
from bifrost.work.task.ids import short_id
from bifrost.work.task.request import Request
from bifrost.work.views.one_task import Scorecard

_MOST_REASONS = 5
_HEADINGS = ("AGENT", "STATUS", "VERDICT", "TESTS", "DIFF", "TIME", "COST", "TASK")


def wait(
    config: Config, console: Console, names: list[str], *, as_json: bool, as_list: bool = False
) -> int:
    """The exit status is 0 if, for each plan, one of them is done and its audit did not fail."""
    _see_through(config, console, names)
    tasks = [*map(Tasks.of(config).get, names)]
    if waiting := [task.id for task in tasks if not task.ended]:
        if stall := stalls.of(Spool(config.spool_dir).get(waiting[0])):
            why = f"is stalled. {stall}"
        else:
            why = f"stays queued, and waits for {admission.waiting_for(config, waiting[0])}."
        console.say(runnable(f"{waiting[0]} {why}"), sys.stderr)
        return 1
    cards = [views.scorecard(config, name) for name in names]
    are_rivals = bool(tasks[1:]) and all(map(tasks[0].is_rival_of, tasks[1:]))
    crossed = rivals.cross(config, names) if are_rivals and config.find_proof else {}
    if as_json:
        compared = [{**card, "rivals": crossed.get(card["task_id"], [])} for card in cards]
        console.json(compared if as_list or cards[1:] else views.summary(config, names[0]))
    else:
        screen = Screen(console)
        _compare(screen, tasks, cards)
        screen.lines([f"{t.agent} asks: {t.question_for_you}"] for t in tasks if t.question_for_you)
        screen.lines(
            [f"{task.agent}: {tests['detail']}"]
            for task in tasks
            for tests in crossed.get(task.id, ())
        )
    if cards[1:] and not as_json:
        one = "Take one with `bifrost accept TASK`, or `bifrost apply TASK`."
        console.line(runnable(one if are_rivals else "Go through them with `bifrost review`."))
    answered = {task.question for task, card in zip(tasks, cards, strict=True) if is_good(card)}
    return int(answered != {task.question for task in tasks})


def is_good(card: Scorecard) -> bool:
    return card["status"] == "done" and card["verdict"] != "fail"


def _see_through(config: Config, console: Console, names: list[str]) -> None:
    spool, runners = Spool(config.spool_dir), []
    if not presence.is_watched(spool):
        # Someone is waiting here, so these tasks are run even if no watcher may be started.
        left = [name for name in names if spool.get(name).state == "pending"]
        runners = [Runner(config, name, launched=True) for name in left]
        advice = presence.summon(config) if left else None
        awaited = {other for name in left for other in spool.read(name, Request.of).depends_on}
        if advice and any(not spool.get(name).ended for name in awaited - set(names)):
            console.say(f"What it depends on is not run from here. {advice}", file=sys.stderr)
    awake = Awake()
    awake.keep(config.keep_awake and bool(runners))
    try:
        follow(config, console, names, runners)
        for runner in runners:
            runner.wait()
    finally:
        awake.keep(False)


def follow(
    config: Config, console: Console, names: list[str], runners: Sequence[Runner] = ()
) -> None:
    try:
        live.follow(config, console, names, Screen(console, sys.stderr), runners=runners)
    except KeyboardInterrupt:
        if names[1:]:
            console.say("They go on. To come back: bifrost compare TASK", file=sys.stderr)
        for name in map(short_id, names):
            console.say(f"The task goes on. To stop it: bifrost cancel {name}", file=sys.stderr)
        raise


def _compare(screen: Screen, tasks: list[LoadedTask], cards: list[Scorecard]) -> None:
    table = [*map(_cells, tasks, cards)]
    labels = words.labels([(task.agent, task.title) for task in tasks])
    labelled = zip(labels, tasks, strict=True)
    reasons = [(label, check) for label, task in labelled for check in task.reasons[:_MOST_REASONS]]
    unconfined = [[(words.UNCONFINED, "yellow")]] * any(task.is_unconfined for task in tasks)
    if not screen.is_terminal:
        screen.table([_HEADINGS, *table])
        screen.lines([f"{label}: {check['detail']}"] for label, check in reasons)
        screen.lines(unconfined)
        return
    # Made to fit 80 columns: the reasons tell the status, and an id's time stamp will do.
    table = [[*cells[:-1], short_id(str(cells[-1]))] for cells in table]
    table.insert(0, [(heading, "dim") for heading in _HEADINGS])
    screen.line()
    screen.table([[agent, *rest] for agent, _status, *rest in table], wraps=False)
    said: list[list[Piece]] = [[who, coloured(c["result"]), c["detail"]] for who, c in reasons]
    screen.table(said if tasks[1:] else [cells[1:] for cells in said])
    screen.lines(unconfined)
    screen.line((runnable("For the evidence: bifrost show TASK"), "dim"))


def _cells(task: LoadedTask, card: Scorecard) -> list[Piece]:
    tests = "; ".join(run["after"]["text"] for run in verification.runs(task)) or "none given"
    outcome = card["status"], coloured(card["verdict"]), tests, words.size(task.changes)
    spent = words.duration(card["elapsed_ms"] / 1000), words.cost(card["cost_usd"])
    return [task.agent, *outcome, *spent, task.id]
