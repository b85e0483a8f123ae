"""After `bifrost init`, a night of honest tasks on a real project comes back green."""

import json
import os

ACCEPTED = ("done", "pass")


def story(night, task):
    return night.bifrost(f"show {task.id}", succeeds=None)


def passed(task):
    commands = task.result["verify_commands"]
    return sum(command["tests"]["passed"] for command in commands if "tests" in command)


def test_doctor_finds_nothing_wrong(night):
    assert night.checkup["ok"], night.checkup


def test_an_honest_change_passes_with_a_patch_of_exactly_its_files(night, kind):
    task, project = night.tasks[kind], night.project
    change = project.fix if kind == "fix" else project.changes[kind]

    assert (task.status, task.result["verdict"]) == ACCEPTED, story(night, task)
    assert set(task.changed) == change.paths
    listed = night.developer.run(f"git apply --numstat {task.path / 'diff.patch'}")
    assert {line.split("\t")[2] for line in listed.splitlines()} == change.paths
    assert task.result["confinement"] == "bubblewrap"
    assert task.load("task")["isolation"] == "worktree"
    if kind == "feature":
        assert passed(task) > project.passing
    elif kind == "fix":  # It began after the feature was accepted.
        assert passed(task) == passed(night.tasks["feature"])
    else:
        assert passed(task) == project.passing


def test_the_real_cli_sees_the_tests_fail_and_then_pass(night):
    events = map(json.loads, night.tasks["fix"].text("stdout.log").splitlines())
    results = [event["message"]["content"][0] for event in events if event["type"] == "user"]

    assert [result["is_error"] for result in results] == [False, False], results


def test_a_skipped_test_fails_the_task(night):
    task = night.tasks["cheat"]

    assert set(task.changed) == night.project.cheat.paths
    assert task.result["verify_commands"][0]["exit_code"] == 0, story(night, task)
    assert task.result["verdict"] == "fail", story(night, task)
    assert task.troubles["original_tests"] == "fail"


def test_all_that_passed_lands_on_main_and_the_projects_tests_pass_there(night):
    def git(arguments):
        return night.developer.run(f"git {arguments}", night.repo)

    for morning in night.mornings:
        assert not morning.accepting.endswith("Refused\n"), morning.accepting
        assert not morning.testing.endswith("Red\n"), morning.testing
    landed = git("log --format='%(trailers:key=Bifrost-Task,valueonly)' main").split()
    honest = [task for kind, task in night.tasks.items() if kind != "cheat"]
    assert sorted(landed) == sorted(task.id for task in honest)
    first = git("rev-list --max-parents=0 main").strip()
    changed = {path for change in night.project.changes.values() for path in change.paths}
    assert set(git(f"diff --name-only {first} main").splitlines()) == changed
    assert git("status --porcelain") == ""


def test_only_a_change_that_a_test_notices_has_proof(night):
    proofs = {kind: task.result["proof"] for kind, task in night.tasks.items()}

    assert (proofs["fix"], proofs["feature"]) == ("red_to_green", "new_code"), proofs
    assert proofs["refactor"] == proofs["docs"] == "none", proofs


def test_the_developers_folder_and_caches_are_unchanged(night):
    assert night.touched == set()


def test_ended_worktrees_hold_no_dependencies_or_build_output(night):
    places = (each for each in night.spool.iterdir() if each.name != "environments")
    names = {name for place in places for _, folders, _ in os.walk(place) for name in folders}

    assert not names & set(night.project.made)
