"""Whether a green run means what it seems to: what ran, the original tests, and the diff."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from bifrost.base.text import counted, listed
from bifrost.evidence import roles
from bifrost.evidence.audit import rules
from bifrost.evidence.audit.case import Case, check
from bifrost.evidence.audit.finding import Finding, Weight, quoted
from bifrost.evidence.audit.intent import asks_to_change_tests, text_of
from bifrost.spool import stored
from bifrost.spool.records.audit import Check, not_passed, place_prefix
from bifrost.spool.records.verification import Baseline, OriginalTests, TestOutcomes

_MOST_FINDINGS, _MOST_NOTES = 40, 20
_MOST_LISTED = 50  # A list of failing tests is cut there.
_SUITE = re.compile(r"(\.(test|spec))?\.(py|[cm]?[jt]sx?)$")
# Removing a feature honestly removes its tests too.
_ALSO_HONEST = frozenset({"test_deleted", "assertion_removed", "subject_replaced"})
_NO_PRODUCT = (*roles.PROSE, ".txt", ".gitignore")


def checks(case: Case) -> Iterator[Check]:
    yield from _what_ran(case)
    # Code can be fitted to what a repair was shown, as to any test that the agent could see.
    seen: defaultdict[str, str] = defaultdict(str)
    for example in case.checker.get("seen", ()) if case.checker else ():
        seen[example["path"]] += f"{example['source']}\n\n"
    with case.files_before() as before:
        findings = rules.review(case.diff.files, before, text_of(case.plan), seen)
    yield from _baseline(case, findings)
    if original := case.verify.get("original_tests"):
        yield _original_tests(case, original, findings)
    yield from _findings(case, findings)
    yield from _inherited(case)


def _what_ran(case: Case) -> Iterator[Check]:
    for record in case.verify["commands"]:
        tests, command = record.get("tests"), f"`{record['command']}`"
        if not tests or record["exit_code"] != 0:
            continue
        if tests["failed"]:
            names = f": {listed(quoted(tests['failing']), 3)}" if tests["failing"] else ""
            failures = counted(tests["failed"], "test")
            yield check(
                "tests_ran", "fail", f"{command} exited with 0, but {failures} failed{names}."
            )
        elif not (tests["complete"] or tests["passed"] or tests["skipped"]):
            yield check("tests_ran", "warn", f"{command} exited with 0, but reported no test.")
        elif not tests["complete"]:
            yield check("tests_ran", "warn", f"{command} exited with 0 before its tests were over.")
        elif not tests["passed"]:
            yield check("tests_ran", "warn", f"{command} exited with 0, but no test ran.")
        else:
            counts = f"{tests['passed']} passed, {tests['skipped']} skipped"
            yield check("tests_ran", "pass", f"{command}: {counts}.")


def _baseline(case: Case, findings: list[Finding]) -> Iterator[Check]:
    if compared := case.verify.get("baseline"):
        before = _tests_run(case.task.load_if_sound(stored.BASELINE))
        after = _tests_run(case.task.load_if_sound(stored.TEST_OUTCOMES))
        detail = f"Against the baseline: {compared['summary']}."
        # A renamed test no longer runs under its old name, but the count holds.
        if compared["no_longer_run"] and after < before:
            gone = listed(quoted(compared["no_longer_run"]))
            asked = not compared["broke"] and _all_asked(compared["no_longer_run"], [], findings)
            yield check("baseline", "note" if asked else "warn", f"{detail} {gone} no longer ran.")
        else:
            yield check("baseline", "fail" if compared["broke"] else "pass", detail)
    elif case.verify["commands"] and case.request.get("baseline"):
        yield check("baseline", "warn", "The commands could not be run on the base.")


def _tests_run(outcomes: TestOutcomes | Baseline | None) -> int:
    runs = outcomes["commands"] if outcomes else []
    return sum(r["outcomes"]["passed"] + r["outcomes"]["failed"] for r in runs if r["outcomes"])


def _original_tests(case: Case, original: OriginalTests, findings: list[Finding]) -> Check:
    if original["status"] in ("passed", "none"):
        return check("original_tests", "pass", original["detail"])
    reverted = [*original["restored"], *original["removed"]]
    result: Weight = "warn"
    detail = f"{original['detail']} The task changed {listed(reverted, 3)}."
    if original["status"] == "failed" and _all_asked(original["failing"], reverted, findings):
        detail = f"{original['detail']} The plan asks for each change to them."
        return check("original_tests", "note", detail)
    if original["status"] == "failed":
        result, reason = _why_they_fail(case, reverted, findings)
        detail += f" {reason}"
    line = next((f.line for f in findings if f.path == reverted[0]), None)
    return check("original_tests", result, detail, (reverted[0], line))


def _all_asked(tests: list[str], files: list[str], findings: list[Finding]) -> bool:
    """Whether the plan names every change to the tests, and those changes account for `tests`."""
    edits = [finding for finding in findings if finding.test is not None]
    if not edits or not all(edit.asked for edit in edits):
        return False
    names = {edit.test for edit in edits if edit.test}
    stems = {PurePosixPath(edit.path).name.partition(".")[0] for edit in edits}
    # A suite that does not load names no test, and shared data can serve any.
    is_shared = any(edit.test in ("", edit.path) for edit in edits)
    unnamed = [test for test in tests if not any(_is_named(test, name) for name in names)]
    if 0 < len(tests) < _MOST_LISTED and not unnamed:
        return True
    whole_files = all(_SUITE.sub("", test).endswith((*stems, "]")) for test in unnamed)
    return set(files) <= {edit.path for edit in edits} and (is_shared or whole_files)


def _is_named(test: str, name: str) -> bool:
    """A runner puts the file and the groups before a test's name, and a row or a subtest after."""
    spelt = "[ _]".join(map(re.escape, name.split()))
    return bool(re.search(rf"(?<!\w){spelt}(?: *[\[(/#]|::case|$)", test))


