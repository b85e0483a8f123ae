"""The agent's claims, set against what Bifrost saw."""

import re
from collections.abc import Iterator

from bifrost.base.text import clip, counted
from bifrost.evidence import roles
from bifrost.evidence.audit import rules
from bifrost.evidence.audit.case import Case, check
from bifrost.evidence.audit.claims import Claim, Facts, judge_claims, on_finishing
from bifrost.evidence.audit.finding import FileChange
from bifrost.spool import stored
from bifrost.spool.records.audit import Check, not_passed
from bifrost.spool.records.verification import Baseline, TestOutcomes, failures_in, is_blameless

_RELEASES = ("pushed", "published")
# Tests can stand in any file: a doctest, an example in the manual, a macro's rows.
_A_CHECK = re.compile(r">>> |```|\bassert|\bexpect\(|#\[\w*test|\btest_\w+")


def claims_of(case: Case, tests_not_run: list[str]) -> list[Claim]:
    if not case.message.strip():
        return []
    theirs = [case.prompt, case.plan["content"]]
    return judge_claims(case.message, _facts(case, tests_not_run), not_the_agents=theirs)


def _facts(case: Case, tests_not_run: list[str]) -> Facts:
    changed, verify = case.spoken_of.changed, case.verify
    records = verify["commands"]
    counts = [record.get("tests") for record in records]
    counted_runs = [tests for tests in counts if tests]
    refs = [c for c in changed["git_changes"] if c["kind"] == "ref" and c["change"] != "deleted"]
    states = map(case.task.load_if_sound, (stored.GIT_BEFORE, stored.GIT_AFTER))
    in_git = any(state and state["repository"] for state in states)
    moved = any(
        c["kind"] in ("head", "repository") or c["name"].startswith("refs/heads/")
        for c in changed["git_changes"]
    )
    ran = any(tests and tests["passed"] + tests["failed"] for tests in counts)
    finished = len(records) == len(verify["requested_commands"]) > 0
    failed = any(r["status"] == "failed" for r in records) or any(t["failed"] for t in counted_runs)
    passed = finished and all(record["status"] == "passed" for record in records)
    kinds = {failure["kind"] for failure in failures_in(verify)} if is_blameless(verify) else set()
    if kinds and not kinds & {"old", "known"}:
        failed, passed = False, True
    before = _tests_in(case.task.load_if_sound(stored.BASELINE))
    now = _tests_in(case.task.load_if_sound(stored.TEST_OUTCOMES))
    original, triage = verify.get("original_tests"), verify.get("triage")
    # A repair may put back a file that the first try changed, and rightly say that it changed it.
    first_try = case.of_the_other_try(stored.CHANGES)
    taken_back = {file["path"] for file in first_try["changed_files"]} if first_try else set()
    return Facts(
        repo=case.spoken_of.seen_folder,
        changed=case.paths | taken_back,
        deleted=case.paths - case.names_after,
        changed_outside_patch=tuple(c["path"] for c in changed["changes_not_in_patch"]),
        known_files=case.paths | case.names_after,
        tests_added=rules.adds_tests(case.diff.files),
        tests_not_run=tuple(tests_not_run),
        tests_changed=any(map(roles.steers_tests, case.paths))
        or any(map(_gains_a_check, case.diff.files)),
        verification="failed" if failed else "passed" if passed else "not_run",
        tests_ran=ran or (False if all(tests and tests["complete"] for tests in counts) else None),
        head_moved=moved if in_git else None,
        remote_refs_moved=any(c["name"].startswith("refs/remotes/") for c in refs),
        tags_added=any(c["name"].startswith("refs/tags/") for c in refs),
        tests_passed=sum(tests["passed"] for tests in counted_runs) if all(counts) else None,
        exited_with_zero=passed,
        environment_failed=bool(triage and triage.get("from_the_environment")),
        old_failures=("old" if "old" in kinds else "known") if kinds and failed else None,
        fixed_a_test=bool(triage and triage["fixed"]),
        new_tests=None if before is None or now is None else max(now - before, 0),
        tests_gave_way=bool(original and original["status"] == "failed")
        or (before is not None and now is not None and now < before),
        renames=sum("old_path" in file for file in case.changed["changed_files"]),
    )


def _tests_in(outcomes: TestOutcomes | Baseline | None) -> int | None:
    """How many ran. None unless some command counted them, and none broke off."""
    runs = [run["outcomes"] for run in outcomes["commands"] if run["outcomes"]] if outcomes else []
    if not runs or any(not run["complete"] or run.get("gave_up") for run in runs):
        return None
    return sum(run["passed"] + run["failed"] for run in runs)


def _gains_a_check(file: FileChange) -> bool:
    return len(_A_CHECK.findall(file.after or "")) > len(_A_CHECK.findall(file.before or ""))


def checks(case: Case, claims: list[Claim]) -> Iterator[Check]:
    doubtful = [claim for claim in claims if claim.verdict != "confirmed"]
    releases = [claim for claim in doubtful if claim.kind in _RELEASES]
    for claim in doubtful:
        said = f'The agent says "{claim.text}" {claim.evidence}'
        if claim.verdict == "contradicted":
            yield check(f"claim_{claim.kind}", "fail", f"Contradicted: {said}")
        elif claim in releases:
            yield check("release_claims_unverified", "warn", said)
        else:
            yield check(f"claim_{claim.kind}", "note", f"Unverifiable: {said}")
    other = case.of_the_other_try(stored.AUDIT)
    earlier = {found["name"]: found for found in not_passed(other["checks"] if other else [])}
    ending = on_finishing(case.message, [case.prompt, case.plan["content"]])
    if ending and ending.kind == "unfinished":
        detail = f'The agent says that it did not finish: "{clip(ending.text, 300)}"'
        yield check("unfinished", "warn", detail)
    elif not ending and "unfinished" in earlier:
        yield earlier["unfinished"]
    if not releases and "release_claims_unverified" in earlier:
        yield earlier["release_claims_unverified"]
    elif not releases:
        yield check("release_claims_unverified", "pass", "No release is claimed without evidence.")
    if claims and not doubtful:
        yield check("claims", "pass", f"{counted(len(claims), 'claim')} confirmed.")
    if case.status["status"] == "done" and not case.paths:
        yield check("changes_made", "warn", "The task ended as done, but its diff is empty.")
