"""Safe-Bifrost's tools, arguments and reply keys, as its clients know them."""

import json
import re

import pytest

FILE = "task_id filename content path redacted redaction_categories"
CREATION = """task_id plan_id agent workspace_root repo_path resolved_repo_path test_command
    verify_commands timeout_seconds status phase created_at updated_at last_heartbeat_at
    current_command error"""
SUMMARY = """task_id status terminal acceptance_status phase agent workspace_root repo_path
    resolved_repo_path changed_files out_of_scope_changes workspace_dirty_before
    workspace_dirty_after verify_status verify_commands last_heartbeat_at current_command elapsed_ms
    summary test_summary diff_available diff_truncated warnings errors artifacts result_available
    result_json_available verify_available test_log_available"""
READERS = {
    "get_task_status": CREATION
    + """ started_at finished_at changed_files out_of_scope_changes verify_status diff_available
    diff_truncated workspace_dirty_before workspace_dirty_after workspace_dirty""",
    "get_task_summary": SUMMARY,
    "get_result": FILE,
    "get_result_json": FILE,
    "get_test_log": FILE,
    "get_task_progress": FILE,
    "get_diff": FILE
    + """ truncated total_bytes returned_bytes patch_head diff_patch_path changed_files
    diff_available diff_truncated diff_size_bytes additions deletions file_stats
    workspace_dirty_before workspace_dirty_after message""",
    "get_task_stdout_tail": "task_id lines stdout_tail stderr_tail source",
    "audit_task": "task_id verdict summary checks risks recommended_next_actions",
    "wait_for_task": """task_id status phase terminal timed_out continuation_required waited_ms
    next_action summary""",
    "cancel_task": "task_id previous_status new_status message",
    "kill_task": "task_id previous_status new_status message",
}
OTHERS = """health_check list_agents list_workspace read_workspace_file save_plan get_plan
    create_task list_tasks retry_task"""
RESULT = """task_id status agent workspace_root repo_path resolved_repo_path summary changed_files
    out_of_scope_changes verify verify_status verify_commands commands_run commands_observed
    artifacts warnings errors known_issues next_steps"""
ARTIFACTS = """status.json result.json verify.json verify.log test.log result.md diff.patch git.diff
    changed-files.json progress.md runtime.json stdout.log stderr.log test.stdout.log
    test.stderr.log independent-review.md git-before.json git-after.json workspace-before.json
    workspace-after.json"""
CHECKS = """task_status result_md_exists result_json_exists verify_status scope_changes
    repo_path_consistency test_exit_code verify_json_exists test_log_exists git_diff_exists
    package_json_scripts test_command_in_log npm_scripts_crosscheck release_claims_unverified"""


def missing(keys, found):
    return set(keys.split()) - set(found)


def test_the_tools_are_listed_with_annotations_and_nothing_from_the_config(world, client):
    world.agent("true", name="unusual-agent")
    tools = client.tools()

    assert {tool.name for tool in tools} == {*READERS, *OTHERS.split(), "search_workspace"}
    assert len(tools) == 22
    assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == {
        *("save_plan", "create_task", "retry_task", "cancel_task", "kill_task")
    }
    world.configure(enableDecisionTools=True)
    listed = json.dumps([t.model_dump(by_alias=True, exclude_none=True) for t in client.tools()])
    assert "accept_task" in listed
    assert "unusual-agent" not in listed
    assert len(listed) < 12_000
    assert re.search(
        "save_plan.*create_task.*wait_for.*summary.*audit", client.client.instructions, re.S
    )


def test_a_finished_task_gives_every_reply_key_and_artifact(world, client, create):
    task = create("echo again >> hello.txt; echo Edited hello.txt.", test_command="true")
    world.drain()

    replies = {tool: client.call(tool, task_id=task.id) for tool in READERS}

    assert {t: missing(keys, replies[t]) for t, keys in READERS.items()} == {
        tool: set() for tool in READERS
    }
    assert not missing(RESULT, json.loads(replies["get_result_json"]["content"]))
    assert not missing(ARTIFACTS, (path.name for path in task.path.iterdir()))
    assert not missing(CHECKS, (check["name"] for check in replies["audit_task"]["checks"]))
    summary = replies["wait_for_task"]["summary"]
    assert summary == replies["get_task_summary"]
    assert (summary["status"], summary["phase"]) == ("done", "completed")
    assert (summary["acceptance_status"], summary["verdict"]) == ("ready_for_review", "pass")
    assert summary["test_summary"] == "Exit code: 0"
    assert (
        replies["get_diff"]["content"] == replies["get_diff"]["patch_head"] == task.text("git.diff")
    )
    assert replies["get_diff"]["file_stats"] == [
        {"path": "hello.txt", "status": "modified", "additions": 1, "deletions": 0}
    ]
    assert replies["get_task_stdout_tail"]["stdout_tail"] == "Edited hello.txt."
    assert replies["cancel_task"]["new_status"] == "done"
    world.script("bifrost-verify", "--spool")


def test_a_plan_comes_back_under_an_id_made_from_its_title(client):
    saved = client.call("save_plan", title="Fix 登录 / now!", content="Steps.")

    assert re.fullmatch(r"plan_\d{13}_Fix_登录___now_", saved["plan_id"])
    plan = client.call("get_plan", plan_id=saved["plan_id"])
    assert (plan["title"], plan["content"]) == ("Fix 登录 / now!", "# Fix 登录 / now!\n\nSteps.")


