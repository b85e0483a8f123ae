"""The config as people write it, as Safe-Bifrost had it, and as `bifrost init` writes it."""

import json
import re
import shlex

import pytest

from support.client import connect
from support.world import contents, write


def test_a_safe_bifrost_config_works_unchanged_and_its_old_folders_are_left_alone(world):
    world.repo()
    old = world.workspace / ".safe-bifrost"
    write(
        old, {"plans/plan_1_Old/plan.md": "# Old\n\nAn old plan.", "tasks/task_1/status.json": "{}"}
    )
    before = contents(old)
    settings = {
        "workspaceRoot": ".",
        "plansDir": ".safe-bifrost/plans",
        "tasksDir": ".safe-bifrost/tasks",
        "agents": {"sh": {"command": "sh", "args": ["-c", 'echo "$0" > told.txt', "{prompt}"]}},
        "allowedTestCommands": ["ls"],
        "maxReadFileBytes": 200000,
        "httpPort": 7331,
        "http": {"ownerTokenEnv": "MY_TOKEN"},
        "somethingElse": True,
    }
    write(world.workspace, {"safe-bifrost.config.json": json.dumps(settings).encode("utf-8-sig")})
    del world.env["BIFROST_CONFIG"]
    world.env["SAFE_BIFROST_CONFIG"] = str(world.workspace / "safe-bifrost.config.json")

    with world.serving() as client:
        request = {"plan_id": "plan_1_Old", "agent": "sh", "repo_path": "app", "test_command": "ls"}
        created = client.call("create_task", **request)
        del world.env["SAFE_BIFROST_CONFIG"]
        world.script("bifrost-watch", "--once", cwd=world.workspace)
        summary = client.wait(created["task_id"])["summary"]

    assert summary["acceptance_status"] == "ready_for_review"
    assert summary["confinement"] == "bubblewrap"
    assert created["path"].startswith(f"{world.home}/.local/state/bifrost/work-")
    assert "An old plan." in (world.workspace / "app/told.txt").read_text()
    assert contents(old) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_with_a_tilde_and_spaces_means_the_same(world, encoding):
    write(world.home, {"Mes projets é/app/a.txt": ""})
    world.workspace = world.home / "Mes projets é"
    world.drop(world.agent("touch new"), verify=['test -e "a.txt"'])
    text = json.dumps(
        world.settings | {"workspaceRoot": "~/Mes projets é"}, indent=2, ensure_ascii=False
    )
    world.config.write_bytes(text.replace("\n", "\r\n").encode(encoding))

    assert world.drain().strip().endswith(": done")


