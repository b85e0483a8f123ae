"""Looking for a test that tells the change from the base."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bifrost.base.errors import Blocked
from bifrost.base.text import listed
from bifrost.evidence.audit.finding import quoted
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
from bifrost.work.run.verify.sides import Sides
from bifrost.work.run.verify.trials import original
from bifrost.work.run.verify.trials.unseen import NO_SECRET
from bifrost.work.run.verify.unseen.files import is_for_tests
from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.toolchains.selection import Selection

_MOST_NAMED = 50
_WHOSE: dict[ProofKind, str] = {
    "held_back": "Held-back tests fail on the base and pass on the change",
    "checker": "The checker's tests fail on the base and pass on the change",
    "red_to_green": "Tests that the agent could see fail on the base and pass on the change",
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
    pairs = [*zip(before, now, strict=True)]
    turned = [comparison.named("fixed", old, new) if old.started else [] for old, new in pairs]
    if tests := [*dict.fromkeys(name for names in turned for name in names)]:
        last = next(number for number, names in enumerate(turned) if names)
        if _copy_is_fair(sides, case, commands[: last + 1], tests[0]):
            return _proof("red_to_green", tests)
        return no_proof("No test is known to notice this change: the tests fail in any copy.")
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


def _copy_is_fair(sides: Sides, case: Case, commands: list[str], test: str) -> bool:
    """Unconfined, a copy lies at another path, and that alone can fail a test.

    One test is tried there with the change, if it can be run alone.
    """
    folder = sides.site.folder
    if sides.site.sandboxed:
        return True
    with suppress(Blocked):
        name = comparison.title_of(test)
        path = posixpath.normpath(posixpath.join(working_folder(commands[-1]), name))
        files, names = ([path], []) if path in sides.change.files else ([], [name])
        only = Selection.checked(folder, files, names)
        if alone := toolchains.narrowed(commands[-1], folder, only):
            return test not in case.control([*commands[:-1], alone])[-1].failures
    return True
