"""Looking for a test that tells the change from the base."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import starmap

from bifrost.base.text import listed
from bifrost.evidence.audit.finding import quoted
from bifrost.evidence.comments import change_only_comments
from bifrost.spool.records.verification import (
    Proof,
    ProofKind,
    UnseenTests,
    Verification,
    no_proof,
)
from bifrost.work.run.checkout import FromSnapshot, NotTried
from bifrost.work.run.verify import comparison, concerned
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.new_names import NewNames
from bifrost.work.run.verify.sides import Sides
from bifrost.work.run.verify.trials import original
from bifrost.work.run.verify.trials.unseen import NO_SECRET
from bifrost.work.run.verify.unseen.files import is_for_tests

_MOST_NAMED = 50
_FAILS_ANYWAY = "No test is known to notice this change: the tests fail in any copy."
_NOT_ON_THE_BASE = "No test is known to notice this change: its new tests do not run on the base."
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
    scripts, was, now = original.scripts_named_in(case.commands), sides.base, sides.change.files
    changed = (path for path in was.files.keys() | now if was.files.get(path) != now.get(path))
    tests = {path for path in changed if path in scripts or is_for_tests(path)}
    instead = {**was.instead} | {path: now[path] for path in tests & now.keys()}
    base = replace(was, instead=instead, without=tests - now.keys())
    if base.files == now:
        return no_proof()
    new_names, of_new_code = NewNames(base, sides.change, bool(tests)), list[str]()
    pairs = _before_and_after(sides, case, base, tests)
    for old, new in pairs:
        turned = comparison.named("fixed", old, new)[:_MOST_NAMED] if old.started else []
        if turned and _differ_only_in_comments(sides, base):
            return no_proof()
        of_new_code += (name for name in turned if new_names.explain(name, old, new))
        if not (red := [name for name in turned if name not in of_new_code]):
            continue
        alone = concerned.only(sides, new.command, red)
        # The commands before it that run no tests may build what it tests.
        earlier = case.runs[: case.commands.index(new.command)]
        builds = [run.command for run in earlier if not run.results and not run.only_lints]
        again = _run_again(case, base, builds, alone, old.command)
        if not (red := [name for name in red if name in again.failures]):
            continue
        # A test may fail just for being run alone or, without the sandbox, at another path.
        if old.command != new.command or (again.command == alone and not sides.site.mounts):
            control = case.control([*builds, again.command])[-1]
            red = [name for name in red if name not in control.failures]
        return _proof("red_to_green", red) if red else no_proof(_FAILS_ANYWAY)
    if of_new_code:
        return _proof("new_code", [*dict.fromkeys(of_new_code)])
    return no_proof(_NOT_ON_THE_BASE) if any(starmap(_leaves_out, pairs)) else no_proof()


def _before_and_after(
    sides: Sides, case: Case, base: FromSnapshot, tests: Collection[str]
) -> list[tuple[CommandRun, CommandRun]]:
    """Each run on the base, which has the change's `tests`, with the change's run of the same."""
    if not tests:
        return [*zip(case.on_the_base(case.commands, "proof"), case.runs, strict=True)]
    with suppress(concerned.NeedsTheSuite):
        parts = concerned.by_the_change(sides, case, tests)
        runs = case.run(base, [part.command for part in parts], "proof", case.base_reuse)
        return [*zip(concerned.judged(case, runs), (part.whole for part in parts), strict=True)]
    return [*zip(case.run(base, case.commands, "proof", case.base_reuse), case.runs, strict=True)]


def _leaves_out(old: CommandRun, new: CommandRun) -> bool:
    if old.command == new.command:
        return bool(comparison.fewer_ran(new, old))
    return any(new.tests.get(name) == "passed" for name in old.named("skipped"))


def _differ_only_in_comments(sides: Sides, base: FromSnapshot) -> bool:
    store, change = sides.change.store, sides.change
    deltas = store.deltas(sides.base.tree, change.tree)
    with store.reader() as blobs:
        others = (each for each in deltas if base.files.get(each.path) != each.after)
        return all(change_only_comments(each, blobs) for each in others)


def _run_again(
    case: Case, base: FromSnapshot, builds: Sequence[str], alone: str | None, command: str
) -> CommandRun:
    """A test that failed on the base by chance proves nothing."""
    with case.trial(base, "proof", "none") as trial:
        trial.run_all(builds, "proof")
        again = trial.run(alone, "proof") if alone else None
        if again and (again.count("passed") or again.named("failed")):
            return again
        return trial.run(command, "proof")
