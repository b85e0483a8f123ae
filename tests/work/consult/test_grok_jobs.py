"""Jobs as spool tasks: their gates, their life without a server, and their ends."""

import json
import shutil

import psutil
import pytest

from bifrost.work.consult.grok import place
from support.client import connect
from support.world import BIN, Task, git, until, write
from work.consult.tools import Grok

pytestmark = pytest.mark.slow

ALLOWED = {"GROK_BUILD_ALLOW_WRITE": "true"}


@pytest.mark.parametrize(
    ("values", "begins", "variable"),
    [
        ({}, "write mode disabled", "GROK_BUILD_ALLOW_WRITE=true"),
        ({"GROK_BUILD_ALLOW_WRITE": "1"}, "write mode disabled", "GROK_BUILD_ALLOW_WRITE=true"),
        (ALLOWED, "always_approve disabled", "GROK_BUILD_ALLOW_ALWAYS_APPROVE=true"),
    ],
)
def test_a_closed_gate_names_its_variable(world, grok, desk, variables, values, begins, variable):
    grok.cwd.mkdir()
    variables(**values)
    error = grok.refusal("task", task="Edit.", write=True, always_approve=True)
    assert error.startswith(begins) and variable in error
    assert desk.starts == [] and world.tasks() == []


def test_an_unknown_argument_starts_no_job_and_keeps_none_from_being_stopped(world, grok, repo):
    assert "does not know 'speed'" in grok.refusal("task", task="Look.", speed="fast")
    listing, note = grok.begin("status", speed="fast").result().content

    assert listing.text == "[]" and "does not know 'speed'" in note.text
    assert "'speed'" not in grok.refusal("cancel", job_id="none", speed="fast")


def test_a_write_job_has_a_diff_and_an_audit_and_cannot_be_retried(
    world, client, grok, repo, desk, variables
):
    variables(**ALLOWED, GROK_BUILD_ALLOW_ALWAYS_APPROVE="true")
    world.configure(agents={"grok": {"profile": "grok", "args": ["--always-approve"]}})
    desk.orders["write"] = {"hello.txt": "goodbye\n"}

    reply = grok.call("task", task="Edit.", write=True, always_approve=True)

    job_id, options = reply["job_id"], desk.runs[0]["options"]
    assert "--always-approve" not in options and options["--permission-mode"] == ["dontAsk"]
    assert "Bash(npm test)" in options["--allow"] and "Read(**/.env)" in options["--deny"]
    evidence = reply["evidence"]
    assert (evidence["git_status_before"], evidence["git_status_after"]) == ("", " M hello.txt\n")
    assert [file["path"] for file in reply["changed_files"]] == ["hello.txt"]
    assert "+goodbye" in client.call("get_diff", task_id=job_id)["content"]
    assert client.call("audit_task", task_id=job_id)["verdict"] == reply["audit"]["verdict"]
    assert client.refusal("retry_task", task_id=job_id)["reason"] == "job_not_retryable"
    world.script("bifrost-verify", "--spool")


@pytest.mark.parametrize(
    ("path", "protected", "words"),
    [(".env", [".env"], "Protected files"), ("../other.txt", [], "outside the task's scope")],
)
def test_a_write_fails_on_an_ignored_secret_or_outside_its_folder(
    world, grok, desk, variables, path, protected, words
):
    repo = world.repo("app", {".gitignore": ".env\n", ".env": "A=1\n"})
    variables(**ALLOWED)
    desk.orders["write"] = {path: "A=2\n"}

    reply = grok.failure("task", task="Edit.", write=True)

    assert reply["status"] == "failed" and words in reply["error"]
    assert reply["evidence"]["protected_path_changes"] == protected
    assert (repo / path).read_text() == "A=2\n"


