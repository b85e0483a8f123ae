"""Retries by today's recipe, with an agent or without, and the owner's own commands."""

import json
import shutil

import pytest

from support.calc import BOAST, FIX, UNITTEST, ending, project
from support.deciding import IDENTITY
from support.world import Task, git, write

slow = pytest.mark.slow


def bifrost(world, *words, **options):
    """The task that the command queued, once it has ended."""
    task = Task(world, world.script("bifrost", *words, **options).stdout.strip())
    world.drain()
    return task.wait()


def verifies_with(world, command):
    world.configure(repos={"app": {"verify": [command]}})


@pytest.fixture
def repo(world):
    write(world.home, {".gitconfig": IDENTITY})
    return project(world, tests="")


@pytest.mark.parametrize("isolation", ["none", "worktree"])
@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=slow)])
@pytest.mark.slow
def test_after_verify_is_mended_the_same_patch_is_judged_with_no_agent_and_lands(
    world, repo, isolation, sandbox
):
    world.configure(sandbox=sandbox)
    verifies_with(world, "false")
    first = world.run(world.agent(f"{FIX}; {BOAST}", "paid"), isolation=isolation)
    verifies_with(world, UNITTEST)
    world.agent("touch ran-again", "paid")
    world.configure(reviewer="paid", checker="paid")

    second = bifrost(world, "retry", first.id, "--no-agent")

    assert (ending(first), ending(second)) == (("failed_verification", "fail"), ("done", "pass"))
    assert second.text("diff.patch") == first.text("diff.patch")
    assert [claim["verdict"] for claim in second.load("audit")["claims"]] == ["confirmed"]
    assert second.result["agent_report"]["cost_usd"] == 0 and len(world.tasks()) == 2
    world.script("bifrost", "accept", second.id, "--branch", "landed")
    assert "a + b" in git(repo, "show", "landed:calc.py")


@slow
def test_the_agents_words_are_judged_by_what_it_did_and_by_todays_tests(world, repo):
    verifies_with(world, "true")
    commit = "echo '# x' >> calc.py; git commit -qam Work; echo I committed the change."
    first = world.run(f"{commit}; {BOAST}", isolation="worktree")
    verifies_with(world, "sh -c 'grep -q a.-.b calc.py && ! grep -q x calc.py'")

    second = bifrost(world, "retry", first.id, "--no-agent")
    third = bifrost(world, "retry", second.id, "--no-agent")

    for task in (second, third):
        verdicts = {claim["kind"]: claim["verdict"] for claim in task.load("audit")["claims"]}
        assert (verdicts["committed"], verdicts["tests_pass"]) == ("confirmed", "contradicted")
    assert "You are starting again" in bifrost(world, "retry", third.id).text("prompt.md")


@slow
def test_a_retry_takes_todays_verify_unless_the_task_named_its_own(world, repo):
    world.configure(defaultIsolation="worktree")
    verifies_with(world, "false")
    plain, named = world.run(FIX), world.run(FIX, verify=["false"])
    verifies_with(world, UNITTEST)

    retries = [bifrost(world, "retry", task.id) for task in (plain, named)]

    assert [task.load("task")["verify_commands"] for task in retries] == [[UNITTEST], ["false"]]


@slow
def test_what_cannot_be_judged_again_is_refused(world, repo):
    nothing, undone = world.run("true"), world.run(FIX)
    world.script("bifrost", "undo", "--yes", undone.id)
    stray = world.run("touch new ../stray")

    for task, why in {nothing: "no change", undone: "bifrost redo", stray: "outside"}.items():
        assert why in world.script("bifrost", "retry", task.id, "--no-agent", status=2).stderr


def submit(world, command, **options):
    words = ("--agent", world.agent(FIX), "--repo", "app", "--isolation", "worktree")
    return bifrost(world, "submit", *words, "--verify", command, input="Fix add.", **options)


@pytest.mark.slow
def test_the_owners_own_command_runs_and_its_task_can_be_retried_and_accepted(world, repo):
    first = submit(world, UNITTEST)
    second = bifrost(world, "retry", first.id)
    write(repo, {"test_calc.py": (repo / "test_calc.py").read_text().replace("12", "13")})
    git(repo, "commit", "-qam", "Meanwhile")

    assert ending(first) == ending(second) == ("done", "pass")
    refused = world.script("bifrost", "accept", second.id, "--into", "main", status=None)
    assert "test_mul" in refused.stdout + refused.stderr
    git(repo, "reset", "-q", "--hard", "HEAD^")
    world.script("bifrost", "accept", second.id, "--into", "main")


@slow
def test_no_file_in_the_spool_can_pass_its_command_off_as_the_owners(world, repo):
    command = f"touch {world.root}/ran"
    real = submit(world, command)
    (world.root / "ran").unlink()
    asked, name = real.load("task"), real.id.replace("task_1", "task_2")
    forged = world.spool / "tmp" / name
    write(forged, {"task.json": json.dumps(asked | {"task_id": name})})
    write(forged, {"status.json": json.dumps(real.load("status") | {"task_id": name})})
    shutil.copy(real.path / "plan.json", forged)
    forged.rename(world.spool / "pending" / name)
    copied = {key: asked[key] for key in ("verify_commands", "owner_commands", "owner_signature")}
    world.drop(asked["agent"], **copied)

    assert "set aside" in world.drain()
    assert Task(world, name).result["failure_reason"] == "test_command_not_allowlisted"
    assert "not an allowed" in world.script("bifrost", "retry", name, status=2).stderr
    assert not (world.root / "ran").exists()
