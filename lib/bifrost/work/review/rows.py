"""A task in one line: where it stands, and why."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from bifrost.base.config import Config
from bifrost.base.text import counted
from bifrost.evidence import decisions, history, placement
from bifrost.spool import stored
from bifrost.spool.layout import Spool
from bifrost.spool.records.status import Status
from bifrost.work.queue import admission
from bifrost.work.review import readiness, words
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.task.ids import short_id

# To explain a wait, every task ahead must be read.
_EXPLAINED_WAITS = 20


@dataclass
class Row:
    task: LoadedTask

    def __post_init__(self) -> None:
        task, obstacles = self.task, readiness.shown(self.task)
        self.standing = obstacles[0].standing if obstacles else "accept"
        # Where its change is, to follow "Its change is". None if it changed nothing itself.
        in_the_folder = _in_the_folder(task)
        self.where, self.is_in_the_folder = in_the_folder or _elsewhere(task), bool(in_the_folder)
        # What keeps it from landing, besides the audit's reasons.
        self.caveats = [each.why for each in obstacles if not each.is_the_verdict]
        said = [reason["detail"] for reason in task.reasons]
        if obstacles and not obstacles[0].is_the_verdict:
            said.insert(0, obstacles[0].why)
        # The tests' counts, if there is nothing else to say.
        self.tests = None if said else _tests(task)
        activity = doing(task.status)
        usual = self.tests and f"{words.size(task.changes)}. {self.tests}"
        self.why = said[0] if said else usual or activity[0].upper() + activity[1:]
        # How many more reasons there are.
        self.more = 0 if self.standing in ("settled", "canceled") else len(said[1:])
        self.decided = decisions.sentence(task.decision) if task.decision else None

    @cached_property
    def size(self) -> tuple[int, int, int]:
        """Files, added lines and deleted lines."""
        changed = self.task.changes
        return len(changed["changed_files"]), changed["additions"], changed["deletions"]

    @property
    def remarks(self) -> list[tuple[str, str]]:
        """What to read before deciding, each with its label."""
        # Good news must not stand before a warning.
        mended = self.task.mended if self.task.verdict == "pass" else None
        said = {"The agent asks": self.task.question_for_you, "The checker": mended}
        return [(label, text) for label, text in said.items() if text and not self.decided]

    @property
    def is_left_in_the_folder(self) -> bool:
        """Whether a change that is not to be kept, or not yet, is among the user's files."""
        is_wanted = self.task.choice == "accepted" if self.decided else self.standing == "accept"
        return self.is_in_the_folder and not is_wanted

    @property
    def decision_notes(self) -> list[str]:
        """They tell of the folder as it was then, so a later undo or redo ends them."""
        entries, decision = history.names(self.task.folder), self.task.decision
        is_latest = bool(entries) and not history.is_kind(entries[-1], stored.WRITE_ENDED)
        return decision.get("notes", []) if decision and is_latest else []


def _in_the_folder(task: LoadedTask) -> str | None:
    placed, request = task.placement, task.request
    if (task.decision and "landing" in task.decision) or request.kind == "check":
        return None
    if placed.is_unsettled:
        return "partly in your folder"
    wrote_there = request.isolation == "none" and not request.read_only
    as_left = wrote_there and placed.state == "as_it_ended"
    if placed.state == "in" or (as_left and (task.files or placement.beyond_reach(task.changes))):
        return "in your folder"
    return "unrecorded, and may be in your folder" if as_left and task.is_unrecorded else None


def _elsewhere(task: LoadedTask) -> str | None:
    if task.decision and (landing := task.decision.get("landing")):
        return f"on the branch {landing['branch']}"
    if not task.files or task.request.kind == "check":
        return None
    return "in a worktree" if task.folder.spool.worktree(task.id).exists() else "only in its patch"


def _tests(task: LoadedTask) -> str | None:
    if not task.verify:
        return None
    counts = [words.tests(run["tests"]) for run in task.verify["commands"] if "tests" in run]
    return f"Tests: {'; '.join(counts) or task.verify['status']}."


def doing(state: Status) -> str:
    if state.get("cancel_requested"):
        return "being stopped"
    if state["error"] and state["status"] == "running":
        return f"stalled. {state['error'].removesuffix('.')}"
    command = state["phase"] != "executing_agent" and state["current_command"]
    return words.phase(state["phase"]) + (f": {command}" if command else "")


def explain_waits(config: Config, rows: Iterable[Row]) -> None:
    """Have each pending task's row say what it waits for."""
    if waiting := [row for row in rows if row.standing == "waiting"]:
        line = Spool(config.spool_dir).ids("pending")
        for row in waiting:
            row.why = why_waiting(config, row.task.id, line)


def why_waiting(config: Config, task_id: str, line: list[str]) -> str:
    if (ahead := bisect_left(line, task_id)) >= _EXPLAINED_WAITS:
        return f"Waits its turn, behind {counted(ahead, 'task')}."
    wait = admission.waiting_for(config, task_id)
    task = f"task {short_id(wait.task_id)}, " if wait.task_id else ""
    return f"Waits for {task}{wait.words}."
