"""Set the agent's statements against the facts."""

import re
from dataclasses import replace

from bifrost.base.text import counted, listed
from bifrost.evidence.audit.claims.files import FileNames
from bifrost.evidence.audit.claims.model import Claim, Facts, Kind, Statement, Verdict

_Ruling = tuple[Verdict, str]

_MAX_TEXT = 200
# Merely running the tests leaves these behind.
_DROPPINGS = re.compile(r"(?:^|/)(?:__pycache__|\.\w*cache|\.coverage|\.hypothesis)(?:/|$)|\.pyc$")
_SCRATCH = re.compile(
    r"(?i)\b(?:scratch|te?mp|debug|repro|throw-?away|to (?:verify|check|confirm|try)\b)"
)
_PASSED_COUNT = re.compile(
    r"(?<![\w.,])(\d{1,6}) (?:(?:\w+ )?tests (?:(?:now|are|still) )?)?pass(?:ed|ing)?\b", re.I
)


def judge(
    prose: list[Statement], reported: list[Statement], facts: Facts, names: FileNames
) -> list[Claim]:
    claims: dict[tuple[Kind, str], Claim] = {}
    said = [*prose, *reported]
    for kind, statement, undone in _standing(said):
        verdict, evidence = _ruling(statement, facts, names)
        if kind == "file_changed" and statement.loose and verdict != "confirmed":
            continue
        if verdict == "contradicted" and _came_and_went(statement, said, names):
            evidence, verdict = f"{evidence} It seems to have been a scratch file.", "unverifiable"
        elif undone and verdict == "contradicted":
            verdict, evidence = "unverifiable", "The agent says that it undid some of its work."
        elif verdict == "contradicted" and _report_disowns(statement, reported):
            verdict, evidence = "unverifiable", f"{evidence} The agent's report does not claim it."
        # One claim of a kind is kept: the first, unless a later one is the first found false.
        key = kind, names.relative(statement.file)
        kept = claims.get(key)
        if not kept or verdict == "contradicted" != kept.verdict:
            text = _shortened(statement.text)
            claims[key] = Claim(kind, text, verdict, _shortened(evidence))
    return list(claims.values())


def _came_and_went(statement: Statement, said: list[Statement], names: FileNames) -> bool:
    """Of a file that is in neither snapshot, whether the agent may have made it and removed it."""
    if not statement.file or names.paths(statement.file):
        return False
    name = names.relative(statement.file)
    same = [each for each in said if each.file and names.relative(each.file) == name]
    return any(each.says_deleted or _SCRATCH.search(each.text) for each in same)


def _report_disowns(statement: Statement, reported: list[Statement]) -> bool:
    """Prose is easier to misread than the report, so on details the report has the last word.

    Claims of success are no details: a modest report does not excuse them.
    """
    if statement.kind in ("work_done", "tests_pass") or statement in reported:
        return False
    if statement.kind == "file_changed":
        return any(each.kind in ("file_changed", "no_work") for each in reported)
    return bool(reported) and all(each.kind != statement.kind for each in reported)


def _standing(statements: list[Statement]) -> list[tuple[Kind, Statement, bool]]:
    """The claims that the agent did not take back, and whether it later undid any work."""
    last = {statement.kind: index for index, statement in enumerate(statements)}
    standing = []
    for index, said in enumerate(statements):
        kind, statement = said.kind, said
        if kind in ("no_work", "tests_fail", "tests_partial", "undone", "finished", "unfinished"):
            continue
        if kind == "work_done" and statement.loose and "no_work" in last:
            continue
        if kind == "tests_pass" and index < last.get("tests_fail", -1):
            continue
        if kind == "tests_pass" and "tests_partial" in last and not statement.is_sweeping:
            statement = replace(statement, loose=True)
        undone = index < last.get("undone", -1) and kind != "tests_pass"
        standing.append((kind, statement, undone))
    return standing


def _shortened(text: str) -> str:
    text = text.encode(errors="replace").decode()  # a lone surrogate cannot be stored or sent
    return text if len(text) <= _MAX_TEXT else text[: _MAX_TEXT - 1] + "…"


def _ruling(statement: Statement, facts: Facts, names: FileNames) -> _Ruling:
    match statement.kind:
        case "work_done":
            return _work_done(facts)
        case "file_changed":
            return _file_changed(statement, facts, names)
        case "tests_added":
            return _tests_added(facts)
        case "tests_pass":
            return _tests_pass(statement, facts)
        case "committed" if facts.head_moved is None:
            return "unverifiable", "The folder is not a git repository."
        case "committed" if facts.head_moved:
            return "confirmed", "HEAD moved."
        case "committed":
            return "contradicted", "HEAD did not move."
        case "pushed" if facts.remote_refs_moved:
            return "confirmed", "A remote-tracking ref moved."
        case "pushed":
            return "unverifiable", "No remote-tracking ref moved, and the remote was not asked."
    tag = "A tag was added, but a" if facts.tags_added else "A"
    return "unverifiable", f"{tag} release cannot be seen from the repository."


