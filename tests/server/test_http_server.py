import json
import socket
import stat

import psutil
import pytest

from server.wire import ENVELOPE, MODERN, TOKEN, Http, Stdio, call, content, request
from support.programs import require
from support.world import World

CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
PING = request("ping")
NO_TOKEN = {"Authorization": None}
HELLO = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = World(tmp_path_factory.mktemp("http").resolve())
    made.repo()
    yield made
    made.close()


@pytest.fixture(scope="module")
def http(shared):
    return Http.start(shared, SAFE_BIFROST_OWNER_TOKEN=TOKEN)


@pytest.fixture(scope="module", params=["http", "stdio"])
def transport(request, shared):
    if request.param == "http":
        yield request.getfixturevalue("http")
        return
    server = Stdio(shared)
    yield server
    server.process.communicate()
    assert server.process.returncode == 0


def test_a_call_needs_no_handshake(transport):
    assert content(transport.ask(call("list_agents")))["total"] == 1


def test_discovery_and_handshakes_may_come_in_any_order_and_again(transport):
    for version in ("2025-11-25", "2025-06-18"):
        found = transport.ask(request("server/discover", "openai-mcp-discover", _meta=ENVELOPE))
        assert found["id"] == "openai-mcp-discover"
        assert MODERN in found["result"]["supportedVersions"]
        assert "tools" in found["result"]["capabilities"]
        modern = transport.ask(request("tools/call", name="list_agents", _meta=ENVELOPE))
        assert modern["result"]["resultType"] == "complete"
        greeted = transport.ask(request("initialize", protocolVersion=version, **HELLO))
        assert greeted["result"]["protocolVersion"] == version
        tools = transport.ask(request("tools/list"))["result"]["tools"]
        assert all("readOnlyHint" in tool["annotations"] for tool in tools)


def test_only_a_host_of_mcp_apps_is_told_of_the_card(transport, shared):
    shared.configure(enableDecisionTools=True)
    apps = {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}

    def ask(message, headers=None):
        if isinstance(transport, Stdio):
            return transport.ask(message)["result"], None
        answer = transport.fetch(message, headers)
        return answer.json["result"], answer.headers["Mcp-Session-Id"]

    def listed(can, *, modern):
        meta, session = {"_meta": ENVELOPE | {CAPABILITIES: can}}, None
        if modern:
            greeting, _ = ask(request("server/discover", **meta))
        else:
            hello = HELLO | {"capabilities": can, "protocolVersion": "2025-11-25"}
            meta, (greeting, session) = {}, ask(request("initialize", **hello))
        announced = greeting["capabilities"]
        assert ("resources" in announced) == bool(can) and (can or "extensions" not in announced)
        tools, pages = (
            ask(request(f"{kind}/list", **meta), {"Mcp-Session-Id": session})[0][kind]
            for kind in ("tools", "resources")
        )
        assert len(json.dumps(tools)) < 12_000
        return {tool["name"] for tool in tools if "_meta" in tool or "show" in tool["name"]}, len(
            pages
        )

    for modern in (True, False):
        with_a_card = {"create_task", "retry_task", "get_task_summary", "show_task"}
        assert listed({"extensions": apps}, modern=modern) == (with_a_card, 1)
        assert listed({}, modern=modern) == (set(), 0)


def test_an_unknown_revision_or_method_gets_an_error_with_its_id(transport):
    future = ENVELOPE | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    refusal = transport.ask(request("server/discover", "a", _meta=future))
    assert (refusal["id"], refusal["error"]["data"]["supported"]) == ("a", [MODERN])
    unknown = transport.ask(request("no/such", "b"))
    assert (unknown["id"], unknown["error"]["code"]) == ("b", -32601)


def test_fifty_open_waits_hold_up_no_other_call(transport):
    plan = content(transport.ask(call("save_plan", title="Wait", content="Nothing.")))
    arguments = {"plan_id": plan["plan_id"], "agent": "patch", "repo_path": "app"}
    task_id = content(transport.ask(call("create_task", **arguments)))["task_id"]
    waits = [f"wait-{number}" for number in range(50)]
    for id in waits:
        transport.send(call("wait_for_task", id, task_id=task_id, wait_seconds=30))

    assert content(transport.ask(call("get_task_status", task_id=task_id)))["status"] == "pending"
    transport.ask(call("cancel_task", task_id=task_id))

    # Had the cancel stood behind any wait, that wait would have run out on a pending task.
    assert {content(transport.receive(id))["status"] for id in waits} == {"canceled"}


def test_it_listens_on_loopback_alone(http):
    sockets = psutil.Process(http.process.pid).net_connections()
    assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", http.port)]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": f"bearer {TOKEN}"}, 200),
        (NO_TOKEN | {"X-Safe-Bifrost-Token": TOKEN}, 200),
        ({"Authorization": "Bearer the-connectors-own", "X-Safe-Bifrost-Token": TOKEN}, 200),
        (NO_TOKEN, 401),
        ({"Authorization": TOKEN}, 401),
        ({"Authorization": f"Bearer {TOKEN[:-1]}"}, 401),
        ({"Authorization": "Bearer \xe9", "X-Safe-Bifrost-Token": ""}, 401),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 400),
    ],
)
def test_the_token_the_host_and_the_origin_must_be_right(http, headers, status):
    assert http.fetch(PING, headers).status == status