def test_pasted_spaces_decomposed_accents_and_whole_floats_mean_the_same(world, client):
    world.repo()
    world.agent("true", name="caf\u00e9")
    world.configure(allowedTestCommands=["ls\u00a0-l"], defaultTaskTimeoutSeconds=60.0)
    plan_id = client.call("save_plan", title="Plan", content="Steps.")["plan_id"]
    request = {"agent": "cafe\u0301", "repo_path": "app", "test_command": "ls -l"}

    reply = client.call("create_task", plan_id=plan_id, **request)

    assert (reply["agent"], reply["timeout_seconds"]) == ("caf\u00e9", 60)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"sandbox": "auto",}', "line 1, column 19.*trailing comma"),
        ('{"sandbox": "auto" // on\n}', "Remove the comment"),
        ('{"workspaceRoot": "C:\\Users"}', "backslash"),
        ('{"WorkspaceRoot": "."}', "did you mean 'workspaceRoot'"),
        ('{"sandbx": "required"}', "did you mean 'sandbox'"),
        ('{"agents": {"a": {"comand": "x"}}}', "agents.a.*did you mean 'command'"),
        ('{"agents": {"a": {"profile": "cursor"}}}', "'codex'"),
        ('{"sandbox": true}', "sandbox.*'required'"),
        ('{"allowedTestCommands": ["a && b"]}', "without a shell.*by itself"),
        ('{"workspaceRoot": "nowhere"}', "not a folder"),
        ('{"defaultTaskTimeoutSeconds": 4000}', "maxTaskTimeoutSeconds"),
        ('{"worktree": {"copyPaths": ["../x"]}}', "inside the repo"),
        ("```json\n{}\n```", "Markdown fence"),
        ('{"x": ' + "[" * 70 + "]" * 70 + "}", "64 levels"),
        ("", "empty"),
        (" " * 1_000_001, "limit of 1,000,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_the_file_the_place_and_the_fix(world, client, text, words):
    world.config.write_text(text)

    error = client.refusal("list_agents")["error"]

    assert "bifrost.config.json" in error
    assert re.search(words, error)


def test_a_script_with_a_broken_or_missing_config_says_so_and_exits_2(world):
    world.config.write_text("{")
    assert "not valid JSON" in world.script("bifrost-watch", status=2).stderr
    assert "--config names" in world.script("bifrost-audit", "--config", "x.json", status=2).stderr


def test_init_writes_a_config_whose_printed_entry_is_a_whole_install(world):
    del world.env["BIFROST_CONFIG"]
    world.repo("web", {"package.json": '{"scripts": {"test": "true", "start": "x"}}'})
    world.repo("group/tool", {"Makefile": "test:\n\t@true\n", "go.mod": ""})
    write(world.root, {"programs/codex": ""})
    (world.root / "programs/codex").chmod(0o755)
    world.env["PATH"] = f"{world.root}/programs:{world.env['PATH']}"
    before = contents(world.workspace)

    output = world.script("bifrost", "init", "work", "--patch").stdout

    settings = json.loads((world.home / ".config/bifrost/bifrost.config.json").read_text())
    assert settings["agents"]["codex"] == {
        "profile": "codex",
        "command": f"{world.root}/programs/codex",
    }
    assert sorted(settings["allowedTestCommands"]) == ["go test ./...", "make test", "npm test"]
    assert (settings["sandbox"], settings["maxReplyBytes"]) == ("auto", 19_000)
    assert contents(world.workspace) == before
    entry = json.JSONDecoder().raw_decode(output[output.index("{") :])[0]["mcpServers"]["bifrost"]
    assert shlex.join([entry["command"], *entry["args"]]) in output
    with connect(
        [entry["command"], *entry["args"]], {"HOME": str(world.home), **entry["env"]}
    ) as client:
        plan = client.call(
            "save_plan", title="T", content="```diff\n--- /dev/null\n+++ b/a\n@@\n+a\n```"
        )
        request = {"agent": "patch", "repo_path": "group/tool", "test_command": "make test"}
        task = client.call("create_task", plan_id=plan["plan_id"], **request)
        assert client.wait(task["task_id"])["verdict"] == "pass"


def test_init_adds_no_patch_agent_unasked_overwrites_nothing_and_stays_outside_the_workspace(world):
    kept = world.config.read_text()
    assert "--force" in world.script("bifrost", "init", "work", status=2).stderr
    assert (
        "inside the workspace" in world.script("bifrost", "init", ".", "--force", status=2).stderr
    )
    assert world.config.read_text() == kept

    world.script("bifrost", "init", "work", "--force")

    assert "patch" not in json.loads(world.config.read_text())["agents"]
    assert world.config.with_name(".env").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("bifrost.config.json", '{"workspace": "work"}', "did you mean 'workspaceRoot'"),
        ("bifrost.config.json", '{"sandbox": "auto", "sandbox": "off"}', "'sandbox' two values"),
        ("bifrost.config.json", '{"maxParallelTasks": NaN}', "NaN, which is no number"),
        (".env", 'source other\nA=1\nMY_KEY="unclosed\n', "the value of MY_KEY cannot be read"),
    ],
)
def test_a_setting_that_would_be_lost_is_named(world, name, text, cause):
    write(world.config.parent, {name: text})
    error = world.script("bifrost", "doctor", status=None).stdout
    assert cause in error and name in error


def test_an_env_file_saved_on_windows_means_the_same(world):
    saved = 'FIRST="é one"\r\n# A note.\r\nSECOND=two\r\n'.encode("utf-8-sig")
    write(world.config.parent, {".env": saved})
    agent = world.agent('echo "$FIRST|$SECOND|"', passEnv=["FIRST", "SECOND"])
    assert world.run(agent).text("stdout.log") == "é one|two|\n"