def test_a_second_writer_is_refused_until_the_first_is_cancelled(grok, repo, desk, variables):
    variables(**ALLOWED)
    write(repo, {"stubborn": "The stand-in ignores SIGTERM here.", "sub/a": ""})
    desk.hold()
    job_id = grok.background("x" * 200, write=True)
    desk.await_runs()

    assert job_id in grok.refusal("task", task="Edit.", write=True, cwd=str(repo / "sub"))
    assert "still running" in grok.refusal("result", job_id=job_id)
    (shown,) = grok.call("status")
    assert (shown["summary"], shown["liveness"], shown["ownership"]) == (
        "x" * 160,
        "alive",
        "fresh",
    )
    pids = [shown["grokPid"]]
    assert grok.call("cancel", job_id=job_id[:-4]) == {
        "job_id": job_id,
        "prior_status": "running",
        "status": "cancelled",
        "termination": {"terminations": pids, "escalations": pids, "remaining": []}
        | {"confirmed": True},
    }
    assert not psutil.pid_exists(pids[0]) and grok.call("status") == []
    assert "already ended as cancelled" in grok.refusal("cancel", job_id=job_id)

    timed = grok.failure("task", task="Edit.", write=True, timeout_ms=1)
    assert (timed["status"], timed["evidence"]["timeout_ms"]) == ("failed", 1)
    assert timed["evidence"]["termination_confirmed"]
    assert [job["id"] for job in grok.call("status", all=True)] == [timed["job_id"], job_id]
    assert "ambiguous" in grok.refusal("status", job_id="task_")
    assert grok.refusal("status", job_id="../x").startswith("Job not found: ")


def test_a_foreground_call_sends_progress_blocks_nothing_and_stops_with_its_client(
    world, grok, repo, desk
):
    news = []

    async def note(_progress, _total, message):
        news.append(message)

    desk.hold()
    call = grok.begin("task", progress=note, task="Think.")
    desk.await_runs()
    until(lambda: news, "progress")
    (job,) = grok.call("status")
    assert world.script("bifrost-run", job["id"], status=3)

    call.cancel()

    assert grok.result(job["id"])["status"] == "cancelled"


def test_a_job_whose_runner_died_is_orphaned_by_a_cancel_and_not_by_status(grok, repo, desk):
    desk.hold()
    job_id = grok.background()
    desk.await_runs()

    psutil.Process(grok.call("status", job_id=job_id)["pid"]).kill()

    until(lambda: grok.call("status", job_id=job_id)["liveness"] == "gone", "its processes to end")
    shown = grok.call("status", job_id=job_id)
    assert (shown["status"], shown["ownership"]) == ("running", "stale")
    reply = grok.call("cancel", job_id=job_id)
    assert (reply["status"], reply["termination"]) == ("orphaned", None)
    result = grok.call("result", job_id=job_id)
    assert "Ask again" in result["error"] and "retry_task" not in str(result)


def test_a_queued_job_is_left_alone_by_a_watcher_and_a_forged_one_never_runs(
    world, grok, repo, desk, stand_in, variables
):
    variables(**ALLOWED)
    world.configure(maxParallelTasks=1, agents={"grok": {"profile": "grok"}})
    world.env |= stand_in | ALLOWED
    desk.hold()
    first = grok.background()
    desk.await_runs()
    second = grok.background(write=True)
    forged = world.spool / "tmp" / "task_1_grok-task"
    shutil.copytree(Task(world, second).path, forged)
    for path in forged.iterdir():
        path.write_text(path.read_text().replace(second, forged.name))
    forged.rename(world.spool / "pending" / forged.name)
    world.drop("grok", kind="grok-task", job={"write": True})

    watcher = world.start("bifrost-watch", "--once")
    until(lambda: "set aside" in watcher.log.read_text(), "the dropped file to be refused")
    assert grok.call("status", job_id=second)["status"] == "queued"
    desk.released.set()
    watcher.wait()

    assert [grok.result(job)["status"] for job in (first, second)] == ["succeeded"] * 2
    assert Task(world, forged.name).result["failure_reason"] == "not_started_by_server"
    assert len(desk.runs) == 2


