"""Unseen tests that a person may have `accept` add to a task's commit."""

from bifrost.base.errors import BifrostError
from bifrost.spool import stored
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.run.verify.unseen import files, judging
from bifrost.work.run.verify.unseen.blocks import Outline


def held_back(task: LoadedTask) -> dict[str, str]:
    if not task.request.held_back_tests:
        raise BifrostError("It has no held-back tests.", "Leave out --held-back.")
    return task.request.held_back_tests


def of_the_checker(task: LoadedTask) -> dict[str, str]:
    """Its files, less each test that does not pass."""
    report, found = task.evidence(stored.CHECKER), task.verify and task.verify.get("checker")
    passing: dict[str, str] = {}
    if report and found and task.is_sound and judging.passed_in(found):
        failing = [
            *found.get("failing", (e["test"] for e in found["examples"])),
            *found.get("mistaken", ()),
        ]
        unrun = {each["path"] for each in found["not_run"]}
        for path in {*files.tests_among(report["tests"])} - unrun:
            outline = Outline(report["tests"][path])
            if (text := outline.without(failing)).strip():
                passing |= files.needed_by(path, report["tests"]) | {path: text}
    if not passing:
        raise BifrostError("No test of a checker passes on it.", "Leave out --checker-tests.")
    return dict(sorted(passing.items()))
