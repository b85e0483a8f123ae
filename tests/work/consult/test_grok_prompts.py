"""The tools' declarations, setup, prompts, and how an outcome is read."""

import json
import os
import uuid
from unittest import mock

import pytest

from bifrost.base.errors import BifrostError
from bifrost.work.consult.grok import place, readiness, submit
from support.world import contents
from work.consult.desk import MODELS, SIGNED_OUT
from work.consult.tools import PLANTED, leaked, planted

pytestmark = pytest.mark.slow


def test_the_seven_tools_have_the_delegates_hints(client):
    hints = {
        tool.name.removeprefix("grok_build_"): "".join(
            {True: "y", False: "n"}[getattr(tool.annotations, f"{hint}_hint")]
            for hint in ("read_only", "destructive", "idempotent", "open_world")
        )
        for tool in client.tools()
        if tool.name.startswith("grok_build_")
    }
    assert hints == {
        **dict.fromkeys(["setup", "prompt", "review"], "nnny"),
        "task": "nyny",
        "status": "ynyn",
        "result": "ynyn",
        "cancel": "nynn",
    }


def test_a_prompt_sees_no_files_and_gets_the_read_only_tools(world, grok, desk, variables):
    planted(world)
    variables(GROK_BUILD_DEFAULT_EFFORT="high", GROK_BUILD_DEFAULT_MAX_TURNS="7")
    desk.orders["say"] = "word " * 10_000

    reply = grok.begin("prompt", prompt=f"Is {PLANTED['token']} in @.env?").result()

    said, (run,) = json.loads(reply.content[0].text), desk.runs
    assert reply.structured_content == {"result": said}
    assert said | {"warnings": []} == {
        "source": "local_grok_cli",
        "text": "word " * 10_000,
        "model": "big",
        "effective_model": "big",
        "model_source": "cli_default",
        "requested_model": None,
        "configured_model": None,
        "stop_reason": "end_turn",
        "session_id": run["options"]["--session-id"][0],
        "repository_shared": False,
        "note": said["note"],
        "warnings": [],
    }
    assert "external_disclosure_acknowledged" in said["note"]
    assert run["files"] == {} and not leaked(desk.heard) and "@.env" not in run["prompt"]
    assert run["options"]["--tools"] == ["read_file,grep,list_dir"]
    assert run["options"]["--disallowed-tools"] == ["search_tool,use_tool"]
    assert (run["options"]["--reasoning-effort"], run["options"]["--max-turns"]) == (
        ["high"],
        ["7"],
    )
    assert {"--no-subagents", "--disable-web-search"} <= set(run["options"])
    assert (run["env"]["GROK_BUILD_COMPANION_ACTIVE"], run["env"]["GROK_MEMORY"]) == ("1", "0")
    assert grok.call("status", all=True) == []


def test_the_sandbox_shows_a_prompt_only_its_copy_and_lets_it_write_nothing(
    world, grok, desk, sandbox
):
    repo = planted(world)
    before, hidden = contents(repo), [repo / "staged.py", world.root / "outside.txt", world.config]
    targets = ["files/staged.py", "new.txt", str(repo / "staged.py")]
    desk.orders |= {"read": [*map(str, hidden)], "write": dict.fromkeys(targets[:2], "x")}

    reply = grok.call("prompt", prompt="Look.", external_disclosure_acknowledged=True)

    assert json.loads(reply["text"]) == {
        **dict.fromkeys(targets[:2], "Read-only file system"),
        **dict.fromkeys(map(str, hidden)),
    }
    assert reply["repository_shared"] and "in_the_index" in desk.runs[0]["files"][targets[0]]
    assert not leaked(desk.heard) and contents(repo) == before


def test_a_named_conversation_is_resumed_in_the_same_folder(grok, repo, desk, variables):
    variables(GROK_BUILD_DEFAULT_MODEL="small")
    first = grok.call("prompt", prompt="One.", session_id="my talk")
    second = grok.call("prompt", prompt="Two.", session_id="my talk", resume=True, model="big")

    one, two = desk.runs
    assert one["options"]["--session-id"] == two["options"]["--resume"] == [first["session_id"]]
    assert uuid.UUID(first["session_id"]) and one["cwd"] == two["cwd"]
    assert (one["options"]["--model"], first["model_source"]) == (["small"], "environment")
    assert (two["options"]["--model"], second["model_source"]) == (["big"], "requested")


