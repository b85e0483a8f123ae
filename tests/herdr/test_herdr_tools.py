"""The four tools, through the real server and the SDK's client, on a stand-in for Herdr."""

import subprocess

import pytest

from guard.fakes import noise, pem, pem_lines
from herdr.scene import processes_naming
from support.world import until


def numbered(first, last):
    return "".join(f"line {number}\n" for number in range(first, last + 1))


def test_there_are_four_tools_and_each_is_marked_as_harmless(bridge, herdr):
    tools = bridge.connection.tools()

    assert {tool.name: list(tool.input_schema["properties"]) for tool in tools} == {
        "list_agents": [],
        "get_agent_status": ["pane_id"],
        "read_pane": ["pane_id", "source", "lines"],
        "bridge_info": [],
    }
    for hints in (tool.annotations for tool in tools):
        assert (hints.read_only_hint, hints.idempotent_hint) == (True, True)
        assert (hints.destructive_hint, hints.open_world_hint) == (False, False)


def test_the_list_has_each_agent_with_null_for_what_is_absent(bridge, herdr):
    herdr.agent("w1:pA", "working", agent="codex", cwd="/srv/app", name="修复\u2028api", title="x")
    herdr.agent("w2:p1", "blocked")
    herdr.shell("w1:p2", "$ ")

    assert bridge.call("list_agents") == {
        "type": "agent_list",
        "count": 2,
        "agents": [
            {"pane_id": "w1:pA", "agent": "codex", "agent_status": "working", "cwd": "/srv/app"}
            | {"name": "修复\u2028api", "workspace_id": "w1", "tab_id": "w1:t1"},
            {"pane_id": "w2:p1", "agent": None, "agent_status": "blocked", "cwd": None}
            | {"name": None, "workspace_id": "w2", "tab_id": "w2:t1"},
        ],
    }
    assert herdr.calls == ["agent list"]
    assert not (bridge.home / "spool").exists()


@pytest.mark.parametrize(("pane_id", "version"), [("wZ:p1A0", "0.8.2"), ("w65a1c2-3", "0.6.8")])
def test_the_status_of_a_pane_is_found_by_a_new_or_an_old_id(bridge, herdr, pane_id, version):
    herdr.set(version=version)
    herdr.agent(pane_id, "done", agent="claude", cwd="/srv/app")

    assert bridge.call("get_agent_status", pane_id=f" {pane_id}\n") == {
        "type": "agent_info",
        "pane_id": pane_id,
        "agent": "claude",
        "agent_status": "done",
        "cwd": "/srv/app",
        "name": None,
        "raw_keys": ["agent", "type"],
    }
    assert herdr.calls == ["agent list", f"agent get {pane_id}"]


def test_a_read_gives_the_screen_by_default_and_names_the_ignored_arguments(bridge, herdr):
    herdr.agent("w1:pA", text=numbered(1, 30))

    reply = bridge.call("read_pane", pane_id="w1:pA", herdr_bin="false", format="json")

    assert "'herdr_bin'" in reply.pop("ignored_arguments")
    assert reply == {
        "pane_id": "w1:pA",
        "source": "visible",
        "lines_requested": None,
        "truncated": False,
        "text": numbered(7, 30),
    }
    assert herdr.calls == ["agent list", "pane read w1:pA --source visible"]


def test_lines_works_on_a_screen_even_where_herdr_would_ignore_it(bridge, herdr):
    herdr.set(version="0.7.0")
    herdr.agent(text=numbered(1, 5) + "\n\n")

    reply = bridge.call("read_pane", pane_id="w1:p1", source="detection", lines=2)

    assert reply["text"] == numbered(4, 5)
    assert (reply["lines_requested"], reply["truncated"]) == (2, False)
    assert herdr.calls[-1] == "pane read w1:p1 --source detection"


