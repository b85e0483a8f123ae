"""create_task with dry_run: every check is made, and nothing is queued."""

import time

from anyio.from_thread import check_cancelled

from bifrost.base.errors import BifrostError
from bifrost.server import replies
from bifrost.server.tasks import records
from bifrost.server.tool import WAIT_SECONDS, Call
from bifrost.work.consult import dry_run
from bifrost.work.queue import submit
from bifrost.work.task import plans
from bifrost.work.task.request import Request

_POLL_SECONDS = 0.05
_MOST_TESTS = 200
_QUEUE = "Nothing was queued. To start the task, repeat the call without dry_run."
_ADVICE = {
    "failed": "A test that fails on the base can prove the change. A mistake in it fails too.",
    "passed": "One that passes on the base only guards against regressions.",
    "skipped": "One that is skipped makes the verdict warn.",
    "did_not_load": "did_not_load is right only if the test uses a name that the plan adds.",
    "not_collected": "No verify command finds a test in a file that is not_collected: rename it.",
}


def check(call: Call) -> records.DryRun:
    plan, _ = plans.find_plan(call.config, call.arguments["plan_id"])
    request = submit.checked(call.config, call.arguments, plan)
    submit.require_a_start(call.config, request.agent)
    tests = _tried(call, request) if request.held_back_tests else []
    outcomes = {test["outcome"] for test in tests or ()}
    advice = [*(text for outcome, text in _ADVICE.items() if outcome in outcomes), _QUEUE]
    if tests is None:
        advice = ["The tests are still running. Call this again with the same arguments."]
    # What passes matters least, so it is what a long list loses.
    ordered = sorted(tests or (), key=lambda test: test["outcome"] == "passed")
    return {
        "continuation_required": tests is None,
        "verify_commands": request.verify_commands,
        "tests_on_the_base": replies.leading(call, ordered, _MOST_TESTS, call.limit // 2)[0],
        "total": len(ordered),
        "next_action": " ".join(advice),
    }


def _tried(call: Call, request: Request) -> list[dry_run.Tried] | None:
    give_up, has_started = time.monotonic() + WAIT_SECONDS, False
    while time.monotonic() < give_up:
        has_ended = has_started and not dry_run.is_running(call.config)
        if (tests := dry_run.take(call.config, request)) is not None:
            return tests
        if has_ended:
            log = call.spool.error_log
            raise BifrostError("The dry run broke off.", f"The cause may be in {log}.")
        has_started = has_started or dry_run.start(call.config, request)
        check_cancelled()
        time.sleep(_POLL_SECONDS)
    return None