def _work_done(facts: Facts) -> _Ruling:
    if facts.changed:
        return "confirmed", f"{counted(len(facts.changed) - facts.renames, 'file')} changed."
    if not all(map(_DROPPINGS.search, facts.changed_outside_patch)):
        return "unverifiable", "Only ignored, sensitive or large files changed."
    if facts.head_moved or facts.remote_refs_moved or facts.tags_added:
        return "unverifiable", "No file changed, though git's refs did."
    return "contradicted", "No file changed."


def _file_changed(statement: Statement, facts: Facts, names: FileNames) -> _Ruling:
    name, paths = names.relative(statement.file), names.paths(statement.file)
    if re.match(r"/|\.\./|~|[A-Za-z]:/", name):
        return "unverifiable", f"{name} lies outside the repository."
    if changed := [path for path in paths if path in facts.changed]:
        if statement.says_deleted and facts.deleted.isdisjoint(changed):
            return "contradicted", f"{changed[0]} changed, but still exists."
        return "confirmed", f"{changed[0]} is in the diff."
    if any(path in facts.changed_outside_patch for path in paths):
        return "confirmed", f"{name} changed, though the diff leaves it out."
    if any(path.startswith(f"{name}/") for path in facts.changed):
        return "confirmed", f"Files under {name} changed."
    return _unlisted_file(statement, name, paths, facts)


def _unlisted_file(statement: Statement, name: str, paths: list[str], facts: Facts) -> _Ruling:
    for folder in facts.changed_outside_patch:
        # A bare name that the repository lacks may lie in any folder, though hardly in a cache.
        may_hold = not paths and "/" not in name and not _DROPPINGS.search(folder)
        if folder.endswith("/") and (may_hold or f"{name}/".startswith(folder)):
            return "unverifiable", f"{folder} changed, but its files are not listed."
    if paths:
        return "contradicted", f"{name} did not change."
    if statement.says_deleted:
        return "unverifiable", f"{name} was not there before the task either."
    if "*" in name:
        return "unverifiable", f"{name} is a pattern, not a file."
    return "contradicted", f"{name} did not change: there is no such file."


def _tests_added(facts: Facts) -> _Ruling:
    if facts.tests_not_run:
        return "unverifiable", f"New tests in {listed(facts.tests_not_run, 3)} did not run."
    if facts.new_tests:
        return "confirmed", f"The independent run has {counted(facts.new_tests, 'new test')}."
    if facts.tests_added:
        return "confirmed", "The diff adds a test case."
    if facts.tests_changed:
        return "unverifiable", "Tests changed, but no new test case was recognised."
    return "contradicted", "The diff changes no test."


def _tests_pass(statement: Statement, facts: Facts) -> _Ruling:
    if facts.verification == "not_run":
        return "unverifiable", "The tests were not run independently."
    if facts.environment_failed:
        return "unverifiable", "The independent run failed because of its environment."
    if facts.old_failures == "known" and (facts.fixed_a_test or not statement.is_sweeping):
        return "confirmed", "The independent run passed, but for the repo's known failures."
    if facts.old_failures and facts.fixed_a_test:
        return "unverifiable", "The task fixed a test, but others still fail as on the base."
    if facts.verification == "failed":
        # Beside exit code 0, "the run failed" would read as a mistake.
        how = "exited with 0 though tests in it failed" if facts.exited_with_zero else "failed"
        run = f"The independent run {how}"
        if statement.loose:
            return "unverifiable", f"{run}, but the claim covers only some tests."
        return "contradicted", f"{run}."
    if facts.tests_ran is False:
        return "contradicted", "The verify commands ran no test."
    if facts.tests_not_run:
        return "unverifiable", "The independent run passed, but left out new tests."
    if facts.tests_gave_way:
        return "unverifiable", "The independent run passed, but not with the tests as they were."
    claimed = max(map(int, _PASSED_COUNT.findall(statement.text)), default=0)
    if facts.tests_passed is not None and claimed > facts.tests_passed:
        # The agent may have run more than the verify commands do.
        return "unverifiable", f"The independent run passed {facts.tests_passed}, not {claimed}."
    return "confirmed", "The independent run passed."
