"""The repair round: the agent is shown some of the checker's failures, and all is judged again."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bifrost.base.text import clip, listed, tail_of
from bifrost.evidence import laying
from bifrost.evidence.audit.finding import quoted
from bifrost.evidence.audit.unseen import SECRET_CHECKS
from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.recorder import Recorder
from bifrost.process.command import Stop
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.status import Attempt
from bifrost.spool.records.verification import Example, UnseenTests, Verification
from bifrost.work.run import agent_run, attempts, coding, repair_in_place, repair_prompt
from bifrost.work.run.kind import EarlierAttempt, Run
from bifrost.work.run.verify import comparison
from bifrost.work.run.verify.commands import CommandRun, runs_of
from bifrost.work.run.verify.unseen import judging
from bifrost.work.task import outcome, status
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request

# More would leave too few unseen for a proof.
_MOST_SHOWN = 3
_QUOTED_NAME = re.compile(r"""(?:name|attribute|named|module) ['"]([\w.]+)['"]""")


@dataclass(frozen=True)
class _Try:
    changes: Changes
    verify: Verification
    runs: list[CommandRun]

    @classmethod
    def of(cls, task: Task) -> "_Try":
        return cls(task.load(stored.CHANGES), task.load(stored.VERIFY), runs_of(task))


def make_rounds(run: Run, recorder: Recorder, result: Outcome, ended: Attempt) -> None:
    task, request = run.task, run.request
    has_a_model = run.config.agents[request.agent].profile != "patch" and not request.judges
    for _ in range(run.config.repair_rounds if request.checker and has_a_model else 0):
        before = _Try.of(task)
        found = before.verify.get("checker")
        if not found or ended["verdict"] == "fail" or _is_stopped(run):
            return
        shown, feedback = to_show(found, run.plan["content"]), _feedback(task, found)
        if not shown or feedback is None or attempts.is_held(run, result, "A repair"):
            return
        told = repair_prompt.build(shown, caught(found), feedback)
        mending = _Round(run, recorder, EarlierAttempt(told, agent_run.session_of(task)), shown)
        first = attempts.put_aside(run, ended)
        result, ended = _in_its_own_time(run, partial(mending.make, caught(found)))
        if not _is_stopped(run) and (harm := _harm(task, before, ended)):
            repaired = task.load(stored.CHANGES)
            second = attempts.put_aside(run, ended)
            _restore_reports(task, first, second)
            why = f"{harm} Its patch is kept as {second}diff.patch."
            _in_its_own_time(run, partial(mending.take_back, why, before.changes, repaired))
            return


@dataclass
class _Round:
    run: Run
    recorder: Recorder
    told: EarlierAttempt
    shown: list[Example]
    # What it wrote in the user's own folder.
    edits: list[Edit] = field(default_factory=list)

    def make(self, caught: int) -> Outcome:
        run, recorder, shown = self.run, self.recorder, self.shown
        report = run.task.load(stored.CHECKER)
        repair = report.setdefault("repair", {"caught": caught, "shown": [], "undone": None})
        names = {each["test"] for each in shown}
        repair["shown"] = [each for each in repair["shown"] if each["test"] not in names] + shown
        report["seen"] = [*report.get("seen", ()), *(each for each in shown if each["source"])]
        run.task.save(stored.CHECKER, report)
        if run.site.isolated:
            job = coding.prepare(run, self.told)
            recorder.checkpoint()
            result = agent_run.run_agent(run, job)
        else:
            result, self.edits = repair_in_place.make(run, recorder, self.told)
        if result == outcome.DONE:
            prompt = tail_of(run.task.path / "prompt.md", MAX_LOG_BYTES)
            repair_prompt.note_answers(shown, run.task.load(stored.AGENT)["message"], prompt)
        run.task.save(stored.CHECKER, report)
        return coding.put_to_the_test(run, recorder, coding.record(run, recorder), result)

    def take_back(self, why: str, wanted: Changes, repaired: Changes) -> Outcome:
        """The folder is recorded and tested afresh, since a repair can leave more than a patch."""
        run, store = self.run, self.recorder.store
        report = run.task.load(stored.CHECKER)
        report["repair"]["undone"] = f"The repair was undone, and the try before it stands. {why}"
        run.task.save(stored.CHECKER, report)
        self.recorder.checkpoint()
        if run.site.isolated:
            assert wanted["snapshots"] and repaired["snapshots"]
            deltas = store.deltas(repaired["snapshots"]["after"], wanted["snapshots"]["after"])
            laying.lay(run.site.folder, store, {each.path: each.after for each in deltas})
        else:
            back = [Edit(each.path, each.new, each.old) for each in self.edits]
            repair_in_place.write(Folder(run.site.folder, store), back)
        changes = coding.record(run, self.recorder)
        return coding.put_to_the_test(run, self.recorder, changes, outcome.DONE)


