"""Whether a task may land, and if not, why. Every list, page and accept asks here."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from bifrost.base.text import clip
from bifrost.evidence import decisions
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.task.ids import short_id

# Refusals that fault the request, and so say nothing of the task.
_BAD_REQUESTS = ("needs_force", "invalid_branch", "no_such_branch", "branch_exists", "no_remote")


class Consent(IntEnum):
    """How plainly a task was chosen. Each level overcomes the obstacles of those before it."""

    # `accept --ready`.
    IN_BULK = 1
    BY_A_CLIENT = 2
    BY_A_PERSON = 3
    BY_FORCE = 4


@dataclass(frozen=True)
class Obstacle:
    # A key of `words.STANDINGS`.
    standing: str
    needs: Consent
    why: str
    # The same in short, to follow "It is stacked on that task, which".
    clause: str = "needs a look"
    # It only repeats the task's status or its audit's reasons.
    is_the_verdict: bool = False


def obstacles(task: LoadedTask) -> list[Obstacle]:
    """All that keeps a task from being ready, gravest first."""
    found = [*_in_its_work(task), *_in_its_history(task), *_in_its_stack(task)]
    return sorted(found, key=lambda each: each.is_the_verdict and each.standing == "look")


def objections(task: LoadedTask, consent: Consent) -> list[str]:
    """Why it may not land with this consent. Empty if it may."""
    return [each.why for each in obstacles(task) if each.needs > consent]


def shown(task: LoadedTask) -> list[Obstacle]:
    """The obstacles that a reader is told of. Only its own, if it waits for no decision."""
    own = [*_in_its_work(task)]
    is_due = task.ended and not task.decision and not (own and own[0].standing == "settled")
    return obstacles(task) if is_due else own


def standing(task: LoadedTask) -> str:
    """A key of `words.STANDINGS`."""
    return next((each.standing for each in shown(task)), "accept")


def awaits_a_decision(task: LoadedTask) -> bool:
    if not task.ended or task.decision or not task.request.has_work_to_accept:
        return False
    stands = standing(task)
    return stands != "settled" and (stands != "canceled" or _changed_files(task))


def _changed_files(task: LoadedTask) -> bool:
    return bool(task.status.get("changed_files"))


def _in_its_work(task: LoadedTask) -> Iterator[Obstacle]:
    if not task.ended:
        stands = "running" if task.folder.state == "running" else "waiting"
        yield Obstacle(stands, Consent.BY_FORCE, "It has not ended.", is_the_verdict=True)
    placed, named = task.placement, Consent.BY_A_CLIENT
    # Of altered evidence, not even that it was canceled, or changed nothing, can be believed.
    is_canceled = task.is_sound and task.status["status"] == "canceled"
    if placed.is_unsettled:
        stands = "reject" if task.verdict == "fail" and not is_canceled else "look"
        needs = Consent.IN_BULK if placed.operation == "accept" else named
        yield Obstacle(stands, needs, placed.sentence or "", "is only partly in your folder")
    elif task.is_sound and (why := _why_nothing_to_accept(task)):
        yield Obstacle("settled", named, why, "has no change to accept")
    reason = task.reasons[0]["detail"] if task.reasons else ""
    if task.verdict == "fail" or is_canceled:
        stands, why = "canceled" if is_canceled else "reject", f"It failed its audit: {reason}"
        yield Obstacle(stands, Consent.BY_FORCE, why, "failed its audit", is_the_verdict=True)
    elif task.verdict == "warn":
        yield Obstacle("look", named, f"Its audit warns: {reason}", is_the_verdict=True)


def _why_nothing_to_accept(task: LoadedTask) -> str | None:
    # A worktree's change can still be applied.
    if task.placement.state == "out" and task.request.isolation == "none":
        return task.placement.sentence
    if task.verdict != "pass":
        return None
    if task.request.read_only and not _changed_files(task):
        return "It only read and answered. The verdict says nothing of the code."
    if task.request.kind == "check":
        return "It judged commits that exist already, so it needs no decision."
    return None if _changed_files(task) else "It changed no file."


def _in_its_history(task: LoadedTask) -> Iterator[Obstacle]:
    if decision := task.decision:
        if "settled_by" in decision:
            clause = f"was replaced by {short_id(decision['settled_by'])}"
            yield Obstacle("look", Consent.BY_A_CLIENT, decisions.sentence(decision), clause)
        elif task.choice == "rejected":
            yield Obstacle("reject", Consent.BY_A_PERSON, "It was rejected.", "was rejected")
        return
    refusal = decisions.refusal(task.folder)
    refusal = refusal if refusal and refusal["reason"] not in _BAD_REQUESTS else None
    # An accept that fails midway takes its own files out, just before its refusal is recorded.
    is_undone = task.placement.operation == "undo" and not refusal
    if is_undone or decisions.was_accepted(task.folder):
        why = "You took it back, so `bifrost accept --ready` leaves it out."
        yield Obstacle("look", Consent.BY_A_PERSON, why, "you took back")
    if refusal:
        why = f"Accepting it was refused. {refusal['error']}"
        yield Obstacle("look", Consent.IN_BULK, why, "was refused")


def _in_its_stack(task: LoadedTask) -> Iterator[Obstacle]:
    """A stacked task brings along all beneath it, so each of those must be accepted or ready."""
    for below in (each for each in task.beneath if each.choice != "accepted"):
        found = [*_in_its_history(below), *_in_its_work(below)]
        if not _changed_files(below):  # It adds nothing, so there is nothing to look at.
            found = [each for each in found if each.needs > Consent.BY_A_CLIENT]
        if lasting := [each for each in found if each.needs > Consent.IN_BULK] or found:
            name, first = f"{short_id(below.id)} ({clip(below.title, 60)})", lasting[0]
            needs = Consent.IN_BULK if first.needs == Consent.IN_BULK else Consent.BY_FORCE
            advice = "" if below.decision else " Decide on that one first."
            yield Obstacle("look", needs, f"It is stacked on {name}, which {first.clause}.{advice}")
    if gone := [task, *task.beneath][-1].stacked_on:
        why = f"It is stacked on {short_id(gone)}, which is gone."
        yield Obstacle("look", Consent.BY_FORCE, why)
