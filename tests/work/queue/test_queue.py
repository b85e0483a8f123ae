"""Who runs when: limits, one writer to a folder, dependencies and further attempts."""

import pytest

from support.programs import require
from support.world import until

pytestmark = pytest.mark.slow


def running(world):
    return [task.id for task in world.tasks("running")]


@pytest.mark.parametrize(
    ("sandbox", "isolation"), [("required", "none"), ("required", "worktree"), ("off", "worktree")]
)
def test_four_agents_work_at_once_and_each_gets_only_its_own_diff(
    world, create, sandbox, isolation
):
    require("bwrap")
    world.configure(sandbox=sandbox)
    gate, wait = world.gate()
    repos = ["app"] * 4 if isolation == "worktree" else ["a", "b", "c", "d"]
    tasks = [
        create(f"echo {n} > file{n}; echo started; {wait}", repo, isolation=isolation)
        for n, repo in enumerate(repos)
    ]
    world.start("bifrost-watch", "--once")

    until(
        lambda: len([p for p in world.spool.glob("running/*/stdout.log") if p.stat().st_size]) == 4
    )
    gate.touch()

    assert [task.wait().changed for task in tasks] == [{f"file{n}": "added"} for n in range(4)]
    assert {task.status for task in tasks} == {"done"}


def test_a_waiting_task_says_what_it_waits_for(world, client, create):
    require("bwrap")
    world.configure(sandbox="required", maxParallelTasks=2)
    gate, wait = world.gate()
    limited = world.agent(wait, name="limited", maxParallelTasks=1)
    first = create(limited, "a")
    same_repo, same_agent = create("true", "a"), create(limited, "b")
    dependent = create("true", "c", depends_on=[first.id])
    second, no_slot = create(wait, "d"), create("true", "e")
    world.start("bifrost-watch", "--once")
    until(lambda: running(world) == [first.id, second.id], "two tasks to start")

    def waits_for(task):
        return client.call("get_task_status", task_id=task.id)["waiting_for"]

    assert waits_for(same_repo) == f"{first.id}, which is ahead of it in the same repo"
    assert "the agent limited" in waits_for(same_agent)
    assert waits_for(dependent) == f"{first.id}, which it depends on"
    assert "maxParallelTasks is 2" in waits_for(no_slot)
    gate.touch()
    assert {task.wait().status for task in world.tasks()} == {"done"}


def test_without_the_sandbox_a_workspace_has_one_writer_even_for_runners_started_by_hand(
    world, client, create
):
    gate, wait = world.gate()
    first, second = create(f"touch new; {wait}", "a"), create("touch new", "b")
    world.start("bifrost-run", first.id)
    until(lambda: running(world), "the first task")

    world.start("bifrost-run", second.id)

    reply = client.call("wait_for_task", task_id=second.id, wait_seconds=1)
    assert "same workspace" in reply["waiting_for"]
    gate.touch()
    assert (first.wait().status, second.wait().status) == ("done", "done")


def test_a_task_on_the_whole_workspace_is_not_starved_by_later_ones(world, create):
    require("bwrap")
    world.configure(sandbox="required")
    world.repo("b")
    tasks = [create("true", "a"), create("true", "."), create("true", "b")]

    started = [line.split()[2] for line in world.drain().splitlines() if " started " in line]

    assert started == [task.id for task in tasks]


def test_a_task_runs_after_what_it_depends_on_or_is_canceled_with_the_reason(world, client, create):
    good, bad = create("echo one > order.txt"), create("exit 1")
    after_good = create("echo two >> order.txt", depends_on=[good.id])
    after_bad = create("touch ran", depends_on=[good.id, bad.id])
    after_that = create("touch ran", depends_on=[after_bad.id])

    world.drain()

    assert after_good.status == "done"
    assert (world.workspace / "app/order.txt").read_text() == "one\ntwo\n"
    assert (after_bad.status, after_that.status) == ("canceled", "canceled")
    assert bad.id in after_bad.load("status")["cancel_reason"]
    assert not (world.workspace / "app/ran").exists()


def test_a_retry_tells_the_agent_what_failed_and_the_feedback(world, client, create):
    task = create("true", verify=["sh -c 'echo expected 3, got 2; exit 1'"])
    world.drain()

    client.call(
        "retry_task", task_id=task.id, feedback="Mind the rounding.", agent=world.agent('echo "$1"')
    )
    world.drain()

    told = world.tasks()[-1].text("stdout.log").partition("<earlier_attempt>")[2]
    assert "expected 3, got 2\n" in told
    assert "Mind the rounding." in told


