"""Following tasks to their end: each phase, and the agent's output as it comes."""

import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing

from rich.live import Live
from rich.spinner import Spinner

from bifrost.cli.terminal.command import Command
from bifrost.cli.terminal.screen import Piece, Screen
from bifrost.guard.redact import Redacted
from bifrost.spool import stalls
from bifrost.work.queue import admission
from bifrost.work.queue.runners import Runner
from bifrost.work.review import output, rows, words
from bifrost.work.run import recovery
from bifrost.work.task import status
from bifrost.work.task.ids import short_id

_POLL_SECONDS = 0.05
_QUEUE_SECONDS = 1.0


def follow_to_the_end(cli: Command, names: Sequence[str], runners: Sequence[Runner] = ()) -> None:
    try:
        follow(cli, names, cli.notes, runners=runners)
    except KeyboardInterrupt:
        if names[1:]:
            cli.console.note("They go on. To follow them again: bifrost compare TASK")
        for name in map(short_id, names):
            cli.console.note(f"The task goes on. To stop it: bifrost cancel {name}")
        raise


def follow(
    cli: Command,
    names: Sequence[str],
    shown: Screen,
    last: int | None = None,
    raw: bool = False,
    runners: Sequence[Runner] = (),
) -> None:
    """Phases go to standard error, and the output, or its `last` lines, to `shown`."""
    notes, tasks = cli.notes, [*map(cli.tasks.get, names)]
    labels = words.labels([(task.agent, task.title) for task in tasks])
    # A sign of life on the last line, for agents that are silent for minutes.
    spinner, began = Spinner("dots", style="cyan"), time.monotonic()
    # No thread of its own, so that a runner can still be forked.
    live = Live(
        console=notes.rich,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    with ExitStack() as stack:
        stack.callback(live.stop)
        followed = [stack.enter_context(closing(_looks(cli, name, last, raw))) for name in names]
        while True:
            for runner in runners:
                runner.poll()  # Which notes a death.
            busy = []
            for task, label, looks in zip(tasks, labels, followed, strict=True):
                doing, news, lines = next(looks, ("", "", []))
                busy += [doing] if doing else []
                if news:
                    who = label if notes.is_terminal else f"{task.id} ({task.agent})"
                    notes.line((f"{who}: {news}", "cyan"))
                if lines:
                    live.stop()
                    prefix: list[Piece] = [(f"{label} | ", "dim")] if names[1:] else []
                    shown.lines([*prefix, line] for line in lines)
            if not busy:
                return
            if notes.is_terminal:
                said = ", ".join([*dict.fromkeys(busy), words.duration(time.monotonic() - began)])
                spinner.update(text=notes.text((said, "dim")))
                live.start()
                live.update(spinner, refresh=True)
            # Each task costs a look, and the tasks need the processor more.
            time.sleep(_POLL_SECONDS * min(len(busy), 10))


def _looks(
    cli: Command, name: str, last: int | None, raw: bool
) -> Generator[tuple[str, str, list[Redacted]], None, None]:
    """At each look: what the task does unless it has ended, any news, and its new lines."""
    config, told, is_over = cli.config, "", False
    queue_is_due = time.monotonic() + _QUEUE_SECONDS
    with output.followed(config, name, cli.console.redactor, last, raw) as logs:
        while not is_over:
            is_held = recovery.recover_elsewhere(config, name)
            state = cli.spool.read(name, status.current)
            is_pending, doing = state["status"] == "pending", rows.doing(state)
            has_ended = not is_pending and state["status"] != "running"
            latest = told if has_ended or (is_pending and told) else doing
            if is_pending and time.monotonic() >= queue_is_due:
                queue_is_due = time.monotonic() + _QUEUE_SECONDS
                latest = rows.why_waiting(config, name, cli.spool.ids("pending"))
                stall = stalls.of(cli.spool.get(name))
                is_held = stall or admission.held_by_its_recipe(config, name)
            is_over = has_ended or bool(is_held)
            lines = [line for log in logs for line in log.new_lines(finished=is_over)]
            yield "" if is_over else doing, latest if latest != told else "", lines
            told = latest
