"""Evidence that was altered after a task ended is named."""

import hashlib
import json
import subprocess

import pytest

from support.world import CHECKOUT, contents


def forge_with_its_hash(task):
    (task.path / "test.log").write_text("All is well.\n")
    result = task.result
    result["seal"]["sha256"]["test.log"] = hashlib.sha256(b"All is well.\n").hexdigest()
    (task.path / "result.json").write_text(json.dumps(result))


ALTERATIONS = {
    "diff.patch was altered": lambda task: (task.path / "diff.patch").write_text("other"),
    "verify.log was removed": lambda task: (task.path / "verify.log").unlink(),
    "extra.md was added": lambda task: (task.path / "extra.md").touch(),
    "result.json was altered": forge_with_its_hash,
    "lies in failed/": lambda task: task.path.rename(task.world.spool / "failed" / task.id),
    "status.json is not valid": lambda task: (task.path / "status.json").write_text("{}"),
}


@pytest.mark.slow
def test_each_kind_of_alteration_is_named_and_fails_the_audit(world, client):
    world.repo()
    agent = world.agent("echo $$ >> hello.txt")
    titles = [world.drop(agent, verify=["true"]) for _ in range(len(ALTERATIONS) + 1)]
    world.drain()
    sound, *altered = map(world.titled, titles)
    for task, alter in zip(altered, ALTERATIONS.values(), strict=True):
        alter(task)

    done = subprocess.run(
        ["make", "-s", "-o", ".venv/.ready", "verify"],
        cwd=CHECKOUT,
        env=world.env,
        capture_output=True,
        text=True,
    )

    assert done.returncode != 0
    assert sound.id not in done.stdout
    for task, words in zip(altered, ALTERATIONS, strict=True):
        assert [line for line in done.stdout.splitlines() if task.id in line and words in line]
        assert client.call("audit_task", task_id=task.id)["verdict"] == "fail"
        summary = client.call("get_task_summary", task_id=task.id)
        assert summary["acceptance_status"] != "ready_for_review"
    world.script("bifrost-audit", sound.id)
    assert "seal is broken" in world.script("bifrost-audit", status=1).stdout


def test_verifying_again_gives_a_fresh_report_and_leaves_the_evidence_alone(world):
    task = world.run("touch new", verify=["test -e new"])
    stored = contents(task.path)
    assert json.loads(world.script("bifrost-verify", task.id).stdout)["status"] == "passed"
    (world.workspace / "app/new").unlink()

    report = json.loads(world.script("bifrost-verify", task.id, status=1).stdout)

    assert (report["status"], report["commands"][0]["exit_code"]) == ("failed", 1)
    assert contents(task.path) == stored


def test_reports_that_an_agent_plants_in_its_task_are_not_believed(world):
    verify = json.dumps({"format": 1, "status": "passed", "requested_commands": [], "commands": []})
    script = f"""cd {world.spool}/running/$BIFROST_TASK_ID
        echo '{verify}' | tee verify.json audit.json result.json; exit 1"""

    result = world.run(script, verify=["false"]).result

    assert (result["status"], result["verify_status"], result["verdict"]) == (
        "failed",
        "failed",
        "fail",
    )
