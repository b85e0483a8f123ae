"""What a retry takes from its original: what failed, the conversation, or the agent's words."""

import shutil

from bifrost.base.text import fenced
from bifrost.evidence import placement
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.work.agents import registry
from bifrost.work.queue import retries
from bifrost.work.run import agent_run, prompt
from bifrost.work.run.kind import EarlierAttempt, Run
from bifrost.work.task import status

# Some agents take their prompt as one argument.
_SHOWN_PATCH_BYTES = 30_000
_GOING_ON = "The folder holds what that attempt left. Go on from there."
_MOVED = "It is at a new path, named above: use no path from that attempt."
_AGAIN = "You are starting again: nothing of that attempt is in the folder."


def from_the_original(run: Run) -> EarlierAttempt:
    request, spool = run.request, run.task.spool
    if request.resolves and not request.continues:
        return EarlierAttempt(_conflict(run, spool.get(request.resolves)), None)
    original = spool.find(request.continues or request.retry_of or "")
    if original is None or not original.ended or _was_held(original):
        return EarlierAttempt(request.feedback or "", None)
    in_place = request.isolation == "none"
    if request.continues:
        folder_holds = _GOING_ON if _is_at_the_same_path(run, original) else f"{_GOING_ON} {_MOVED}"
    else:
        # In place, even a try that left no recorded change may have left something.
        is_untouched = in_place and placement.of(original).state == "as_it_ended"
        goes_on = is_untouched or retries.finds_the_change(request, original)
        folder_holds = _GOING_ON if goes_on else _AGAIN
    same_agent = status.request_or_stand_in(original).agent == request.agent
    resumable = same_agent and not request.fresh and (in_place or _can_go_on(run, original))
    session_id = agent_run.session_of(original) if resumable else None
    return EarlierAttempt(prompt.what_failed(original, request.feedback, folder_holds), session_id)


def take_over_reports(run: Run) -> None:
    """For a retry with no agent: what its original's agent and checker said, at no cost."""
    task, request = run.task, run.request
    original = task.spool.find(request.judges or "") or task.spool.get(request.retry_of or "")
    if said := original.load_if_sound(stored.AGENT):
        said["input_tokens"] = said["output_tokens"] = said["cost_usd"] = 0
        said.pop("over_budget", None)
        task.save(stored.AGENT, said)
    if checked := original.load_if_sound(stored.CHECKER):
        checked["input_tokens"] = checked["output_tokens"] = checked["cost_usd"] = 0
        task.save(stored.CHECKER, checked)
    if original.has("prompt.md"):  # The audit tells the agent's words from those that it echoed.
        shutil.copyfile(original.path / "prompt.md", task.path / "prompt.md")


def _was_held(task: Task) -> bool:
    """By its repo's trial, before any agent began."""
    state = status.as_stored(task)
    return state.get("failure_reason") == "setup_failed" and "retried_as" in state


def _is_at_the_same_path(run: Run, original: Task) -> bool:
    runtime = original.load_if_sound(stored.RUNTIME)
    return bool(runtime and runtime.get("seen_as") == str(run.site.cwd))


def _can_go_on(run: Run, original: Task) -> bool:
    profile = registry.profile_of(registry.configured(run.site.config, run.request.agent))
    can = profile.resumes_elsewhere or _is_at_the_same_path(run, original)
    return bool(run.request.continues) and can


def _conflict(run: Run, original: Task) -> str:
    run.site.inbox.mkdir(exist_ok=True)
    patch = shutil.copyfile(original.path / "diff.patch", run.site.inbox / "conflicting.patch")
    lines = [
        f"This plan was carried out once, but that change does not fit {run.request.base} as it "
        "now is. The folder holds that branch, without the change. Make the change again there, "
        "and keep what the branch has gained since.",
        f"The earlier change is the patch {patch}",
    ]
    if patch.stat().st_size <= _SHOWN_PATCH_BYTES:
        lines.append(fenced(patch.read_bytes().decode(errors="replace").replace("\0", "")))
    if run.request.feedback:
        lines += ["Feedback from the user:", run.request.feedback]
    return "<conflict>\n" + "\n".join(lines) + "\n</conflict>"
