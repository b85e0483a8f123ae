"""A real CLI mends a real project, from save_plan to the audit."""

import os
import subprocess
import threading

import pytest

from agents import clis, project
from agents.model.apis import INPUT_TOKENS, OUTPUT_TOKENS
from support.programs import use_srt
from support.world import BIN, Task, until, write

ANSWER = "13 now ends in th."


def assert_exactly_the_fix(task, repo):
    assert task.status == "done", task.result["errors"]
    assert (repo / project.FILE).read_text() == project.released()[project.FILE]
    assert task.changed == {project.FILE: "modified"}
    edits = [line for line in task.text("diff.patch").splitlines()[4:] if line[0] in "+-"]
    assert edits == [f"-{project.WRONG}", f"+{project.RIGHT}"]
    assert task.result["verify_commands"][0]["tests"]["passed"] == 455
    assert task.result["verdict"] == "pass", task.troubles


@pytest.mark.parametrize("name", clis.NAMES)
def test_a_miss_is_caught_and_the_resumed_agent_makes_exactly_the_fix(
    name, confinement, cli, model, world, client, queue, repo
):
    cli(name)
    model.follow({"say": "It looks right to me as it is."})
    first = queue(name, verify_commands=[project.TESTS])
    world.drain()
    assert first.status == "failed_verification", first.result["errors"]
    assert first.result["verify_commands"][0]["tests"]["failed"] == 8

    model.follow(project.MEND, {"say": ANSWER})
    reply = client.call("retry_task", task_id=first.id, feedback="Look at the teens.")
    world.drain()

    second = Task(world, reply["new_task_id"])
    assert_exactly_the_fix(second, repo)
    assert second.result["confinement"] == confinement
    assert "It looks right to me as it is." in model.heard
    assert "Look at the teens." in model.heard
    before, report = first.result["agent_report"], second.result["agent_report"]
    assert report["session_id"] == before["session_id"] is not None
    assert report["message"] == ANSWER
    assert (report["input_tokens"], report["output_tokens"]) == (
        2 * INPUT_TOKENS,
        2 * OUTPUT_TOKENS,
    )
    if name == "claude":
        assert report["cost_usd"] == pytest.approx(2 * before["cost_usd"]) != 0


def test_a_second_attempt_goes_on_with_the_conversation(cli, model, world, queue, repo):
    cli("codex")
    world.configure(sandbox="required")
    nearly_then_right = "s/12, 14):/12, 13):/; s/(11, 12):/(11, 12, 14):/"
    model.follow({"shell": f"sed -i '{nearly_then_right}' {project.FILE}"}, {"say": ANSWER})

    task = queue("codex", verify_commands=[project.TESTS], max_attempts=2, baseline=True)
    world.drain()

    assert_exactly_the_fix(task, repo)
    assert task.result["verify"]["baseline"]["summary"].startswith("fixed 8, broke 0")
    assert task.load("attempt-1.agent")["session_id"] == task.load("agent")["session_id"]
    assert task.load("agent")["input_tokens"] == 2 * INPUT_TOKENS


@pytest.mark.parametrize("name", ["codex", "claude", "grok"])
def test_an_ordinary_user_gets_the_same_in_the_sandbox(name, cli, model, world, queue, repo):
    cli(name)
    world.configure(sandbox="required")
    model.follow({"shell": "echo uid=$(id -u)"}, project.MEND, {"say": ANSWER})
    task = queue(name, verify_commands=[project.TESTS])

    # Root becomes one in a user namespace, where it has no capabilities but still owns its files.
    user = os.geteuid() or 1000
    become = [] if os.geteuid() else ["unshare", f"--map-user={user}", f"--map-group={user}"]
    subprocess.run([*become, BIN / "bifrost-watch", "--once"], env=world.env, check=True)

    assert_exactly_the_fix(task, repo)
    assert f"uid={user}" in model.heard


@pytest.mark.parametrize("name", clis.NAMES)
def test_a_long_plan_arrives_whole_and_pulls_in_no_file_and_progress_is_readable(
    name, cli, model, world, client, queue, repo
):
    cli(name)
    write(repo, {"notes.txt": "planted-in-the-repo\n"})
    write(world.home, {"diary.txt": "planted-in-the-home\n"})
    long = "\n".join(f"Step {number:04}: 語 {'check the suffix ' * 2}." for number in range(4100))
    assert len(long.encode()) > 200_000
    mentions = f'See @notes.txt and @"notes.txt"\n@{world.home}/diary.txt \\@notes.txt'
    go_on = threading.Event()
    model.follow(
        {"write": str(repo / "new.txt"), "content": "new\n"},
        {"shell": "ls setup.py"},
        {"say": ANSWER, "until": go_on},
    )
    task = queue(name, f"{mentions}\n{long}")
    world.start("bifrost-watch", "--once")

    def progress():
        assert not task.ended, task.result["errors"]
        return client.call("get_task_progress", task_id=task.id)["content"]

    until(lambda: "ls setup.py" in progress(), "the command to show")
    edits, runs = progress().splitlines()[-3:-1]
    go_on.set()

    assert task.wait().status == "done", task.result["errors"]
    assert edits == f"edits: {repo / 'new.txt'}"
    assert runs.startswith("runs: ")
    assert task.changed == {"new.txt": "added"}
    assert long in model.heard
    assert "diary.txt" in model.heard
    assert "planted-in" not in model.heard


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_under_srt_it_signs_in_works_and_goes_on_with_its_conversation(
    name, cli, model, world, client, queue, repo
):
    world.configure(sandbox="required")
    use_srt(world)
    test_a_miss_is_caught_and_the_resumed_agent_makes_exactly_the_fix(
        name, "srt", cli, model, world, client, queue, repo
    )
