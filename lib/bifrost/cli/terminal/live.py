"""Following tasks to their end: each phase, and the agent's output as it comes."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from rich.live import Live
from rich.spinner import Spinner

from bifrost.base.config import Config
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.screen import Piece, Screen
from bifrost.guard.redact import Redacted
from bifrost.spool import stalls
from bifrost.spool.layout import Spool
from bifrost.work.queue import admission
from bifrost.work.queue.runners import Runner
from bifrost.work.review import output, rows, words
from bifrost.work.run import recovery
from bifrost.work.task import status

_POLL_SECONDS = 0.05
_QUEUE_SECONDS = 1.0


def follow(
    config: Config,
    console: Console,
    names: Sequence[str],
    shown: Screen,
    last: int | None = None,
    *,
    raw: bool = False,
    runners: Sequence[Runner] = (),
) -> None:
    """Phases go to standard error, and the output, or its `last` lines, to `shown`."""
    notes = Screen(console, sys.stderr)
    with ExitStack() as stack:
        tasks = []
        for name in names:
            logs = output.followers(config, name, console.redactor, last, raw=raw)
            tasks.append(_Followed(config, name, [stack.enter_context(closing(f)) for f in logs]))
        labels = words.labels([(task.state["agent"], task.state["title"]) for task in tasks])
        short = dict(zip(tasks, labels, strict=True))
        spin = stack.enter_context(_spinner(notes))
        while tasks:
            for runner in runners:
                runner.poll()  # Which notes a death.
            for task in tasks:
                if news := task.look():
                    whole = f"{task.state['task_id']} ({task.state['agent']})"
                    label = short[task] if notes.is_terminal else whole
                    notes.line((f"{label}: {news}", "cyan"))
                prefix: list[Piece] = [(f"{short[task]} | ", "dim")] if names[1:] else []
                if lines := task.new_lines():
                    spin(None)
                    shown.lines([*prefix, line] for line in lines)
            if tasks := [task for task in tasks if not task.ended]:
                spin(", ".join(dict.fromkeys(rows.doing(task.state) for task in tasks)))
                time.sleep(_POLL_SECONDS)


class _Followed:
    def __init__(self, config: Config, name: str, logs: list[output.Follower]) -> None:
        self._config, self._name, self._logs = config, name, logs
        self._spool = Spool(config.spool_dir)
        self._told, self._is_held = "", False
        self._next_look_at_the_queue = time.monotonic() + _QUEUE_SECONDS
        self.state = self._spool.read(name, status.current)

    @property
    def ended(self) -> bool:
        return self._is_held or self.state["status"] not in ("pending", "running")

    def look(self) -> str | None:
        """What the task is doing, if that has changed."""
        self._is_held = bool(recovery.recover_elsewhere(self._config, self._name))
        self.state = self._spool.read(self._name, status.current)
        doing = rows.doing(self.state)
        if self.state["status"] == "pending" and self._told:
            if time.monotonic() < self._next_look_at_the_queue:
                return None
            self._next_look_at_the_queue = time.monotonic() + _QUEUE_SECONDS
            doing = rows.why_waiting(self._config, self._name, self._spool.ids("pending"))
            is_stalled = stalls.of(self._spool.get(self._name))
            self._is_held = bool(
                is_stalled or admission.held_by_its_recipe(self._config, self._name)
            )
        if (self.ended and not self._is_held) or doing == self._told:
            return None
        self._told = doing
        return doing

    def new_lines(self) -> list[Redacted]:
        return [line for log in self._logs for line in log.new_lines(finished=self.ended)]


@contextmanager
def _spinner(screen: Screen) -> Iterator[Callable[[str | None], None]]:
    """A sign of life on the last line, for agents that are silent for minutes. None clears it."""
    if not screen.is_terminal:
        yield lambda _: None
        return
    spinner, began = Spinner("dots", style="cyan"), time.monotonic()
    # No thread of its own, so that a runner can still be forked.
    live = Live(
        console=screen.rich,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )

    def spin(doing: str | None) -> None:
        if doing is None:
            live.stop()
            return
        spinner.update(
            text=screen.text((f"{doing}, {words.duration(time.monotonic() - began)}", "dim"))
        )
        live.start()
        live.update(spinner, refresh=True)

    try:
        yield spin
    finally:
        live.stop()