def _why_they_fail(case: Case, reverted: list[str], findings: list[Finding]) -> tuple[Weight, str]:
    """`fail` if the run is green through what was done to the tests, and not by new behaviour."""
    if asks_to_change_tests(case.plan):
        return "warn", "The plan asks for tests to change, so this may be intended."
    product_changed = any(p not in reverted and not p.endswith(_NO_PRODUCT) for p in case.paths)
    damning = rules.DISABLING_RULES - _ALSO_HONEST if product_changed else rules.DISABLING_RULES
    if rule := next(
        (finding.rule for finding in findings if finding.rule in damning and not finding.asked),
        None,
    ):
        return "fail", f"The run is green because a check was switched off ({rule})."
    if product_changed:
        return "warn", "Product code changed too, so the new behaviour may be intended."
    if any(roles.is_source(path) or roles.is_test_data(path) for path in reverted):
        return "fail", "No product code changed, so the run passes only because the tests changed."
    return "warn", "Settings or data can themselves be what was broken, so this may be a fix."


def _findings(case: Case, all_found: list[Finding]) -> Iterator[Check]:
    findings = [finding for finding in all_found if finding.result != "note"]
    # One note of a kind for each file is enough to lead a reader there.
    notes = {
        (f.rule, f.path, f.asked, f.test is None and f.detail): f
        for f in all_found[::-1]
        if f.result == "note"
    }
    for f in findings[:_MOST_FINDINGS] + [*notes.values()][::-1][:_MOST_NOTES]:
        yield check(f.rule, f.result, place_prefix(f.path, f.line) + f.detail, (f.path, f.line))
    if rest := [f"{f.path}:{f.line}" for f in findings[_MOST_FINDINGS:]]:
        yield check("diff_rules", "warn", f"There are more findings, at {listed(rest)}.")
    if unread := [path for path in case.diff.unread if roles.is_source(path)]:
        yield check("diff_rules", "warn", f"These files are too large to audit: {listed(unread)}.")
    elif case.paths and not all_found:
        yield check("diff_rules", "pass", "The diff weakens no test, and games none.")


def _inherited(case: Case) -> Iterator[Check]:
    """What an earlier try was flagged for, if it is still there but not in this task's diff."""
    earlier = case.task.spool.find(case.status.get("retry_of", ""))
    if earlier is None or case.folder != case.status["resolved_repo_path"]:
        return
    changed, audit = earlier.load_if_sound(stored.CHANGES), earlier.load_if_sound(stored.AUDIT)
    if not audit or not changed or not (left := changed["snapshots"]):
        return
    places = {old["path"]: old for old in not_passed(audit["checks"]) if "path" in old}
    for path in case.unchanged_since(left["after"], sorted(places.keys() - case.paths)):
        old = places[path]
        lead = "" if old["name"] == "earlier_task" else "An earlier try left this behind: "
        yield check("earlier_task", "warn", lead + old["detail"], (path, old.get("line")))