def test_with_no_watcher_create_and_wait_say_how_to_start_one(world, client):
    world.repo()
    plan_id = client.call("save_plan", title="Plan", content="Steps.")["plan_id"]

    created = client.call("create_task", plan_id=plan_id, agent="patch", repo_path="app")
    waited = client.call("wait_for_task", task_id=created["task_id"], wait_seconds=1)

    assert re.fullmatch(rf"task_\d{{13}}_{plan_id.removeprefix('plan_')}", created["task_id"])
    assert (created["status"], created["timeout_seconds"]) == ("pending", 900)
    assert (waited["terminal"], waited["timed_out"], waited["phase"]) == (False, True, "queued")
    assert "bifrost-watch --config" in created["next_action"]
    assert "bifrost-watch --config" in waited["next_action"]
    assert client.call("health_check")["status"] == "degraded"
    summary = client.call("get_task_summary", task_id=created["task_id"])
    assert not missing(SUMMARY, summary)
    assert (summary["acceptance_status"], summary["verify_status"]) == ("pending", "not_available")
    assert client.call("audit_task", task_id=created["task_id"])["verdict"] == "warn"
    assert "wait_for_task" in client.refusal("get_diff", task_id=created["task_id"])["error"]


def test_list_agents_says_which_can_start_and_which_commands_are_allowed(world, client):
    world.configure(agents={"here": {"command": "/bin/sh"}, "gone": {"command": "no-such-agent"}})

    reply = client.call("list_agents")

    assert [(a["name"], a["available"], a["command"]) for a in reply["agents"]] == [
        ("here", True, "sh"),
        ("gone", False, "no-such-agent"),
    ]
    assert "agents.gone.command" in reply["agents"][1]["reason"]
    assert reply["allowed_test_commands"] == ["true", "false"]


def test_an_idempotency_key_makes_one_task_however_often_it_is_sent(world, client):
    world.repo()
    plan_id = client.call("save_plan", title="Plan", content="Steps.")["plan_id"]
    request = {"plan_id": plan_id, "agent": "patch", "repo_path": "app", "idempotency_key": "k"}

    ids = {client.call("create_task", **request)["task_id"] for _ in range(3)}

    assert ids == {task.id for task in world.tasks()}
    assert len(ids) == 1
    assert (
        "other arguments" in client.refusal("create_task", **request, test_command="true")["error"]
    )


def test_tasks_are_listed_last_updated_first_by_status_and_in_pages(world, client, create):
    first, second, third = (create(script) for script in ("true", "exit 1", "true"))
    client.call("cancel_task", task_id=third.id)
    world.drain()

    def listed(**arguments):
        return [task["task_id"] for task in client.call("list_tasks", **arguments)["tasks"]]

    assert listed() == [second.id, first.id, third.id]
    assert [listed(status=s) for s in ("done", "failed", "canceled", "pending")] == [
        *([first.id], [second.id], [third.id], [])
    ]
    pages = list(client.pages("list_tasks", limit=2))
    assert [page["total"] for page in pages] == [2, 1]
    assert not missing(f"{CREATION} title", pages[0]["tasks"][0])


def test_a_retry_is_a_new_task_with_the_same_settings(world, client, create):
    task = create("exit 3", verify=["true"], timeout_seconds=77)
    world.drain()

    reply = client.call("retry_task", task_id=task.id)

    assert not missing("original_task_id new_task_id plan_id agent status message", reply)
    again = client.call("get_task_status", task_id=reply["new_task_id"])
    assert (again["retry_of"], again["retry_count"]) == (task.id, 1)
    assert (again["timeout_seconds"], again["verify_commands"]) == (77, ["true"])
    assert "exited with code 3" in task.result["errors"][0]


@pytest.mark.parametrize(
    ("script", "verify", "status", "verify_status", "acceptance"),
    [
        ("touch new", [], "done", "skipped", "needs_review"),
        ("touch new", ["false", "true"], "failed_verification", "failed", "failed"),
        ("exit 1", ["true"], "failed", "failed", "failed"),
        ("touch ../stray; exit 1", ["true"], "failed_scope_violation", "failed", "failed"),
    ],
)
@pytest.mark.slow
def test_each_way_of_ending_has_its_status(
    world, client, create, script, verify, status, verify_status, acceptance
):
    task = create(script, verify=verify)
    world.drain()

    summary = client.wait(task.id)["summary"]

    assert (summary["status"], summary["verify_status"]) == (status, verify_status)
    assert summary["acceptance_status"] == acceptance
    assert task.state == ("done" if status == "done" else "failed")
    assert len(summary["verify_commands"]) == (len(verify) if "exit 1" not in script else 0)


def test_every_command_is_logged_and_a_tail_is_the_end_of_the_output(world, client, create):
    task = create(
        "touch new", verify=["seq 1 5000", "no-such-runner", "sh -c 'echo oh >&2; exit 7'"]
    )
    world.drain()

    first, second, third = task.load("verify")["commands"]
    log = client.call("get_test_log", task_id=task.id)["content"]

    assert first["stdout_tail"].endswith("4999\n5000\n")
    assert "could not be started" in second["stderr_tail"]
    assert (third["exit_code"], third["stderr_tail"]) == (7, "oh\n")
    assert re.findall("^Exit code: (.*)", log, re.M) == ["0", "none (failed)", "7"]


def test_run_task_is_offered_only_when_enabled_and_needs_no_watcher(world, client, create):
    task = create("touch new")
    assert "Unknown tool" in client.refusal("run_task", task_id=task.id)["error"]

    world.configure(enableRunTaskTool=True)

    assert client.call("run_task", task_id=task.id) == {
        "task_id": task.id,
        "status": "done",
        "error": None,
    }
