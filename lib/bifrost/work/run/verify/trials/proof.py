"""Looking for a test that tells the change from the base."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bifrost.base.errors import Blocked
from bifrost.base.text import listed
from bifrost.evidence.audit.finding import quoted
from bifrost.evidence.comments import change_only_comments
from bifrost.evidence.outcomes.commands import working_folder
from bifrost.spool.records.verification import (
    Proof,
    ProofKind,
    UnseenTests,
    Verification,
    no_proof,
)
from bifrost.work.run.checkout import FromSnapshot, NotTried
from bifrost.work.run.verify import comparison
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.new_names import NewNames
from bifrost.work.run.verify.sides import Sides
from bifrost.work.run.verify.trials import original
from bifrost.work.run.verify.trials.unseen import NO_SECRET
from bifrost.work.run.verify.unseen.files import is_for_tests
from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.toolchains.selection import Selection

_MOST_NAMED = 50
_WHOSE: dict[ProofKind, str] = {
    "held_back": "Held-back tests pass on the change, and fail or cannot run on the base",
    "checker": "The checker's tests pass on the change, and fail or cannot run on the base",
    "red_to_green": "Tests that the agent could see fail on the base and pass on the change",
    "new_code": "Tests pass on the change, but use names that the base lacks and cannot run there",
}


def run(sides: Sides, case: Case, record: Verification) -> None:
    is_wanted = sides.site.config.find_proof or sides.site.keeps_secrets
    if is_wanted and (found := _strongest(sides, case, record)):
        record["proof"] = found


def _strongest(sides: Sides, case: Case, verify: Verification) -> Proof | None:
    """None if the base could not be tried."""
    unseen: dict[ProofKind, UnseenTests | None] = {
        "held_back": verify.get("held_back"),
        "checker": verify.get("checker"),
    }
    for kind, tests in unseen.items():
        if tests and tests["status"] == "passed" and tests["proving"]:
            found = _proof(kind, tests["proving"])
            found["detail"] += "" if tests["secret"] else NO_SECRET
            return found
    if not sides.base_is_whole:
        return None
    with suppress(NotTried):
        found = _red_to_green(sides, case)
        if found["kind"] == "none" and any(t and t["examples"] for t in unseen.values()):
            return no_proof("No test shows that this change is right.")
        return found
    return None


def _proof(kind: ProofKind, tests: list[str]) -> Proof:
    detail = f"{_WHOSE[kind]}: {listed(quoted(tests), 2)}."
    return {"kind": kind, "detail": detail, "tests": tests[:_MOST_NAMED]}


def _red_to_green(sides: Sides, case: Case) -> Proof:
    now, commands = case.runs, list(case.commands)
    base = _with_the_changes_tests(sides, commands)
    if base.files == sides.change.files:
        return no_proof()
    if base.files == sides.base.files:
        before = case.on_the_base(commands, "proof")
    else:
        before = case.run(base, commands, "proof", case.base_reuse)
    pairs, of_new_code = [*zip(before, now, strict=True)], list[str]()
    new_names = NewNames(base, sides.change, tests_changed=base.files != sides.base.files)
    for number, (old, new) in enumerate(pairs):
        turned = comparison.named("fixed", old, new)[:_MOST_NAMED] if old.started else []
        if turned and _differ_only_in_comments(sides, base):
            return no_proof()
        of_new_code += (name for name in turned if new_names.explain(name, old, new))
        if not (red := [name for name in turned if name not in of_new_code]):
            continue
        upto = commands[: number + 1]
        if not (red := _failing_again(sides, case, base, upto, red)):
            continue
        if _copy_is_fair(sides, case, upto, red[0]):
            return _proof("red_to_green", red)
        return no_proof("No test is known to notice this change: the tests fail in any copy.")
    if of_new_code:
        return _proof("new_code", [*dict.fromkeys(of_new_code)])
    if any(comparison.fewer_ran(new, old) for old, new in pairs):
        return no_proof(
            "No test is known to notice this change: its new tests do not run on the base."
        )
    return no_proof()


def _with_the_changes_tests(sides: Sides, commands: Sequence[str]) -> FromSnapshot:
    scripts = original.scripts_named_in(commands)
    base, change = sides.base.files, sides.change.files
    tests = {
        path
        for path in base.keys() | change.keys()
        if base.get(path) != change.get(path)
        if path in scripts or is_for_tests(path)
    }
    instead = {**sides.base.instead} | {path: change[path] for path in tests & change.keys()}
    return replace(sides.base, instead=instead, without=tests - change.keys())


def _differ_only_in_comments(sides: Sides, base: FromSnapshot) -> bool:
    store, change = sides.change.store, sides.change
    deltas = store.deltas(sides.base.tree, change.tree)
    with store.reader() as blobs:
        others = (each for each in deltas if base.files.get(each.path) != each.after)
        return all(change_only_comments(each, blobs) for each in others)


def _failing_again(
    sides: Sides, case: Case, base: FromSnapshot, commands: list[str], tests: list[str]
) -> list[str]:
    """A test that failed on the base by chance proves nothing. They run alone, if they can."""
    with case.trial(base, "proof", "none") as trial:
        for earlier in commands[:-1]:  # They may build what it tests.
            trial.run(earlier, "proof")
        alone = _only(sides, commands[-1], tests)
        again = trial.run(alone, "proof") if alone else None
        if again is None or not (again.count("passed") or again.named("failed")):
            again = trial.run(commands[-1], "proof")
    return [name for name in tests if name in again.failures]


def _copy_is_fair(sides: Sides, case: Case, commands: list[str], test: str) -> bool:
    """Unconfined, a copy lies at another path, and that alone can fail a test.

    One test is tried there with the change, if it can be run alone.
    """
    if sides.site.sandboxed or not (alone := _only(sides, commands[-1], [test])):
        return True
    return test not in case.control([*commands[:-1], alone])[-1].failures


def _only(sides: Sides, command: str, tests: list[str]) -> str | None:
    """The command that runs just these tests, or these files, if its runner can select them."""
    titles = [*dict.fromkeys(map(comparison.title_of, tests))]
    paths = [posixpath.normpath(posixpath.join(working_folder(command), t)) for t in titles]
    files = [path for path in paths if path in sides.change.files]
    with suppress(Blocked):
        only = Selection.checked(sides.site.folder, files, [] if files else titles)
        return (
            toolchains.narrowed(command, sides.site.folder, only) if command not in tests else None
        )
    return None
