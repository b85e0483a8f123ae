"""Closing a task whose runner died or failed, with the evidence so far."""

import time
from dataclasses import replace

from bifrost.base import clock, interruption
from bifrost.base.config import Config
from bifrost.base.errors import BifrostError, report_bug
from bifrost.base.files import is_disk_full
from bifrost.evidence import seal
from bifrost.evidence.recorder import Recorder
from bifrost.process import tree
from bifrost.process.command import Stop
from bifrost.spool import locks, reserve, signals, stalls, stored
from bifrost.spool.layout import Spool, Task, is_id
from bifrost.spool.locks import Lock
from bifrost.work.queue.runners import Runner
from bifrost.work.run import ending
from bifrost.work.run.patience import Patience
from bifrost.work.sandbox import sign_in
from bifrost.work.task import frozen, outcome
from bifrost.work.task.outcome import Outcome


def recover_elsewhere(config: Config, task_id: str) -> str | None:
    """If the task's runner is dead, have a new one close it. Returns why that one could not."""
    spool = Spool(config.spool_dir)
    if is_id(task_id) and locks.is_orphan(spool, task_id):
        Runner(config, task_id).wait()
        return stalls.of(Task(spool, task_id, "running"))
    return None


def recover(config: Config, task: Task, held: Lock) -> Task:
    config = frozen.thaw(task.frozen_config) or config
    if runtime := task.load_if_sound(stored.RUNTIME):
        # Only needed if the keeper was killed along with the runner.
        tree.kill_marked(runtime["run_id"])
        sign_in.settle(task.scratch)
    if task.has(seal.RESULT) and not seal.problems(task):
        return ending.move_to_its_end(config, task)
    asked = signals.strongest(task.spool, task.id)
    death = f"its runner {stalls.fate(task.spool, task.id) or 'died'}"
    result = outcome.stopped(Stop(asked), 0) if asked else outcome.interrupted(death)
    last = task.load_if_sound(stored.STATUS)
    dead_for = clock.seconds_between(last["last_heartbeat_at"]) if last else 0
    return salvage(config, task, result, held, Patience.for_closing(task), dead_for)


def salvage(
    config: Config, task: Task, result: Outcome, held: Lock, patience: Patience, dead_for: float = 0
) -> Task:
    def record() -> None:
        if recorder := Recorder.resume(config, task):
            recorder.after_death(last_seen=time.time() - dead_for)

    cause = None
    try:
        interruption.run(record, patience)
    except interruption.CutShort:
        tree.kill_descendants()
        if not task.has(stored.CHANGES.name):
            cause = "there was no time left to read them. They are still in its folder."
    except (BifrostError, OSError, EOFError, ValueError, TypeError, KeyError) as error:
        if is_disk_full(error):
            reserve.release(task.spool)
        cause = str(error)
    except Exception as error:  # It would happen again at each recovery, and hold up the repo.
        report_bug(error)
        cause = f"Bifrost itself failed: {error!r}"
    if cause:
        result = replace(result, error=f"{result.error} Its changes were not captured: {cause}")
    return ending.end(config, task, result, held, patience)
