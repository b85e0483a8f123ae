"""What the buttons do, through the functions that the terminal calls.

Each is safe to send twice, and does nothing if the page that sent it was behind.
"""

from collections.abc import Callable
from functools import partial

from starlette.responses import JSONResponse, Response

from bifrost.base import clock
from bifrost.base.errors import BifrostError
from bifrost.base.text import counted
from bifrost.evidence import decisions
from bifrost.server.dashboard import inbox, render
from bifrost.server.dashboard.site import Visit
from bifrost.spool import locks
from bifrost.spool.records.decision import Choice
from bifrost.work.queue import presence, submit
from bifrost.work.review import drafts, patch, reopen, undo, words
from bifrost.work.review.deciding import background
from bifrost.work.review.deciding.background import Order, Progress
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.review.recorded import Recorded
from bifrost.work.review.writer import Written
from bifrost.work.run import control
from bifrost.work.task.ids import short_id

Form = dict[str, str]

# After so long, the task's page takes over and shows the decision's progress.
_QUICK_SECONDS = 1.5
# The same retry within this time, or while the first is unfinished, is the same request.
_REPEAT_SECONDS = 10
_MOST_NAMED = 20


def state_of(task: LoadedTask) -> str:
    return f"{task.choice}-{task.placement.state}"


def _require_as_seen(visit: Visit, form: Form) -> None:
    if form.get("seen", now := state_of(task := visit.task)) != now:
        news = decisions.sentence(task.decision) if task.decision else task.placement.sentence
        message = "Nothing was done, because this task has changed since the page showed it."
        raise BifrostError(message, news or "Look at it again.")


def is_over(progress: Progress) -> bool:
    return bool(progress["decision"]) and not progress["step"] and not progress["refusal"]


def onward(visit: Visit) -> str:
    """The next task to decide, or the list. One that has left a part behind is not passed by."""
    name, at = visit.task_id, visit.at
    if not visit.task.decision or visit.task.placement.is_unsettled:
        return at.task(name, after=short_id(name))
    following = inbox.after(visit.index, at, name)
    done = short_id(name)
    return at.task(following, after=done) if following else at.in_list(after=done)


def accept(visit: Visit, form: Form) -> Response:
    branch, into = (form.get(key, "").strip() or None for key in ("branch", "into"))
    if branch and into:
        raise BifrostError("A new branch and an existing one were both named.", "Give one.")
    # Plain repeats do no harm, and the second of two tabs has nothing to be told.
    if branch or into or "pr" in form or visit.task.choice != "accepted":
        _require_as_seen(visit, form)
    visit.site.said.pop(visit.task_id, None)
    order = Order(branch=branch, into=into, force="force" in form, agreed="agreed" in form)
    return _decide(visit, "accepted", {**order, "pr": "pr" in form and not into})


def reject(visit: Visit, form: Form) -> Response:
    if visit.task.choice == "rejected" and form.get("seen") != state_of(visit.task):
        return visit.go(onward(visit))
    _require_as_seen(visit, form)
    visit.site.said.pop(visit.task_id, None)
    if "undo" in form:
        _write(visit, "Undoing", "Put back", undo.carry_out)
        visit.site.rejected_with_undo.add(visit.task_id)
    response = _decide(visit, "rejected", {"reason": form.get("reason")})
    if visit.task.choice == "rejected":
        drafts.forget(visit.task.folder, {"reason": form.get("reason", "")})
    return response


def _decide(visit: Visit, choice: Choice, order: Order) -> Response:
    background.start(visit.config, visit.task_id, choice, "page", order)
    progress = partial(background.progress, visit.config, visit.task_id)
    if clock.wait_until(lambda: not progress()["step"], _QUICK_SECONDS) and is_over(progress()):
        return visit.go(onward(visit))
    return visit.go(visit.at.task(visit.task_id, deciding=1))


