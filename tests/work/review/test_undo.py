"""Erased work is reported first, and a person can put back what a task changed."""

import subprocess

import pytest

from support.world import contents, until, write


@pytest.mark.slow
def test_erased_work_is_said_first_and_can_be_had_back(world, client):
    repo = world.repo()
    write(repo, {"hello.txt": "hello\nan hour of work\n", "private/notes.txt": "ideas\n"})
    (repo / "private/notes.txt").chmod(0o600)
    original = contents(repo)

    task = world.run("git reset -q --hard; git clean -qfd; mkdir d; touch d/new", verify=["true"])

    summary = client.call("get_task_summary", task_id=task.id)
    assert summary["summary"].startswith("The agent erased uncommitted work in hello.txt, private/")
    assert f"bifrost undo {task.id}" in summary["warnings"][0]
    assert task.troubles["erased_work"] == "warn"
    asked = world.script("bifrost", "undo", task.id, input="n\n", status=1).stdout
    assert "restore hello.txt" in asked
    assert "remove  d/new" in asked
    assert contents(repo) != original

    world.script("bifrost", "undo", "last", input="y\n")

    assert contents(repo) == original
    assert (repo / "private/notes.txt").stat().st_mode & 0o777 == 0o600
    assert not (repo / "d").exists()
    assert "nothing to undo" in world.script("bifrost", "undo", "last", "--yes").stdout


def test_editing_or_adding_to_the_users_work_is_not_erasing_it(world):
    write(world.repo(), {"hello.txt": "hello\nresult = compute(a, b)\n"})

    task = world.run("sed -i 's/(a, b)/(a, b, c)/' hello.txt; echo more >> hello.txt")

    assert task.result["erased_work"] == []


def test_undo_refuses_a_file_that_was_changed_again_and_says_how_to_read_it(world):
    repo = world.repo(files={"a.txt": "a\n", "b.txt": "b\n"})
    task = world.run("echo agent | tee a.txt b.txt")
    write(repo, {"b.txt": "the user's, since\n"})

    output = world.script("bifrost", "undo", task.id, "--yes", status=1).stdout

    assert [(repo / name).read_text() for name in ("a.txt", "b.txt")] == [
        "a\n",
        "the user's, since\n",
    ]
    command = output.partition("as it was: ")[2].partition(")\n")[0]
    assert subprocess.check_output(command, shell=True) == b"b\n"


def test_undo_never_writes_through_a_link(world):
    repo = world.repo(files={"lib/a.txt": "a\n"})
    task = world.run("rm -r lib")
    (repo / "lib").symlink_to(world.home)

    output = world.script("bifrost", "undo", task.id, "--yes", status=1).stdout

    assert "no longer a folder" in output
    assert not (world.home / "a.txt").exists()


def test_undo_waits_its_turn_while_a_task_runs_there(world):
    earlier = world.run("touch new")
    _, wait = world.gate()
    world.drop(world.agent(f"touch started; {wait}"))
    world.start("bifrost-watch")
    until((world.workspace / "app/started").exists, "the agent")

    refusal = world.script("bifrost", "undo", earlier.id, "--yes", status=2).stderr

    assert "is running there" in refusal
    assert (world.workspace / "app/new").exists()


def test_work_in_a_nested_repository_counts_against_that_repositorys_head(world):
    write(world.repo(), {"hello.txt": "edited\n", "notes.txt": "ideas\n"})
    world.repo("clean")

    task = world.run("rm clean/hello.txt; cd app; git checkout -q .; git clean -qf", repo=".")

    assert {entry["path"]: entry["how"] for entry in task.result["erased_work"]} == {
        "app/hello.txt": "reverted",
        "app/notes.txt": "deleted",
    }


@pytest.mark.slow
def test_a_repo_that_the_agent_deleted_can_be_had_back(world):
    original = contents(repo := world.repo())
    task = world.run("cd ..; rm -rf app")

    world.script("bifrost", "undo", task.id, "--yes")

    assert contents(repo) == original