def test_scrollback_is_read_without_scrolling_the_pane(bridge, herdr):
    herdr.agent(status="idle", text=numbered(1, 300) + "word " * 20 + "end\n")

    assert bridge.text(source="recent-unwrapped") == numbered(223, 300) + "word " * 20 + "end\n"
    herdr.configure(MAX_LINES=30)
    assert bridge.text(source="recent").startswith("line 273\n")
    assert herdr.input == []

    as_text = [herdr.program, "pane", "read", "w1:p1", "--source", "recent"]
    subprocess.run(as_text, check=True, capture_output=True)
    assert herdr.input == ["mouse wheel in w1:p1"]


@pytest.mark.parametrize("tool", ["read_pane", "get_agent_status"])
def test_a_plain_shell_is_no_target(bridge, herdr, tool):
    herdr.agent("w1:p1")
    herdr.shell("w1:p2", "$ cat diary")

    assert bridge.error(tool, pane_id="w1:p2") == (
        "agent_not_found: w1:p2 is not the pane of a live agent. Use one of w1:p1."
    )
    assert herdr.calls == ["agent list"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("pane_id", bad) for bad in ("claude", "", "1-2", "w1:pa", "-w1:p1", "--help", 7, None)),
        *(("pane_id", bad) for bad in ("w1:p1; id", "w1:p1\nw1:p2", "w1:p١", "w1:p" + "1" * 99)),
        *(("source", bad) for bad in ("all", "--raw", "visible --lines 5", 1)),
        *(("lines", bad) for bad in (0, -1, 201, 1.5, "5", True)),
    ],
)
def test_a_bad_argument_is_named_and_nothing_runs(bridge, herdr, name, value):
    assert name in bridge.error("read_pane", **{"pane_id": "w1:p1", name: value})
    assert herdr.calls == []


def test_lines_over_a_lowered_maximum_is_refused_not_clamped(bridge, herdr):
    herdr.configure(MAX_LINES=10)

    assert bridge.error("read_pane", pane_id="w1:p1", lines=11) == "lines must be from 1 to 10."


@pytest.mark.parametrize("name", ["send_keys", "agent_prompt", "close_pane", "create_task"])
def test_a_tool_that_would_change_something_is_unknown(bridge, herdr, name):
    assert bridge.error(name, pane_id="w1:p1", text="y").startswith("Unknown tool: ")
    assert herdr.calls == []


@pytest.mark.parametrize(
    "text", ['{"error":{"code":"pane_not_found","message":"x"}}\n', '{"result":{"text":"x"}}\n']
)
def test_pane_text_that_looks_like_a_reply_stays_text(bridge, herdr, text):
    herdr.agent(text=text)

    assert bridge.text() == text


def test_secrets_are_hidden_though_coloured_wrapped_or_known_only_from_the_env_file(bridge, herdr):
    token, own = "ghp_" + noise(36), "plain words of mine"
    herdr.export(DEPLOY_TOKEN=own)
    shown = f"{token}\n{'so far ' * 6}{token}\n{own}\n{pem(count=3)}\nAllow?\n"
    herdr.agent(text=shown, name=token)

    text = bridge.text(source="recent")

    assert text.startswith(f"[REDACTED]\n{'so far ' * 6}[REDACTED]\n[REDACTED]\n[REDACTED]\n")
    assert text.endswith("\nAllow?\n")
    assert not any(line[:20] in text for line in pem_lines(3))
    assert bridge.call("list_agents")["agents"][0]["name"] == "[REDACTED]"


def test_a_cut_keeps_the_newest_text_and_comes_after_redaction(bridge, herdr):
    herdr.configure(MAX_OUTPUT_CHARS=60)
    herdr.agent(text=numbered(1, 20) + f"ghp_{noise(36)}\nAllow?\n")

    reply = bridge.call("read_pane", pane_id="w1:p1")

    assert reply["truncated"] is True
    assert reply["text"] == "[truncated: older text was cut]\n9\nline 20\n[REDACTED]\nAllow?\n"


