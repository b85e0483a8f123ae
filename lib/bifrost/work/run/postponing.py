"""A task that a usage limit or a lost sign-in stopped: pause its agent, and queue it again."""

from dataclasses import replace

from bifrost.base.errors import BifrostError
from bifrost.spool.intake import intake
from bifrost.work.queue import pauses, submit
from bifrost.work.run.kind import Run
from bifrost.work.task import status
from bifrost.work.task.outcome import Outcome

_PAUSING = ("agent_rate_limited", "agent_not_signed_in")
# A limit that never ends, such as spent credit, must not make tasks for ever.
_MOST_RETRIES = 8


def if_refused(run: Run, result: Outcome) -> Outcome:
    """Call before the task ends, so that its dependants never see it fail with no retry."""
    config, request = run.config, run.request
    if not config.pause_on_limits or request.is_job or result.reason not in _PAUSING:
        return result
    earlier = _refusals_before(run)
    pause = pauses.begin(config, config.agents[request.agent], run.task.id, result, earlier)
    error = f"{result.error} The agent is paused {pauses.words(pause)}."
    if earlier >= _MOST_RETRIES:
        return replace(
            result, error=f"{error} After {earlier + 1} refusals, it is not queued again."
        )
    return queued_again(run, replace(result, error=error))


def queued_again(run: Run, result: Outcome) -> Outcome:
    request, error = run.request, result.error
    again = replace(request, retry_of=run.task.id, retry_count=request.retry_count + 1)
    try:
        with intake(run.task.spool) as writer:
            retry = submit.enqueue(writer, again, run.plan).task_id
    except BifrostError as refusal:
        return replace(result, error=f"{error} It could not be queued again: {refusal}")
    return replace(
        result, error=f"{error} It is queued again already, as {retry}.", retried_as=retry
    )


def _refusals_before(run: Run) -> int:
    count, later, name = 0, run.task.id, run.request.retry_of
    while name and count < _MOST_RETRIES and (task := run.task.spool.find(name)):
        state = status.as_stored(task)
        if state.get("retried_as") != later:
            break
        count, later, name = count + 1, name, state.get("retry_of")
    return count
