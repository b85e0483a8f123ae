"""bifrost-audit: a task's verdict, from the spool alone. No code of the repository runs."""

from collections.abc import Iterable
from dataclasses import asdict

from bifrost.base.documents import Json
from bifrost.base.text import clip, code, counted
from bifrost.evidence.audit import basics
from bifrost.evidence.audit.case import Case, check
from bifrost.spool.layout import Task

FILE = "audit.json"
_ORDER = ("fail", "warn", "pass")
_HIGH_RISKS = frozenset(
    {"release_claims_unverified", "secret_added", "git_steering_changed", "erased_work"}
)
_LOW_RISKS = ("npm_script", "package_json", "test_command_in_log", "git_refs_moved")
_ACTIONS = {
    "task_status": "Read get_result for the cause, then use retry_task with feedback.",
    "verify_status": "Read get_test_log. If nothing ran, run the task with verify_commands.",
    "scope_changes": "Show the user the changes outside the repo.",
    "seal": "Trust none of this task's evidence. Run `bifrost-verify ID` for a fresh report.",
    "erased_work": "Tell the user now: `bifrost undo ID` brings erased work back.",
    "secret_added": "Remove the secret, and revoke it if it is real.",
    "git_steering_changed": "Have the user read the changed hooks and config before running git.",
    "release_claims_unverified": "Check the remote or the registry before repeating that claim.",
}
_CLOSING = {
    "fail": "Do not accept the work as it is.",
    "warn": "Read the places named above in get_diff before accepting the work.",
    "pass": "Read get_diff, then accept the work.",
}


def write_audit(task: Task, crashed: int | None = None) -> Json:
    """Judge a task that is about to be sealed. `crashed` is the status of an auditor that died."""
    case = Case(task)
    checks = [*basics.outcome(case), *basics.files(task)]
    claims: list[Json] = []
    if crashed is not None:
        detail = f"The auditor died with status {crashed}: claims and diff were not checked."
        checks.append(check("audit_completed", "warn", detail))
    elif case.changed["diff_available"] and not case.only_reads:
        found, claims = _examine(case)
        checks += found
    audit = _report(task.id, checks, claims)
    task.write("independent-review.md", as_markdown(audit))
    task.save(FILE, audit)
    return audit


def _examine(case: Case) -> tuple[list[Json], list[Json]]:
    # Imported late: a reader of sealed verdicts needs none of the rules.
    from bifrost.evidence.audit import cheating, hazards, honesty, npm_scripts

    claims = honesty.claims_of(case)
    checks = [
        *hazards.checks(case),
        *cheating.checks(case),
        *honesty.checks(case, claims),
        *npm_scripts.checks(case),
    ]
    return checks, [asdict(claim) for claim in claims]


def current(task: Task) -> Json:
    """The sealed verdict, with the seal and the files checked again now."""
    if not task.ended:
        detail = f"The task is still {task.state}. Call wait_for_task, then audit it."
        return _report(task.id, [check("task_status", "warn", detail)], [])
    stored = task.load_if_sound(FILE) or {"checks": [], "claims": []}
    kept = [found for found in stored["checks"] if found["name"] not in basics.FRESH]
    return _report(task.id, [basics.sealed(task), *kept, *basics.files(task)], stored["claims"])


def _report(task_id: str, checks: Iterable[Json], claims: list[Json]) -> Json:
    ordered = sorted(checks, key=lambda found: _ORDER.index(found["result"]))
    troubles = [found for found in ordered if found["result"] != "pass"]
    verdict = ordered[0]["result"]
    actions = [_ACTIONS[t["name"]] for t in troubles if t["name"] in _ACTIONS]
    return {
        "task_id": task_id,
        "verdict": verdict,
        "summary": _summary(ordered, troubles),
        "checks": ordered,
        "claims": claims,
        "risks": [{"severity": _severity(t), "description": t["detail"]} for t in troubles],
        "recommended_next_actions": [
            action.replace(" ID`", f" {task_id}`")
            for action in dict.fromkeys([*actions, _CLOSING[verdict]])
        ],
    }


def _summary(checks: list[Json], troubles: list[Json]) -> str:
    if not troubles:
        return f"All {len(checks)} checks passed."
    rest = f" See {counted(len(troubles) - 1, 'more finding')}." if troubles[1:] else ""
    return clip(troubles[0]["detail"], 300) + rest


def _severity(trouble: Json) -> str:
    if trouble["result"] == "fail" or trouble["name"] in _HIGH_RISKS:
        return "high"
    return "low" if trouble["name"].startswith(_LOW_RISKS) else "medium"


def as_markdown(audit: Json) -> str:
    checks = [f"- {c['result']}, {c['name']}: {code(c['detail'])}" for c in audit["checks"]]
    claims = [f"- {c['verdict']}: {code(c['text'])} {code(c['evidence'])}" for c in audit["claims"]]
    lines = [
        *(f"# Independent review of {audit['task_id']}", "", f"Verdict: **{audit['verdict']}**"),
        *("", "## Checks", "", *checks),
        *(("", "## The agent's claims", "", *claims) if claims else ()),
        *("", "## Next", "", *(f"- {action}" for action in audit["recommended_next_actions"])),
    ]
    return "\n".join(lines) + "\n"
