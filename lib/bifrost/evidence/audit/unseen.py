"""What the runs beyond the agent's reach found: unseen tests, and the patch by itself."""

from collections.abc import Iterator

from bifrost.evidence.audit.case import check
from bifrost.spool.records.audit import Check
from bifrost.spool.records.common import Verdict
from bifrost.spool.records.verification import Verification

# Their details quote tests that no agent is to see.
SECRET_CHECKS = ("held_back_tests", "checker_tests")
_RESULTS: dict[str, Verdict] = {"passed": "pass", "none": "pass", "failed": "fail"}


def checks(verify: Verification) -> Iterator[Check]:
    if held_back := verify.get("held_back"):
        result = _RESULTS.get(held_back["status"], "warn")
        yield check("held_back_tests", result, held_back["detail"])
    if checker := verify.get("checker"):
        # The checker can be the one that is wrong.
        result = "pass" if _RESULTS.get(checker["status"]) == "pass" else "warn"
        yield check("checker_tests", result, checker["detail"])
        if repair := checker.get("repair"):
            is_open = repair["status"] in ("undone", "disputed")
            yield check("repair", "warn" if is_open else "note", repair["detail"])
    if alone := verify.get("patch_alone"):
        yield check("patch_alone", _RESULTS.get(alone["status"], "warn"), alone["detail"])