def _feedback(task: Task, found: UnseenTests) -> list[str] | None:
    """The user's, on earlier tries. None if it may have asked for what now fails the checker."""
    said: list[str] = []
    request = Request.of(task)
    while original := task.spool.find(request.retry_of or ""):
        verify = original.load_if_sound(stored.VERIFY)
        if request.feedback:
            if verify and "checker" in verify and judging.lost(verify["checker"], found):
                return None
            said.insert(0, request.feedback)
        request = status.request_or_stand_in(original)
    return said


def caught(found: UnseenTests) -> int:
    return len(found.get("failing", ())) or len(found["not_run"])


def _is_stopped(run: Run) -> bool:
    return run.supervisor.reason_to_stop() not in (None, Stop.TIMEOUT)


def _in_its_own_time(run: Run, step: partial[Outcome]) -> tuple[Outcome, Attempt]:
    """A first try that used up the task's time must not lose its result to a repair."""
    run.supervisor.patience.renew()
    with run.supervisor.with_its_own_time(run.site.time_limit):
        return attempts.conclude(run, run.supervisor.watch(step))


def to_show(found: UnseenTests, plan: str) -> list[Example]:
    """One failure for each cause, and each file that fails to load for a name of the plan."""
    disputed = {each.get("cause") for each in found["examples"] if each.get("disputed")}
    by_cause: dict[int | None, Example] = {}
    for example in found["examples"]:
        by_cause.setdefault(example.get("cause"), example.copy())
    shown = [example for cause, example in by_cause.items() if cause not in disputed]
    for each in found["not_run"]:
        name = _QUOTED_NAME.search(each["message"])
        if name and re.search(rf"\b{re.escape(name[1])}\b", plan):
            path, said = each["path"], each["message"]
            shown.append(
                Example(test=path, path=path, message=said, source="", brief=clip(said, 300))
            )
    return shown[:_MOST_SHOWN]


def _harm(task: Task, before: _Try, ended: Attempt) -> str | None:
    """What the repair broke, in words that tell nothing of an unseen test."""
    now = _Try.of(task)
    for old, new in zip(before.runs, now.runs, strict=False):
        if broken := comparison.named("new", old, new):
            return f"It broke {listed(quoted(broken), 3)}."
        if comparison.fewer_ran(old, new):
            return f"`{new.command}` ran fewer tests after it."
    if ended["verdict"] == "fail":
        checks = task.load(stored.AUDIT)["checks"]
        told = (c for c in checks if c["result"] == "fail" and c["name"] not in SECRET_CHECKS)
        return ended["error"] or next(told)["detail"]
    for whose, then, later in (
        ("held-back", before.verify.get("held_back"), now.verify.get("held_back")),
        ("checker's", before.verify.get("checker"), now.verify.get("checker")),
    ):
        if then and (later is None or judging.lost(then, later)):
            return f"It broke one or more of the {whose} tests that had passed."
    return None


def _restore_reports(task: Task, first: str, second: str) -> None:
    """The words of the try that stands. Its cost is counted already, with its own attempt."""
    for name in ("prompt.md", "stdout.log", "stderr.log"):
        with suppress(FileNotFoundError):
            shutil.copyfile(task.path / f"{first}{name}", task.path / name)
    said, last = (
        task.load_if_sound(replace(stored.AGENT, name=f"{prefix}{stored.AGENT.name}"))
        for prefix in (first, second)
    )
    if said:
        said["running_totals"] = (last or said).get("running_totals", {})
        said["input_tokens"] = said["output_tokens"] = said["cost_usd"] = None
        task.save(stored.AGENT, said)