@pytest.mark.parametrize(
    ("orders", "status", "words"),
    [
        ({"stop": "EndTurn", "exit": 3}, "succeeded", None),
        ({"stop": "max_tokens", "exit": 1}, "incomplete", "max_tokens"),
        ({"events": [{"type": "text", "data": "So"}]}, "incomplete", "no stop reason"),
        ({"events": []}, "incomplete", "no stop reason"),
        ({"events": ["plain words"]}, "failed", "not JSON"),
        (SIGNED_OUT, "failed", "grok login --device-auth"),
        ({"filler": "seventeen bytes.\n"}, "failed", "16 MiB"),
    ],
)
def test_the_stop_reason_decides_the_outcome(grok, repo, desk, orders, status, words):
    desk.orders |= orders

    reply = (grok.failure if words else grok.call)("task", task="Think.")

    assert reply["status"] == status
    assert words in reply["error"] if words else reply["error"] is None
    assert reply["evidence"]["exit_status"] == orders.get("exit", 0)
    assert grok.call("result", job_id=reply["job_id"]) == reply


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"prompt": ""}, "prompt"),
        ({"prompt": " \n"}, "blank"),
        ({"timeout_ms": 0}, "timeout_ms"),
        ({"timeout_ms": 3_600_001}, "timeout_ms"),
        ({"resume": True}, "session_id is required"),
        ({"cwd": "/"}, "outside the workspace"),
        ({"cwd": "missing"}, "does not exist"),
        ({"cwd": "a\0b"}, "NUL"),
        ({"cwd": ".", "external_disclosure_acknowledged": True}, "Git repository"),
    ],
)
def test_a_refused_prompt_starts_nothing(world, grok, desk, arguments, words):
    grok.cwd.mkdir()
    assert words in grok.refusal("prompt", **{"prompt": "Hello?", **arguments})
    assert desk.starts == [] and world.tasks() == []


def test_a_model_that_grok_does_not_list_is_refused(grok, repo, desk):
    assert "['small', 'big']" in grok.refusal("prompt", prompt="Hello?", model="bi")
    assert desk.runs == []


def test_setup_reports_readiness_and_smoke_tests_only_on_request(world, grok, repo, desk):
    desk.orders["models"] = f"You are not authenticated.\n\n{MODELS}"
    out = grok.call("setup", run_smoke_test=True, check_model="huge")
    assert (out["ready"], out["auth_status"], out["model_ok"]) == (False, "unauthenticated", False)
    assert "grok login" in out["next_steps"][0] and "huge" in out["next_steps"][1]
    assert out["smoke_status"] == "not_run" and desk.runs == []

    del desk.orders["models"]
    report = grok.call("setup", smoke_models=["small", "huge"])

    tried = report.pop("model_results")
    assert [(r["model"], r["status"]) for r in tried] == [
        ("small", "succeeded"),
        ("huge", "failed"),
    ]
    assert "huge" in report.pop("next_steps")[0]
    assert report == {
        **dict.fromkeys(["ready", "grok_available", "local_cli_available", "auth_ok"], True),
        **dict.fromkeys(["model_available", "model_ok", "local_ready", "state_writable"], True),
        **dict.fromkeys(["model_alias_applied", "fallback_ready", "api_fallback_available"], False),
        "grok_version": "grok 1.0.41",
        "auth_status": "authenticated",
        "smoke_status": "failed",
        "inspect_status": "succeeded",
        "requested_model": None,
        "effective_model": "big",
        "default_model": "big",
        "available_models": ["small", "big"],
        "source": "local_grok_cli",
        "state_directory": str(world.spool),
    }


def test_setup_still_reports_when_the_state_folder_cannot_be_made(
    world, repo, desk, stand_in, monkeypatch
):
    monkeypatch.chdir(repo)
    state = {"GROK_BUILD_PLUGIN_DATA": str(repo / "hello.txt" / "state"), "HOME": str(world.home)}
    with mock.patch.dict(os.environ, stand_in | state, clear=True):
        report = readiness.Readiness(None, {}).report([])

    assert (report["auth_ok"], report["state_writable"], report["ready"]) == (True, False, False)
    assert "GROK_BUILD_PLUGIN_DATA" in report["next_steps"][0]


@pytest.mark.parametrize("marker", ["GROK_BUILD_COMPANION_ACTIVE", "BIFROST_TASK_ID"])
def test_a_server_inside_a_job_starts_no_other(world, repo, desk, stand_in, marker):
    where = place.find(str(world.config), "app")
    with (
        mock.patch.dict(os.environ, stand_in | {marker: "1"}),
        pytest.raises(BifrostError, match="may start no other"),
    ):
        submit.prompt(where, {"prompt": "Again?"})
    assert desk.starts == []