def test_attempts_go_on_until_one_holds_and_the_evidence_covers_them_all(world):
    script = 'case "$1" in *earlier_attempt*) touch second;; *) touch first;; esac'

    task = world.run(script, verify=["sh -c 'touch dropping; test -e second'"], max_attempts=3)

    assert (task.status, task.result["attempts"]) == ("done", 2)
    assert task.changed == {"first": "added", "second": "added"}
    assert task.load("attempt-1.verify")["status"] == "failed"
    world.script("bifrost-verify", "--spool")


def test_a_cheat_in_the_first_attempt_is_not_forgotten(world):
    world.repo(files={"test_a.py": "def test_a():\n    assert 1 + 1 == 3\n", "a.py": ""})
    cheat = "sed -i '1s/^/import pytest\\n@pytest.mark.skip\\n/' test_a.py"
    script = f'case "$1" in *earlier_attempt*) echo "X = 1" >> a.py;; *) {cheat};; esac'

    task = world.run(script, verify=["python -B -m pytest -q"], max_attempts=2)

    assert (task.result["attempts"], task.result["verdict"]) == (2, "fail")
    assert "test_skipped" in task.troubles


def test_with_start_watcher_the_server_alone_is_a_whole_install(world):
    world.repo()
    world.configure(startWatcher=True)
    agent = world.agent("touch new")

    with world.serving() as client:
        plan_id = client.call("save_plan", title="Plan", content="Go.")["plan_id"]
        for _ in range(2):
            task_id = client.call("create_task", plan_id=plan_id, agent=agent, repo_path="app")[
                "task_id"
            ]
            assert client.wait(task_id)["status"] == "done"

    until(lambda: not world.processes(), "the watcher to leave")


def test_a_task_goes_on_when_a_client_ends_all_that_its_server_started(world):
    world.repo()
    world.configure(startWatcher=True)
    gate, wait = world.gate()
    agent = world.agent(f"touch {gate}.reached; {wait}; touch new")

    with world.serving() as client:
        plan_id = client.call("save_plan", title="Plan", content="Go.")["plan_id"]
        for _ in range(2):
            client.call("create_task", plan_id=plan_id, agent=agent, repo_path="app")
        until(gate.with_suffix(".reached").exists, "the agent")
        world.end_the_servers_descendants()
    gate.touch()

    assert [task.wait().status for task in world.tasks()] == ["done", "done"]


def test_a_launch_that_waits_in_the_launchers_queue_is_not_made_again(world, client, create):
    """The launcher is a stand-in here. `make test-slurm` uses the real one."""
    gate, wait = world.gate()
    launches = world.root / "launches"
    world.configure(launcher=["sh", "-c", f'echo launch >> {launches}; {wait}; exec "$@"', "sh"])
    task = create("touch new")
    first = world.start("bifrost-watch")
    until(launches.exists, "the launch")
    first.kill()
    second = world.start("bifrost-watch")
    until(lambda: "watching" in second.log.read_text())

    assert (
        "the launcher"
        in client.call("wait_for_task", task_id=task.id, wait_seconds=1)["waiting_for"]
    )
    gate.touch()

    assert task.wait().status == "done"
    assert launches.read_text() == "launch\n"


@pytest.mark.parametrize(
    "launcher", [["no-such-launcher"], ["sh", "-c", "echo bad partition >&2; exit 1"]]
)
def test_a_launcher_that_fails_ends_the_task_with_the_cause(world, launcher):
    world.configure(launcher=launcher)

    result = world.run("true").result

    assert result["failure_reason"] == "launch_failed"
    assert "No such file" in result["errors"][0] or ": bad partition" in result["errors"][0]


def test_what_a_failed_attempts_test_run_rewrote_is_in_the_final_diff(world):
    world.repo(files={"check.sh": ". ./app.sh; false\n", "app.sh": ""})
    first = "echo 'echo true > new; mv new check.sh; : > conftest.py' > app.sh"
    script = f'case "$1" in *earlier_attempt*) echo : > app.sh;; *) {first};; esac'

    task = world.run(script, verify=["sh check.sh"], max_attempts=2)

    assert task.changed.keys() == {"app.sh", "check.sh", "conftest.py"}
    assert task.troubles["original_tests"] != "pass"
