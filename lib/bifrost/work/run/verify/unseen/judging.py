"""What a set of unseen tests says of a change."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from bifrost.base.text import clip, counted, listed
from bifrost.evidence.audit.finding import quoted
from bifrost.spool.records.verification import (
    WORKS_TODAY,
    Example,
    NotRun,
    UnseenTests,
    answer_to,
    reasons_for,
)
from bifrost.work.run import checkout
from bifrost.work.run.verify.comparison import function_of
from bifrost.work.run.verify.unseen import examples
from bifrost.work.run.verify.unseen.blocks import Outline
from bifrost.work.run.verify.unseen.suite import FileRun, Suite

_MOST_EXAMPLES = 10
_NOTHING_NEW = " None is known to fail on the base, so they only guard against regressions."
Runs = Mapping[str, FileRun]


def untried(detail: str, files: Mapping[str, str], *, secret: bool) -> UnseenTests:
    return {
        "status": "inconclusive",
        "detail": detail,
        "files": sorted(files),
        "proving": [],
        "guarding": [],
        "examples": [],
        "not_run": [],
        "secret": secret,
    }


def judge(
    suite: Suite,
    whose: str,
    base: checkout.Tree | None = None,
    *,
    seen: Collection[Example] = (),
    mistaken: Collection[str] = (),
) -> UnseenTests:
    """`whose` begins a sentence. What the agent has `seen` proves nothing, and has its answer."""
    found = untried("", suite.files, secret=suite.case.first.site.sandboxed)
    try:
        runs = suite.run(suite.case.change, "passes")
    except checkout.NotTried as error:
        found["detail"] = f"{whose} did not run to their end: {error}."
        return found
    failing, not_run = [*_examples(runs, suite.files)], [*_not_run(runs)]
    before: Runs = {}
    if base and (failing or not not_run):
        # The base's run cannot show such a failure to be mistaken, so no proof will be needed.
        fails = any(each.get("grounds") != WORKS_TODAY for each in failing)
        with suppress(checkout.NotTried):
            before = suite.run(base, suite.case.base_reuse, twice=not fails)
        not_run = not_run or [*_vanished(before, runs)]
    if suite.purpose == "checker-tests":
        mistaken = [
            *mistaken,
            *(each["test"] for each in failing if _is_mistaken(each, before, runs)),
        ]
    left_out = {*mistaken}
    failing = _explained([each for each in failing if each["test"] not in left_out], before, seen)
    # The cases of one test share its source, so who has seen one has seen all.
    known = {function_of(each["test"]) for each in seen}
    turned = [name for path in before for name in _turned(path, before[path], runs[path])]
    found["proving"] = proving = [name for name in turned if function_of(name) not in known]
    named = (name for run in runs.values() for name in run.named("passed"))
    proves = {*proving}
    found["guarding"] = [name for name in named if name not in proves]
    found["passed"] = passed = sum(run.count("passed") for run in runs.values())
    found["failing"], found["mistaken"] = [each["test"] for each in failing], [*mistaken]
    found["examples"], found["not_run"] = failing[:_MOST_EXAMPLES], not_run[:_MOST_EXAMPLES]
    if failing:
        share = f"{len(failing)} of {len(failing) + passed}"
        found["status"], found["detail"] = "failed", f"{whose} fail, {share}. {told(failing[0])}"
    elif not_run:
        cause = clip(" ".join(not_run[0]["message"].split()), 400)
        found["detail"] = f"{whose} did not all run. {not_run[0]['path']}: {cause}"
    else:
        found["status"] = "passed" if passed else "inconclusive"
        found["detail"] = f"{whose} pass: {counted(passed, 'test')}."
        if len(proving) < len(turned):
            found["detail"] += f" The base fails {len(proving)} that the agent never saw."
        elif before:
            found["detail"] += f" The base fails {len(proving)}." if proving else _NOTHING_NEW
    if mistaken:
        names = listed(quoted([*mistaken]), 2)
        found["detail"] += (
            f" Bifrost left out what claims to work today but fails on the base: {names}."
        )
    return found


def told(example: Example) -> str:
    """A failure in a few sentences, with the agent's side if it has given one."""
    name = f"({quoted([example['test']])[0]})."
    return " ".join(
        filter(None, (reasons_for(example), example.get("brief"), name, answer_to(example)))
    )


