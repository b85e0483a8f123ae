"""An ACP agent that does what the real ones in tests/agents cannot be made to: its argument."""

import json
import subprocess
import sys
import time
from pathlib import Path

MODE = sys.argv[1]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    params = {"sessionId": "s1", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def say(text):
    for piece in (text[:9], text[9:]):
        update("agent_message_chunk", content={"type": "text", "text": piece})


def ask(method, **params):
    send(id="q", method=method, params={"sessionId": "s1", **params})
    return json.loads(sys.stdin.readline())


def remember(prompt):
    """It says what it finds in its folder, and then saves its conversation and a new token."""
    folder = Path.home() / ".mine"
    sign_in = json.loads((folder / "auth.json").read_text())
    say(f"Found {sorted(path.name for path in folder.iterdir())} and {sign_in['refresh']}.")
    (folder / f"talk-{len(prompt)}").write_text(prompt)
    (folder / "auth.json").write_text(json.dumps({k: f"{v}+" for k, v in sign_in.items()}))
    Path("code.py").write_text("x = 1\n")


def prompt(turns, text):
    if MODE.startswith("-"):
        return {"error": {"code": int(MODE), "message": "No."}}
    if MODE == "crashes":
        subprocess.Popen(["sleep", "600"])  # It keeps the pipe open.
        sys.exit(7)
    if MODE == "waits":
        update("tool_call", toolCallId="w", title="Waiting", status="in_progress")
        say(json.loads(sys.stdin.readline())["method"])
        return {"result": {"stopReason": "cancelled"}}
    if MODE in ("refusal", "end_turn"):
        return {"result": {"stopReason": MODE}}
    if MODE == "remembers":
        remember(text)
    path = str(Path("by-the-client.txt").absolute())
    answers = [
        ask("fs/write_text_file", path=path, content="x"),
        ask("fs/read_text_file", path=path),
        ask("terminal/create", command="touch", args=[path]),
    ]
    kinds = ("allow_always", "reject_once", "allow_once")
    options = [{"optionId": f"id-{kind}", "name": kind, "kind": kind} for kind in kinds]
    call = {"toolCallId": "e", "kind": "edit", "title": "Edit", "locations": [{"path": "a.txt"}]}
    chosen = ask("session/request_permission", toolCall=call, options=options)["result"]["outcome"]
    if chosen["optionId"] == "id-allow_once":
        Path(f"test_{turns}.py").write_text("def test_it():\n    pass\n")
    spent = {"totalTokens": 11 * turns, "inputTokens": 10 * turns, "outputTokens": turns}
    cost = {"amount": 0.25 * turns, "currency": "USD"}
    update("usage_update", used=1, size=9, cost=cost, cumulativeUsage=spent)
    say(" ".join([chosen["optionId"], *(str(answer["error"]["code"]) for answer in answers)]))
    return {"result": {"stopReason": "end_turn"}}


print("A banner, which is no JSON.", flush=True)
turns = 1
for request in map(json.loads, sys.stdin):
    if "method" not in request:  # The client's complaint about the banner.
        continue
    reply = {"result": {}}
    if request["method"] == "initialize":
        offered = request["params"]["clientCapabilities"]
        assert not offered.get("terminal") and not any(offered.get("fs", {}).values())
        can = {"loadSession": MODE != "forgets"}
        reply["result"] = {"protocolVersion": 1, "agentCapabilities": can}
    elif request["method"] == "session/new":
        reply["result"] = {"sessionId": "s1"}
    elif request["method"] == "session/prompt":
        reply = prompt(turns, request["params"]["prompt"][0]["text"])
    send(id=request["id"], **reply)
    if request["method"] == "session/load":
        turns = 2
        time.sleep(0.05)
        say("From the history.")
