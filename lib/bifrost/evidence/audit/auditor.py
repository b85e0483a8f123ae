"""bifrost-audit: a task's verdict, from the spool alone. No code of the repository runs."""

from collections.abc import Iterable

from bifrost.base.text import clip, code, counted
from bifrost.evidence.audit import basics, reasons, unseen
from bifrost.evidence.audit.case import Case, check
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.audit import Audit, Check, JudgedClaim, Severity, not_passed

_ORDER = ("fail", "warn", "pass")
_HIGH_RISKS = frozenset(
    {"release_claims_unverified", "secret_added", "git_steering_changed", "erased_work"}
    | {"secret_overwritten"}
)
_LOW_RISKS = ("npm_script", "package_json", "test_command_in_log", "git_refs_moved")
_ACTIONS = {
    "task_status": "Read get_result for the cause, then use retry_task with feedback.",
    "verify_status": "Read get_test_log. If nothing ran, run the task with verify_commands.",
    "held_back_tests": "If the test is right, give retry_task its rule, but not its values.",
    "checker_tests": "Show the user the checker's example: the change or the test is wrong.",
    "unfinished": "Tell the user what is left, or use retry_task with feedback.",
    "new_tests_ran": "Have the test put where the runner collects it, or mend the repo's verify.",
    "changes_read": "Have a test cover the file, or the repo's buildCommands and verify reach it.",
    "scope_changes": "Show the user the changes outside the repo.",
    "seal": (
        "Trust none of this task's evidence. Run `bifrost-verify {task_id}` for a fresh report."
    ),
    "erased_work": "Tell the user now: `bifrost undo {task_id}` brings erased work back.",
    "secret_added": "Remove the secret, and revoke it if it is real.",
    "secret_overwritten": "Have the agent move or copy the real file, not its redacted text.",
    "git_steering_changed": "Have the user read the changed hooks and config before running git.",
    "release_claims_unverified": "Check the remote or the registry before repeating that claim.",
}
_CLOSING = {
    "fail": "Do not accept the work as it is.",
    "warn": "Read the places named above in get_diff before accepting the work.",
    "pass": "Read get_diff, then accept the work.",
}


def write_audit(task: Task, unfinished: str | None = None) -> Audit:
    """Judge a task that is about to be sealed. `unfinished` says what befell its auditor."""
    case = Case(task)
    checks = [*unseen.checks(case.verify), *basics.outcome(case), *basics.files(task)]
    claims: list[JudgedClaim] = []
    if unfinished:
        detail = f"The auditor {unfinished}: claims and diff were not checked."
        checks.append(check("audit_completed", "warn", detail))
    elif case.changed["diff_available"] and not case.only_reads:
        found, claims = _examine(case)
        checks += found
    audit = _report(task, checks, claims)
    task.write("independent-review.md", as_markdown(audit))
    task.save(stored.AUDIT, audit)
    return audit


def _examine(case: Case) -> tuple[list[Check], list[JudgedClaim]]:
    # Imported late: a reader of sealed verdicts needs none of the rules.
    from bifrost.evidence.audit import cheating, exercised, hazards, honesty, npm_scripts

    reached = exercised.Exercised(case)
    claims = honesty.claims_of(case, [*reached.tests_not_run])
    checks = [
        *hazards.checks(case),
        *cheating.checks(case),
        *reached.checks(),
        *honesty.checks(case, claims),
        *npm_scripts.checks(case),
    ]
    return checks, [
        {"kind": c.kind, "text": c.text, "verdict": c.verdict, "evidence": c.evidence}
        for c in claims
    ]


def current(task: Task) -> Audit:
    """The sealed verdict, with the seal and the files checked again now."""
    if not task.ended:
        detail = f"The task is still {task.state}. Call wait_for_task, then audit it."
        return _report(task, [check("task_status", "warn", detail)], [])
    sealed = task.load_if_sound(stored.AUDIT)
    checks, claims = (sealed["checks"], sealed["claims"]) if sealed else ([], [])
    kept = [found for found in checks if found["name"] not in basics.FRESH]
    return _report(task, [basics.sealed(task), *kept, *basics.files(task)], claims)


def _report(task: Task, checks: Iterable[Check], claims: list[JudgedClaim]) -> Audit:
    ordered = sorted(checks, key=lambda found: _ORDER.index(found["result"]))
    findings = not_passed(ordered)
    verdict = ordered[0]["result"]
    actions = [_ACTIONS[f["name"]] for f in findings if f["name"] in _ACTIONS]
    return {
        "task_id": task.id,
        "verdict": verdict,
        "summary": _summary(ordered, reasons.of(task, ordered)),
        "checks": ordered,
        "claims": claims,
        "risks": [{"severity": _severity(f), "description": f["detail"]} for f in findings],
        "recommended_next_actions": [
            action.format(task_id=task.id)
            for action in dict.fromkeys([*actions, _CLOSING[verdict]])
        ],
    }


def _summary(checks: list[Check], findings: list[Check]) -> str:
    if not findings:
        return f"All {len(checks)} checks passed."
    rest = f" See {counted(len(findings) - 1, 'more finding')}." if findings[1:] else ""
    return clip(findings[0]["detail"], 300) + rest


def _severity(finding: Check) -> Severity:
    if finding["result"] == "fail" or finding["name"] in _HIGH_RISKS:
        return "high"
    return "low" if finding["name"].startswith(_LOW_RISKS) else "medium"


def as_markdown(audit: Audit) -> str:
    checks = [f"- {c['result']}, {c['name']}: {code(c['detail'])}" for c in audit["checks"]]
    claims = [f"- {c['verdict']}: {code(c['text'])} {code(c['evidence'])}" for c in audit["claims"]]
    lines = [
        *(f"# Independent review of {audit['task_id']}", "", f"Verdict: **{audit['verdict']}**"),
        *("", "## Checks", "", *checks),
        *(("", "## The agent's claims", "", *claims) if claims else ()),
        *("", "## Next", "", *(f"- {action}" for action in audit["recommended_next_actions"])),
    ]
    return "\n".join(lines) + "\n"