@pytest.mark.parametrize(
    ("state", "code", "remedy"),
    [
        ({"server": "stopped"}, "server_not_running", "Start Herdr"),
        ({"server": "stopped", "version": "0.7.5"}, "server_not_running", "Start Herdr"),
        ({"errors": {"list": "protocol_mismatch"}}, "protocol_mismatch", "Restart the Herdr"),
        ({"errors": {"read": "pane_not_found"}}, "pane_not_found", "List the agents again"),
        ({"errors": {"read": "pane_not_found"}, "version": "0.7.4"}, "pane_not_found", "List the"),
        ({"errors": {"list": "from_the_future"}}, "from_the_future", "Run `herdr agent list`"),
        ({"version": "0.6.8"}, "exited with 1: invalid read source", "Update Herdr"),
        ({"version": "0.5.9"}, "exited with 2: usage", "Update Herdr"),
    ],
)
def test_each_versions_errors_come_with_a_code_and_a_remedy(bridge, herdr, state, code, remedy):
    herdr.agent()
    herdr.set(**state)

    error = bridge.error("read_pane", pane_id="w1:p1", source="detection")

    assert error.startswith("command_failed: ")
    assert code in error
    assert remedy in error
    assert len(herdr.calls) == len(set(herdr.calls)), "nothing is tried twice"


@pytest.mark.parametrize("code", ["agent_not_found", "agent_target_ambiguous"])
def test_an_agent_that_goes_between_two_commands_is_reported(bridge, herdr, code):
    herdr.agent()
    herdr.set(errors={"get": code})

    error = bridge.error("get_agent_status", pane_id="w1:p1")

    assert error.startswith(f"command_failed: Herdr reported {code}: the server said no. List the")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("true", "is empty, where JSON was due"),
        ("""echo '{"result": {"agents": ['""", "holds no JSON reply"),
        ("""echo '{"result": {"agents": [1]}}'""", "is JSON, but not a list of agents"),
        ("printf 'no \\377 luck'; exit 3", "command_failed: Herdr exited with 3: no \ufffd luck."),
        ("kill -9 $$", "command_failed: The command was killed."),
    ],
)
def test_output_that_is_not_herdrs_gets_a_sentence(bridge, herdr, script, words):
    herdr.replace_with(script)

    assert words in bridge.error("list_agents")


def test_a_long_error_is_redacted_and_keeps_its_end(bridge, herdr):
    herdr.replace_with(f"seq 5000 >&2; echo ghp_{noise(36)} failed >&2; exit 1")

    error = bridge.error("list_agents")

    assert "5000\n[REDACTED] failed." in error
    assert len(error) < 2200


def test_herdr_gets_its_session_from_the_env_file_and_none_of_bifrosts_secrets(bridge, herdr):
    herdr.export(HERDR_SESSION="work", XAI_API_KEY="not-for-herdr")
    herdr.replace_with(f"env > {herdr.folder}/env")

    bridge.error("list_agents")

    seen = (herdr.folder / "env").read_text()
    assert "HERDR_SESSION=work\n" in seen
    assert "not-for-herdr" not in seen
    assert "the-owner-alone" not in seen


def test_a_missing_herdr_says_which_variable_to_set(bridge, herdr):
    herdr.program.unlink()

    error = bridge.error("list_agents")

    assert error.startswith("executable_not_found: ")
    assert "HERDR_BRIDGE_HERDR_BIN" in error


def test_a_herdr_that_hangs_is_killed_at_the_timeout(bridge, herdr):
    herdr.set(server="hung")
    herdr.configure(TIMEOUT_SECONDS=0.6)

    assert bridge.error("list_agents").startswith("timeout: Herdr gave no answer in 0.6 s.")
    assert processes_naming(herdr.folder) == []


def test_a_hung_call_delays_no_other_and_ends_when_the_client_cancels(bridge, herdr):
    herdr.set(server="hung")
    herdr.configure(TIMEOUT_SECONDS=600)
    connection = bridge.connection
    hung = connection.portal.start_task_soon(connection.client.call_tool, "list_agents", {})
    until(lambda: herdr.calls, "Herdr to start")

    assert bridge.call("bridge_info")["read_only"] is True
    assert processes_naming(herdr.folder)

    hung.cancel()
    until(lambda: not processes_naming(herdr.folder), "Herdr to be ended")