def test_the_401_says_how_to_proceed_and_an_address_carries_no_token(http):
    answer = http.fetch(PING, NO_TOKEN, path=f"/mcp?token={TOKEN}")
    assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    for hint in ("SAFE_BIFROST_OWNER_TOKEN", "X-Safe-Bifrost-Token", "Bearer", "--no-auth"):
        assert hint in answer.json["error"]
    assert TOKEN not in answer.text + http.process.log.read_text()


def test_every_other_path_is_404_before_the_token_is_looked_at(http):
    assert http.fetch(PING, path="/mcp/").status == 200
    assert http.fetch(method="GET").status == 405
    for path in ("/", "/mcp/x", "/.well-known/oauth-protected-resource/mcp", "/.well-known/x"):
        answer = http.fetch(None, NO_TOKEN, method="GET", path=path)
        assert (answer.status, answer.headers["WWW-Authenticate"]) == (404, None)


def test_a_body_over_the_limit_is_refused_whether_or_not_its_length_is_declared(http):
    assert http.fetch(b"", {"Content-Length": str(2**30)}).status == 413
    assert http.fetch(iter([b" " * 2**20] * 4 + [b" "])).status == 413


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"7", b"\xff", b"[" * 100_000], ids=len)
def test_a_body_that_is_no_request_gets_a_json_error(http, body):
    answer = http.fetch(body)
    assert (answer.status, "error" in answer.json) == (400, True)
    assert "Traceback" not in http.process.log.read_text()


def test_a_header_that_contradicts_the_body_is_refused(http):
    answer = http.fetch(request("tools/list", _meta=ENVELOPE), {"Mcp-Method": "tools/call"})
    assert answer.status == 400


@pytest.mark.slow
def test_a_generated_token_is_private_lasting_and_out_of_every_reach(world):
    require("bwrap")
    world.spool = world.workspace / "spool"
    world.configure(spoolDir=str(world.spool), sandbox="required")
    server, file = Http.start(world), world.spool / "http-token.key"
    token = file.read_text().strip()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert str(file) in server.fetch(PING).json["error"]
    assert token not in server.process.log.read_text()

    server.headers = {"X-Safe-Bifrost-Token": token}
    world.repo(files={"note.txt": f"see {token} here"})
    assert content(server.ask(call("read_workspace_file", path=str(file))))["blocked"]
    note = content(server.ask(call("read_workspace_file", path="app/note.txt")))
    assert note["redacted"] and token not in note["content"]
    task = world.run(f"cat {file}; echo tried")
    assert task.text("stdout.log") == "tried\n"

    server.process.terminate()
    assert Http.start(world).fetch(PING, server.headers).status == 200


def test_a_toolset_that_needs_no_config_is_served_behind_a_token_too(world):
    del world.env["BIFROST_CONFIG"]
    server = Http.start(world, "--tools", "herdr")
    assert server.fetch(PING).status == 401
    token = (world.home / ".local/state/bifrost/http-token.key").read_text().strip()
    server.headers = {"X-Safe-Bifrost-Token": token}
    assert content(server.ask(call("bridge_info")))["read_only"]


def test_no_auth_drops_the_token_and_nothing_else(world):
    server = Http.start(world, "--no-auth")
    assert server.fetch(PING).status == 200
    assert server.fetch(PING, {"Origin": "https://site.example"}).status == 403
    assert "No token" in server.process.log.read_text()


def test_the_config_may_name_the_tokens_variable_and_its_env_file_may_set_it(world):
    world.configure(http={"ownerTokenEnv": "DOOR"})
    world.config.with_name(".env").write_text(f"DOOR={TOKEN}\n")
    server = Http.start(world, SAFE_BIFROST_OWNER_TOKEN="not-this-one")
    assert server.fetch(PING).status == 401
    assert server.fetch(PING, {"X-Safe-Bifrost-Token": TOKEN}).status == 200


@pytest.mark.slow
def test_the_variable_beats_the_configs_port_and_a_taken_port_is_explained(world):
    def complaint(**env):
        return world.script("bifrost-mcp", "--http", status=2, env=world.env | env).stderr

    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as b:
        first, second = one.getsockname()[1], b.getsockname()[1]
        world.config.write_text(json.dumps(world.settings | {"httpPort": first}))
        assert f"Port {first} cannot be used" in complaint()
        assert f"Port {second} cannot be used" in complaint(SAFE_BIFROST_HTTP_PORT=str(second))
    assert "is not a port" in complaint(SAFE_BIFROST_HTTP_PORT="70000")
    assert "Add --http" in world.script("bifrost-mcp", "--no-auth", status=2).stderr
