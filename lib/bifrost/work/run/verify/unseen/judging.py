"""What a set of unseen tests says of a change."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from bifrost.base.text import clip, counted
from bifrost.evidence.audit.finding import quoted
from bifrost.spool.records.verification import Example, NotRun, UnseenTests
from bifrost.work.run import checkout
from bifrost.work.run.verify.unseen import examples
from bifrost.work.run.verify.unseen.suite import FileRun, Suite

_MOST_EXAMPLES = 10
_NOTHING_NEW = " None is known to fail on the base, so they only guard against regressions."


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


def judge(suite: Suite, whose: str, base: checkout.Tree | None = None) -> UnseenTests:
    """`whose` begins a sentence. The `base` is tried only if all of them pass on the change."""
    found = untried("", suite.files, secret=suite.case.first.site.sandboxed)
    try:
        runs = suite.run(suite.case.change, "passes")
    except checkout.NotTried as error:
        found["detail"] = f"{whose} did not run to their end: {error}."
        return found
    failing, not_run = [*_examples(runs, suite.files)], [*_not_run(runs)]
    before: dict[str, FileRun] = {}
    if base and not failing and not not_run:
        with suppress(checkout.NotTried):
            before = suite.run(base, suite.case.base_reuse)
        not_run = [*_vanished(before, runs)]
    passed = [(path, name) for path, run in runs.items() for name in run.named("passed")]
    proving = [name for path, name in passed if path in before and _fails(before[path], name)]
    found["proving"] = proving
    found["guarding"] = [name for _, name in passed if name not in proving]
    found["examples"], found["not_run"] = failing[:_MOST_EXAMPLES], not_run[:_MOST_EXAMPLES]
    if failing:
        share = f"{len(failing)} of {len(failing) + len(passed)}"
        example = f"{examples.in_a_line(failing[0])} ({quoted([failing[0]['test']])[0]})"
        found["status"], found["detail"] = "failed", f"{whose} fail, {share}. {example}"
    elif not_run:
        cause = clip(" ".join(not_run[0]["message"].split()), 400)
        found["detail"] = f"{whose} did not all run. {not_run[0]['path']}: {cause}"
    else:
        news = f" The base fails {len(proving)}." if proving else _NOTHING_NEW if before else ""
        found["status"] = "passed"
        found["detail"] = f"{whose} pass: {counted(len(passed), 'test')}.{news}"
    return found


def _examples(runs: Mapping[str, FileRun], files: Mapping[str, str]) -> Iterator[Example]:
    for path, run in runs.items():
        for name, fault in run.faults.items():
            # Go fails a test for each of its subtests that fails.
            has_cases = any(other.startswith(f"{name}/") for other in run.faults)
            if examples.is_a_verdict(fault) and not has_cases:
                yield examples.of(name, fault, path, files[path])


def _not_run(runs: Mapping[str, FileRun]) -> Iterator[NotRun]:
    for path, run in runs.items():
        if cause := _load_error(run):
            yield {"path": path, "message": cause}
        elif skipped := run.named("skipped"):
            yield {"path": path, "message": f"{skipped[0]} was skipped."}
        elif not run.tests:
            yield {"path": path, "message": "No verify command collects a test from it."}


def _load_error(run: FileRun) -> str:
    misfits = (fault for fault in run.faults.values() if not examples.is_a_verdict(fault))
    return next((fault["message"] or "It did not load." for fault in misfits), run.trouble)


def _vanished(before: Mapping[str, FileRun], now: Mapping[str, FileRun]) -> Iterator[NotRun]:
    """The change may hold a setting that leaves some of them out."""
    for path, run in before.items():
        if not _load_error(run) and len(run.tests) > len(now[path].tests):
            gone = next(name for name in run.tests if name not in now[path].tests)
            yield {"path": path, "message": f"{gone} runs on the base, and not on the change."}


def _fails(before: FileRun, name: str) -> bool:
    status = before.tests.get(name)
    return status == "failed" if status else bool(before.faults or before.trouble)