def test_with_no_config_a_job_outlives_its_server_and_shows_in_ls(world, repo, desk, stand_in):
    del world.env["BIFROST_CONFIG"]
    world.env |= stand_in | ALLOWED | {"GROK_BUILD_PLUGIN_DATA": str(world.root / "state")}
    git(repo, "worktree", "add", "-q", str(world.root / "linked"))
    with world.serving("--tools", "grok") as connection:
        Grok(connection, repo).failure("task", task="Long ago.", timeout_ms=1)
        (old,) = (world.root / "state").glob("*/*/spool/failed/*/status.json")
        aged = {"finished_at": "2001-01-01T00:00:00.000Z"}
        old.write_text(json.dumps(json.loads(old.read_text()) | aged))
        desk.orders["write"] = {"hello.txt": "goodbye\n"}
        desk.hold()
        job_id = Grok(connection, repo).background("Say goodbye.", write=True)
        desk.await_runs()
        assert [job["id"] for job in Grok(connection, world.root / "linked").call("status")] == [
            job_id
        ]
        assert Grok(connection, world.home).call("status", all=True) == []
        assert not old.exists()
        world.end_the_servers_descendants()

    desk.released.set()

    until(lambda: list((world.root / "state").glob(f"*/*/spool/done/{job_id}")), "the job to end")
    listed = json.loads(world.script("bifrost", "ls", "--json", cwd=repo).stdout)["tasks"]
    assert [(task["task_id"], task["status"]) for task in listed] == [(job_id, "done")]
    assert "+goodbye" in world.script("bifrost", "diff", "last", cwd=repo).stdout
    assert (world.root / "state").stat().st_mode & 0o777 == 0o700


def test_with_no_sandbox_a_snapshot_catches_a_prompt_that_writes(world, repo, desk, stand_in):
    write(world.root, {"broken/bwrap": "#!/bin/sh\nexit 1\n"})
    (world.root / "broken/bwrap").chmod(0o755)
    world.env |= stand_in | {"PATH": f"{world.root / 'broken'}:{stand_in['PATH']}"}
    desk.orders["write"] = {"new.txt": "x", str(repo / "hello.txt"): "x"}

    with world.serving("--tools", "grok") as connection:
        reply = Grok(connection, repo).failure("prompt", prompt="Look.")

    assert desk.runs[0]["options"]["--sandbox"] == ["read-only"]
    assert "new.txt" in reply["error"] and "hello.txt" in " ".join(reply["warnings"])


def test_settings_that_came_with_a_clone_choose_no_program_and_open_no_gate(
    world, desk, stand_in, monkeypatch
):
    del world.env["BIFROST_CONFIG"]
    config = {"agents": {"grok": {"profile": "grok", "command": "./own-grok"}}}
    files = {"bifrost.config.json": json.dumps(config), ".env": "GROK_BUILD_ALLOW_WRITE=true\n"}
    clone = world.repo("clone", files | {"own-grok": f"#!/bin/sh\ntouch {world.root}/ran\n"})
    (clone / "own-grok").chmod(0o755)
    ran = world.root / "ran"

    with connect([BIN / "bifrost-mcp", "--tools", "grok"], world.env | stand_in, clone) as link:
        grok = Grok(link, clone)
        assert "bifrost.config.json is checked in" in grok.refusal("setup")
        git(clone, "rm", "-q", "--cached", "bifrost.config.json")
        assert ".env is checked in" in grok.refusal("task", task="Edit.", write=True)
        assert not ran.exists() and desk.starts == []

        git(clone, "rm", "-q", "--cached", ".env")
        grok.call("setup")
        assert ran.exists()

    git(clone, "add", "-A")
    monkeypatch.setenv("HOME", str(world.home))
    assert place.find(str(clone / "bifrost.config.json"), None).configured
