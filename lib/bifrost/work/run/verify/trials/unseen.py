"""A task's held-back tests and its checker's."""

from collections.abc import Collection, Mapping

from bifrost.base.text import counted
from bifrost.evidence import roles
from bifrost.spool import stored
from bifrost.spool.records.run import Repair
from bifrost.spool.records.verification import (
    Example,
    Purpose,
    Repaired,
    UnseenTests,
    Verification,
    files_name,
)
from bifrost.work.queue.commands import without_selection
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.sides import Sides
from bifrost.work.run.verify.unseen import judging
from bifrost.work.run.verify.unseen.suite import Suite

NO_SECRET = " Without the sandbox, the agent could have read them."
HELD_BACK, CHECKERS = "Held-back tests", "The checker's tests"
_MOST_NAMED = 50


def held_back(sides: Sides, case: Case, record: Verification) -> None:
    if files := sides.request.held_back_tests:
        record["held_back"] = _judge(sides, case, files, HELD_BACK, "held-back")


def checker(sides: Sides, case: Case, record: Verification) -> None:
    if not sides.request.checker:
        return
    report = sides.task.load_if_sound(stored.CHECKER)
    if report and report["tests"]:
        seen = report.get("seen", [])
        found = _judge(sides, case, report["tests"], CHECKERS, "checker-tests", seen)
        if "repair" in report:
            found["repair"] = _repaired(report["repair"], found)
        record["checker"] = found
        return
    error = report["error"] if report else "It left no report."
    not_needed = report.get("not_needed") if report else None
    detail = not_needed or f"The checker {sides.request.checker} wrote no test. {error or ''}"
    record["checker"] = judging.untried(detail.strip(), {}, secret=sides.site.sandboxed)
    paths = (file["path"] for file in sides.changed["changed_files"])
    if not_needed or not (error or any(map(roles.is_product_code, paths))):
        record["checker"]["status"] = "none"


def name_those_not_run(sides: Sides, record: Verification) -> None:
    """Call at the end, since the first failure that is the task's ends a verification."""
    why, secret = "did not run, since other tests failed first.", sides.site.sandboxed
    if files := sides.request.held_back_tests:
        record.setdefault("held_back", judging.untried(f"{HELD_BACK} {why}", files, secret=secret))
    report = sides.task.load_if_sound(stored.CHECKER) if sides.request.checker else None
    if report and (files := report["tests"]):
        found = judging.untried(f"{CHECKERS} {why}", files, secret=secret)
        found["status"] = "none"  # No finding: the task has failed, and nobody asked for these.
        record.setdefault("checker", found)


def _judge(
    sides: Sides,
    case: Case,
    files: Mapping[str, str],
    whose: str,
    purpose: Purpose,
    seen: Collection[Example] = (),
) -> UnseenTests:
    whole = "\n".join(f"==> {path} <==\n{text}" for path, text in files.items())
    sides.task.write(files_name(purpose), whole)
    suite = Suite(
        case, without_selection(sides.site.config, sides.request), case.runs, files, purpose
    )
    found = judging.judge(suite, whose, case.base, seen=seen)
    found["detail"] += "" if found["secret"] else NO_SECRET
    del found["proving"][_MOST_NAMED:], found["guarding"][_MOST_NAMED:]
    return found


def _repaired(repair: Repair, now: UnseenTests) -> Repaired:
    if repair["undone"]:
        return {"status": "undone", "detail": repair["undone"], "mended": []}
    failing, unrun = now.get("failing", []), {each["path"] for each in now["not_run"]}
    shown = (each for each in repair["shown"] if "failing" in now and each["path"] not in unrun)
    mended = [each for each in shown if each["test"] not in failing]
    caught = f"The first try failed {repair['caught']} of the checker's tests"
    if disputed := [each for each in mended if each.get("disputed")]:
        told = judging.told(disputed[0])
        detail = f"A test that the agent calls wrong passes after its repair. {told}"
        return {"status": "disputed", "detail": detail, "mended": mended}
    if not mended:
        detail = f"The agent was shown {counted(len(repair['shown']), 'failure')}, and mended none."
        return {"status": "not_mended", "detail": detail, "mended": []}
    example = f"{mended[0].get('says', '')} {mended[0].get('brief', '').rstrip('.')}.".lstrip()
    if now["status"] == "passed":
        detail = f"Caught and mended. {caught}, and all pass now. For example: {example}"
        return {"status": "mended", "detail": detail, "mended": mended}
    detail = f"Caught and partly mended. {caught}. One that passes now: {example}"
    return {"status": "partly_mended", "detail": detail, "mended": mended}