def take_back(visit: Visit, form: Form) -> Response:
    site, name = visit.site, visit.task_id
    if visit.task.decision:
        _require_as_seen(visit, form)
        redo = name in site.rejected_with_undo and visit.task.placement.state == "out"
        site.said[name] = reopen.reopen(visit.config, name, redo=redo)
        site.rejected_with_undo.discard(name)
    return visit.go(visit.at.task(name, after=short_id(name)))


def take_out(visit: Visit, form: Form) -> Response:
    _require_as_seen(visit, form)
    everything = "all" in form
    _write(visit, "Undoing", "Put back", lambda it: undo.carry_out(it, everything=everything))
    return visit.go(onward(visit))


def bring_back(visit: Visit, form: Form) -> Response:
    _require_as_seen(visit, form)
    _write(visit, "Redoing", "Brought back", undo.redo)
    return visit.go(onward(visit))


def _write(visit: Visit, step: str, done: str, write: Callable[[Recorded], Written]) -> None:
    site, name = visit.site, visit.task_id
    site.writing[name] = step
    try:
        written = write(Recorded.of(visit.config, name))
    finally:
        site.writing.pop(name, None)
    said = [f"{done} {counted(len(written.done), 'file')}.", *filter(None, [written.note])]
    if not visit.task.placement.is_unsettled:  # Or the page names them anyway.
        said += [f"Left {e['path']}: {words.left(e)}." for e in written.left[:_MOST_NAMED]]
    said += [f"You saved a file twice meanwhile. One save is {it}." for it in written.rescued]
    site.said[name] = said


def cancel(visit: Visit, _form: Form) -> Response:
    control.stop_task(visit.config, visit.task_id, "cancel")
    return visit.go(visit.at.task(visit.task_id))


def retry(visit: Visit, form: Form) -> Response:
    config, task, redactor = visit.config, visit.task.folder, visit.renderer.redactor
    feedback = drafts.as_feedback(
        form, lambda: patch.files(patch.read(task, redactor)[0], (), redactor)
    )
    agent, onto = form.get("agent") or visit.task.request.agent, form.get("onto")
    with locks.lock(task.spool, "retrying"):
        if not (again := _same_retry(visit, agent, feedback, onto)):
            if background.progress(config, task.id)["step"]:
                raise BifrostError("Nothing was done, because this task is being decided.")
            _require_as_seen(visit, form)
            asked = submit.retry_task(config, task.id, agent, feedback, onto=onto, by_a_person=True)
            again = asked.task_id
    visit.site.said.pop(task.id, None)
    drafts.forget(task, form)
    presence.summon(config)
    return visit.go(visit.at.task(again, after=task.ended and short_id(task.id)))


def _same_retry(visit: Visit, agent: str, feedback: str | None, onto: str | None) -> str | None:
    for other in visit.index.tasks.rivals(visit.task):
        asked = other.request
        is_recent = not other.ended or clock.seconds_between(asked.created_at) < _REPEAT_SECONDS
        # A plain retry may inherit feedback and a base.
        is_same = feedback in (None, asked.feedback) and onto in (None, asked.base)
        is_same &= asked.agent == agent and other.status["status"] != "canceled"
        if asked.retry_of == visit.task_id and is_recent and is_same:
            return other.id
    return None


def draft(visit: Visit) -> Response:
    """Not redacted: it is the reader's own typing, and a mark in it would be sent on."""
    return JSONResponse(drafts.of(visit.task.folder), headers=render.HEADERS)


def keep_draft(visit: Visit, form: Form) -> Response:
    drafts.keep(visit.task.folder, form.get("key", ""), form.get("text", ""))
    return Response(status_code=204, headers=render.HEADERS)


BY_NAME = {
    "accept": accept,
    "reject": reject,
    "reopen": take_back,
    "undo": take_out,
    "redo": bring_back,
    "cancel": cancel,
    "retry": retry,
    "draft": keep_draft,
}
