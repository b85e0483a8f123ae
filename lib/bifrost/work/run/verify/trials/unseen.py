"""A task's held-back tests and its checker's."""

from collections.abc import Mapping

from bifrost.evidence import roles
from bifrost.spool import stored
from bifrost.spool.records.verification import Purpose, UnseenTests, Verification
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
        record["checker"] = _judge(sides, case, report["tests"], CHECKERS, "checker-tests")
        return
    error = report["error"] if report else "It left no report."
    detail = f"The checker {sides.request.checker} wrote no test. {error or ''}".strip()
    record["checker"] = judging.untried(detail, {}, secret=sides.site.sandboxed)
    paths = (file["path"] for file in sides.changed["changed_files"])
    if not error and not any(map(roles.is_product_code, paths)):
        record["checker"]["status"] = "none"


def _judge(
    sides: Sides, case: Case, files: Mapping[str, str], whose: str, purpose: Purpose
) -> UnseenTests:
    commands = without_selection(sides.site.config, sides.request)
    found = judging.judge(Suite(case, commands, case.runs, files, purpose), whose, case.base)
    found["detail"] += "" if found["secret"] else NO_SECRET
    del found["proving"][_MOST_NAMED:], found["guarding"][_MOST_NAMED:]
    return found
