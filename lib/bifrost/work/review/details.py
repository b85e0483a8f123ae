"""What `bifrost show` and a task's page add to its row, for a person to judge it by."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

from bifrost.base.config import Config
from bifrost.spool.records.audit import JudgedClaim
from bifrost.spool.records.changes import Change, PathChange
from bifrost.spool.records.verification import Purpose, UnseenTests
from bifrost.work.consult.opinion import found
from bifrost.work.review import readiness, rows, verification, words
from bifrost.work.review.loaded import Tasks
from bifrost.work.task import start
from bifrost.work.task.ids import short_id

_DOUBTS = ("contradicted", "unverifiable", "confirmed")
_COMMITS = "commit the change on a new branch"


class Details(rows.Row):
    @classmethod
    def of(cls, config: Config, task_id: str, tasks: Tasks | None = None) -> "Details":
        details = (tasks or Tasks.of(config)).read(task_id, cls)
        rows.explain_waits(config, [details])
        return details

    @property
    def runs(self) -> list[verification.ShownRun]:
        return verification.runs(self.task)

    @property
    def test_changes(self) -> list[verification.TestChange]:
        return verification.changes(self.task)

    @property
    def unseen_tests(self) -> list[tuple[Purpose, str, UnseenTests]]:
        """Each set that the task has, with its heading."""
        verify = self.task.verify
        sets: list[tuple[Purpose, str, UnseenTests | None]] = [
            ("held-back", "Held-back tests", verify.get("held_back") if verify else None),
            ("checker-tests", "The checker's tests", verify.get("checker") if verify else None),
        ]
        return [(purpose, heading, tests) for purpose, heading, tests in sets if tests]

    @property
    def facts(self) -> list[tuple[str, str]]:
        """How it ran, each fact with its label."""
        task, usage, attempts = self.task, self.task.usage, self.task.status.get("attempts", [])
        traffic = cast(dict[str, list[str]], task.traffic or {})
        tokens = [words.number(usage["input_tokens"]), words.number(usage["output_tokens"])]
        facts = {
            "task": task.id,
            "status": task.status["status"],
            "agent": task.agent + " (not run again)" * bool(task.request.judges),
            "repo": task.repo_path + " (in a worktree)" * (task.request.isolation == "worktree"),
            "started from": task.start and start.words(task.start),
            "retry of": task.request.retry_of,
            "attempts": bool(attempts) and len(attempts) + 1,
            "sandbox": task.confinement,
            **{f"hosts {fate}": ", ".join(hosts) for fate, hosts in traffic.items()},
            "time": task.ended and task.seconds is not None and words.duration(task.seconds),
            "tokens": tokens != ["-", "-"] and f"{tokens[0]} in, {tokens[1]} out",
            "cost": "not reported" if usage["cost_usd"] is None else words.cost(usage["cost_usd"]),
        }
        return [(label, str(value)) for label, value in facts.items() if value]

    @property
    def claims(self) -> list[JudgedClaim]:
        claims = self.task.audit["claims"] if self.task.audit else []
        return sorted(claims, key=lambda claim: _DOUBTS.index(claim["verdict"]))

    @cached_property
    def opinions(self) -> list[found.ShownOpinion]:
        return found.opinions(self.task.folder.spool, self.task.id)

    @property
    def other_changes(self) -> list[tuple[Change, str, str]]:
        """Those that the diff does not show: how each changed, its path, and where that is."""
        changed = self.task.changes
        places: dict[str, Sequence[PathChange]] = {
            "outside the repo": changed["out_of_scope_changes"],
            "not in the patch": changed["changes_not_in_patch"],
            "elsewhere in the workspace, by anyone": changed["unattributed_changes"],
        }
        paths = [(c["change"], c["path"], where) for where in places for c in places[where]]
        return [(c["change"], c["name"], "in git") for c in changed["git_changes"]] + paths

    @property
    def needs_force(self) -> list[str]:
        """Why a person can accept it only by force."""
        return readiness.objections(self.task, readiness.Consent.BY_A_PERSON)

    @property
    def next(self) -> dict[str, tuple[str, str]]:
        """By its name, each command that a person may want now, and what it does."""
        task, placed, request = self.task, self.task.placement, self.task.request
        steps = {} if task.ended else {"tail -f": "follow it", "cancel": "stop it"}
        has_files, in_place = bool(task.changes["file_stats"]), request.isolation == "none"
        is_undecided = task.ended and not task.decision and self.standing != "settled"
        if has_files:
            steps["diff"] = "read the change"
        if placed.state == "interrupted":
            steps[str(placed.operation)] = "finish what was begun"
        elif request.kind != "check" and (has_files or (in_place and task.is_unrecorded)):
            if placed.state != "out" and (in_place or placed.operation):
                steps["undo"] = "take the change out of your folder"
            if placed.operation == "undo" and in_place:
                steps["redo"] = "bring back what was undone"
            if not in_place and placed.state != "in" and self.standing != "reject":
                steps["apply"] = "bring the change from its worktree"
            if is_undecided and has_files and not self.needs_force:
                steps["accept"] = "keep the change" if in_place else _COMMITS
        if is_undecided:
            steps["reject"] = "take it off the list"
        if task.ended and self.standing != "accept" and request.kind == "task":
            steps["retry"] = "try again; the agent is told what failed"
        return {name: (f"bifrost {name} {short_id(task.id)}", does) for name, does in steps.items()}