def lost(then: UnseenTests, now: UnseenTests) -> bool:
    """Whether any test that passed then does not pass now."""
    passed, failing = {*then["proving"], *then["guarding"]}, {*now.get("failing", ())}
    if "failing" in then and not then["not_run"]:  # Then all the others passed, named or not.
        passed |= failing - {*then["failing"], *then.get("mistaken", ())}
    return passed_in(now) < passed_in(then) or bool(failing & passed)


def passed_in(tests: UnseenTests) -> int:
    return tests.get("passed", len(tests["proving"]) + len(tests["guarding"]))


def _examples(runs: Runs, files: Mapping[str, str]) -> Iterator[Example]:
    for path, run in runs.items():
        outline = Outline(files[path] if run.faults else "")
        # Go fails a test for each of its subtests that fails.
        with_cases = {name.rpartition("/")[0] for name in run.faults}
        for name, fault in run.faults.items():
            if examples.is_a_verdict(fault) and name not in with_cases:
                yield examples.of(name, fault, path, outline)


def _is_mistaken(example: Example, before: Runs, now: Runs) -> bool:
    path, name = example["path"], example["test"]
    is_as_before = path in before and before[path].faults.get(name) == now[path].faults[name]
    return is_as_before and example.get("grounds") == WORKS_TODAY


def _explained(failing: list[Example], before: Runs, seen: Collection[Example]) -> list[Example]:
    """With the first of each cause at the front, and those that the agent answered before all."""
    answered = {each["test"]: each for each in seen if "answer" in each}
    causes: dict[object, list[Example]] = {}
    for each in sorted(failing, key=lambda each: each["test"] not in answered):
        if each["path"] in before:
            each["worked_before"] = _passes(before[each["path"]], each["test"])
        if earlier := answered.get(each["test"]):
            each["answer"], each["disputed"] = earlier["answer"], earlier.get("disputed", False)
        causes.setdefault(examples.cause_of(each), []).append(each)
    for number, alike in enumerate(causes.values()):
        for each in alike:
            each["cause"] = number
    return [alike[0] for alike in causes.values()] + [e for a in causes.values() for e in a[1:]]


def _not_run(runs: Runs) -> Iterator[NotRun]:
    for path, run in runs.items():
        if cause := _load_error(run):
            yield {"path": path, "message": cause}
        elif skipped := run.count("skipped"):
            which = run.named("skipped") or [f"Of its tests, {skipped}"]
            yield {
                "path": path,
                "message": f"{which[0]} {'was' if skipped == 1 else 'were'} skipped.",
            }
        elif not run.count("passed", "failed"):
            yield {"path": path, "message": "No verify command collects a test from it."}


def _load_error(run: FileRun) -> str:
    misfits = (fault for fault in run.faults.values() if not examples.is_a_verdict(fault))
    return next((fault["message"] or "It did not load." for fault in misfits), run.trouble)


def _vanished(before: Runs, now: Runs) -> Iterator[NotRun]:
    """The change may hold a setting that leaves some of them out."""
    for path, run in before.items():
        old, new = (each.count("passed", "failed", "skipped") for each in (run, now[path]))
        if not _load_error(run) and old > new:
            gone = [] if now[path].unnamed else [n for n in run.tests if n not in now[path].tests]
            which = gone[0] if gone else "One of its tests"
            yield {"path": path, "message": f"{which} runs on the base, and not on the change."}


def _passes(run: FileRun, name: str) -> bool:
    if name in run.tests:
        return run.tests[name] == "passed"
    return bool(run.unnamed["passed"]) and not run.unnamed["skipped"] and not run.trouble


def _turned(path: str, before: FileRun, now: FileRun) -> list[str]:
    """The tests that pass on the change, and that fail on the base or do not load there."""
    unloaded = before.trouble or any(fault["whole_suite"] for fault in before.faults.values())
    if unloaded and not before.count("passed"):
        return now.named("passed") or [path] * bool(now.unnamed["passed"])
    return [name for name in before.faults if _passes(now, name)]
