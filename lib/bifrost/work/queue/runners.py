"""Starting a task's runner, and noting it if that dies with the task unfinished."""

from collections.abc import Collection

from bifrost.base.config import Config
from bifrost.process.spawn import spawn
from bifrost.spool import locks, stalls
from bifrost.spool.layout import Spool
from bifrost.work.task import frozen

# Another process has the task, or its repo's recipe holds it.
EXIT_TAKEN = 3


class Runner:
    def __init__(
        self, config: Config, task_id: str, *, launched: bool = False, keep: Collection[int] = ()
    ) -> None:
        """With `launched`, it goes through the config's launcher if there is one."""
        self._spool, self._task_id = Spool(config.spool_dir), task_id
        options = ["--through-launcher"] if launched and config.launcher else []
        args = [task_id, *frozen.arguments(config, task_id), *options]
        self._child = spawn("run", args, keep_fds=keep, errors=self._spool.error_log)
        self._status: int | None = None
        # How it ended, if it left the task with nobody at work on it.
        self.failure: str | None = None

    def poll(self) -> int | None:
        return None if self._child.poll() is None else self.wait()

    def wait(self) -> int:
        if self._status is None:
            self._status = self._child.wait()
            task = self._spool.find(self._task_id)
            if task and not task.ended and not locks.is_held(self._spool, task.id):
                self.failure = self._child.fate()
                if self._status != EXIT_TAKEN:
                    stalls.note(self._spool, task.id, self.failure)
        return self._status
