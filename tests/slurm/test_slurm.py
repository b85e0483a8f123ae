"""Tasks launched with srun, on the real one-node cluster that `in-cluster` starts."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from support.world import until

BUSY_AGENT = "echo half > work.txt; setsid sleep 600 & touch ready; wait"


@pytest.fixture(autouse=True)
def _through_slurm(world):
    world.env["SLURM_CONF"] = os.environ["SLURM_CONF"]
    world.configure(launcher=["srun", "--job-name=bifrost"])
    yield
    until(lambda: not jobs(), "Slurm's queue to empty")


def jobs(name="bifrost"):
    listing = subprocess.check_output(["squeue", "-h", "-n", name, "-o", "%i %T"], text=True)
    return dict(line.split() for line in listing.splitlines())


@contextmanager
def node_taken():
    with subprocess.Popen(["srun", "--job-name=other", "sleep", "600"]):
        until(lambda: "RUNNING" in jobs("other").values(), "the other job")
        try:
            yield
        finally:
            subprocess.run(["scancel", *jobs("other")], check=True)


def no_sleepers(world):
    return not [process for process in world.processes() if process.seen["name"] == "sleep"]


def test_slurm_runs_the_task(world):
    task = world.run('echo "$SLURM_JOB_NAME" > job.txt', verify=["true"])

    assert (task.status, task.result["verdict"]) == ("done", "pass")
    assert "+bifrost" in task.text("diff.patch")


def test_a_launch_that_waits_in_the_queue_is_not_made_again(world, client, create):
    task = create("echo run >> runs.txt")
    with node_taken():
        first = world.start("bifrost-watch")
        waiting = until(jobs, "the job")
        first.kill()
        second = world.start("bifrost-watch")
        until(lambda: "watching" in second.log.read_text())

        reply = client.call("wait_for_task", task_id=task.id, wait_seconds=3)

        assert reply["waiting_for"] == "the launcher to start it"
        assert jobs() == waiting
    assert task.wait().status == "done"
    assert (world.workspace / "app/runs.txt").read_text() == "run\n"


def test_a_cancel_takes_a_waiting_job_out_of_the_queue(world, client, create):
    task = create("touch ran")
    with node_taken():
        world.start("bifrost-watch")
        until(jobs, "the job")

        assert client.call("cancel_task", task_id=task.id)["new_status"] == "canceled"

        until(lambda: not jobs(), "the job to go")
    assert not (world.workspace / "app/ran").exists()


def test_a_cancel_ends_a_running_job(world, client, create):
    task = create(BUSY_AGENT)
    world.start("bifrost-watch")
    until((world.workspace / "app/ready").exists, "the agent")

    client.call("cancel_task", task_id=task.id)

    assert task.wait().status == "canceled"
    assert no_sleepers(world)


@pytest.mark.parametrize("options", [[], ["--signal=KILL"]])
def test_a_job_that_slurm_kills_fails_as_interrupted_with_its_diff(world, create, options):
    task = create(BUSY_AGENT)
    world.start("bifrost-watch")
    until((world.workspace / "app/ready").exists, "the agent")

    subprocess.run(["scancel", *options, *jobs()], check=True)

    assert task.wait().result["failure_reason"] == "interrupted"
    assert "+half" in task.text("diff.patch")
    assert no_sleepers(world)
