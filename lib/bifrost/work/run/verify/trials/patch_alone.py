"""Whether the tests also pass without what the agent wrote beside its patch.

A worktree loses the new files of that kind before any test runs. The user's own folder cannot.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bifrost.base.text import listed
from bifrost.evidence import unseen_code
from bifrost.evidence.audit.finding import quoted
from bifrost.evidence.walk import walk
from bifrost.spool import stored
from bifrost.spool.records.verification import PatchAlone, Verification, log_name
from bifrost.work.run import dependencies
from bifrost.work.run.checkout import FromSnapshot, NotTried
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.sides import Sides


def run(sides: Sides, case: Case, record: Verification) -> None:
    files = _left_by_the_original(sides) | {**sides.beside_the_patch}
    if files := {path: new for path, new in files.items() if unseen_code.could_be_loaded(path)}:
        record["patch_alone"] = _try(sides, case, files)


def _try(sides: Sides, case: Case, files: Mapping[str, bool]) -> PatchAlone:
    beside = f"{listed(sorted(files), 3)}, which no patch carries"
    clean = replace(sides.change, without=files.keys())

    def faults(tree: FromSnapshot) -> list[str]:
        runs = case.run(tree, case.commands, "patch-alone")
        return [name for run in runs for name in case.faults(run)]

    try:
        if (failing := faults(clean)) and dependencies.has_a_set_up(sides.site, files):
            failing = faults(clean := replace(clean, set_up=True))
        if not failing:
            case.change = clean  # The unseen tests are not to meet those files either.
            return {"status": "passed", "detail": f"The tests also pass without {beside}."}
        if not any(map(case.faults, case.control(case.commands))):
            return _blame(failing, beside, files, sides)
        cause = f"they fail in any copy. See {log_name('control')}"
    except NotTried as error:
        cause = str(error)
    detail = f"The tests could not be tried without {beside}: {cause}."
    return {"status": "inconclusive", "detail": detail}


def _blame(
    failing: Sequence[str], beside: str, files: Mapping[str, bool], sides: Sides
) -> PatchAlone:
    detail = f"The tests pass only with {beside}. Otherwise {listed(quoted(failing), 3)} fails."
    if not all(files.values()):
        doubt = "Bifrost has no copy of what was there before, so it cannot tell whose fault it is."
        return {"status": "inconclusive", "detail": f"{detail} {doubt}"}
    outside = sides.changed["changes_not_in_patch"]
    built = tuple(each["path"] for each in outside if each["reason"] == "generated")
    if all(path.startswith(built) for path in files):
        remedy = "If a build makes that, add the build to the verify commands."
        return {"status": "inconclusive", "detail": f"{detail} {remedy}"}
    return {"status": "failed", "detail": detail}


def _left_by_the_original(sides: Sides) -> dict[str, bool]:
    """A retry in place finds them there, as if they were the user's."""
    original, folder = sides.task.spool.find(sides.request.retry_of or ""), sides.site.folder
    result = original.load_if_sound(stored.RESULT) if original else None
    if sides.site.isolated or not result or "patch_alone" not in result["verify"]:
        return {}
    return {
        each["path"] + name: each["change"] == "added"
        for each in result["changes_not_in_patch"]
        for name in (walk(folder / each["path"], ()) if each["path"].endswith("/") else [""])
        if each["change"] != "deleted" and (folder / (each["path"] + name)).is_file()
    }
