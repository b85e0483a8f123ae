"""The repair round: the agent is shown some of the checker's failures, and all is judged again."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from bifrost.base.text import clip, listed, tail_of
from bifrost.evidence import laying
from bifrost.evidence.audit.finding import quoted
from bifrost.evidence.audit.unseen import SECRET_CHECKS
from bifrost.evidence.recorder import Recorder
from bifrost.process.command import Stop
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.run import CheckerReport
from bifrost.spool.records.status import Attempt
from bifrost.spool.records.verification import Example, UnseenTests, Verification
from bifrost.work.run import agent_run, attempts, coding, repair_prompt
from bifrost.work.run.kind import EarlierAttempt, Run
from bifrost.work.run.verify import comparison
from bifrost.work.run.verify import report as verify_report
from bifrost.work.run.verify.commands import CommandRun, runs_of
from bifrost.work.run.verify.unseen import judging
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome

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


def make_rounds(run: Run, recorder: Recorder, ended: Attempt) -> None:
    task, request = run.task, run.request
    has_a_model = run.config.agents[request.agent].profile != "patch" and not request.judges
    for _ in range(run.config.repair_rounds if request.checker and has_a_model else 0):
        before = _Try.of(task)
        found = before.verify.get("checker")
        shown = to_show(found, run.plan["content"]) if found and ended["verdict"] != "fail" else []
        if not found or not shown or _is_stopped(run):
            return
        report = task.load(stored.CHECKER)
        repair = report.setdefault("repair", {"caught": caught(found), "shown": [], "undone": None})
        repair["shown"] = [e for e in repair["shown"] if e["test"] not in _names(shown)] + shown
        report["seen"] = [*report.get("seen", ()), *(each for each in shown if each["source"])]
        earlier = EarlierAttempt(
            repair_prompt.build(shown, caught(found)), agent_run.session_of(task)
        )
        first = attempts.put_aside(run, ended)
        task.save(stored.CHECKER, report)
        ended = _in_its_own_time(run, partial(_mend, run, recorder, earlier, report, shown))
        if _is_stopped(run) or not (harm := _harm(task, before, ended)):
            continue
        repaired = task.load(stored.CHANGES)
        second = attempts.put_aside(run, ended)
        kept = f"Its patch is kept as {second}diff.patch."
        repair["undone"] = f"The repair was undone, and the try before it stands. {harm} {kept}"
        task.save(stored.CHECKER, report)
        _restore_reports(task, first, second)
        _in_its_own_time(run, partial(_take_back, run, recorder, before.changes, repaired))
        return


def caught(found: UnseenTests) -> int:
    return len(found.get("failing", ())) or len(found["not_run"])


def _names(failures: list[Example]) -> set[str]:
    return {each["test"] for each in failures}


def _is_stopped(run: Run) -> bool:
    return run.supervisor.reason_to_stop() not in (None, Stop.TIMEOUT)


def _in_its_own_time(run: Run, step: partial[Outcome]) -> Attempt:
    """A first try that used up the task's time must not lose its result to a repair."""
    run.supervisor.patience.renew()
    with run.supervisor.with_its_own_time(run.site.time_limit):
        return attempts.conclude(run, run.supervisor.watch(step))[1]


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


def _mend(
    run: Run,
    recorder: Recorder,
    earlier: EarlierAttempt,
    report: CheckerReport,
    shown: list[Example],
) -> Outcome:
    changes, result = coding.have_the_agent_work(run, recorder, earlier)
    if result == outcome.DONE:
        prompt = tail_of(run.task.path / "prompt.md", MAX_LOG_BYTES)
        repair_prompt.note_answers(shown, run.task.load(stored.AGENT)["message"], prompt)
    run.task.save(stored.CHECKER, report)
    return coding.put_to_the_test(run, recorder, changes, result)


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


def _take_back(run: Run, recorder: Recorder, wanted: Changes, repaired: Changes) -> Outcome:
    """The folder is recorded and tested afresh, since a repair can leave more than its patch."""
    store, then, now = recorder.store, wanted["snapshots"], repaired["snapshots"]
    assert then and now
    users = {delta.path for delta in store.deltas(then["before"], now["before"])}
    if not run.site.isolated:
        users |= {each["path"] for each in repaired["verification_changes"]}
        users |= {*repaired.get("not_named", ())}
    deltas = store.deltas(now["after"], then["after"])
    recorder.checkpoint()
    laying.lay(run.site.folder, store, {d.path: d.after for d in deltas if d.path not in users})
    verify_report.discard(run.task)
    return coding.put_to_the_test(run, recorder, recorder.after_agent(), outcome.DONE)
