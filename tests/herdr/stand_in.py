"""A strict stand-in for the `herdr` command, written from Herdr's source and docs, 0.5.9 to 0.8.2.

Run as `stand_in.py FOLDER ARGS`. FOLDER/scene.json is the server's state. Each command line goes
to FOLDER/calls, and any input that a real pane would have received goes to FOLDER/input.
"""

import json
import os
import sys
import time

FOLDER, *ARGS = sys.argv[1:]
with open(f"{FOLDER}/scene.json") as file:
    SCENE = json.load(file)
VERSION = tuple(map(int, SCENE["version"].split(".")))
WIDTH, HEIGHT = 60, 24
READ_USAGE = "usage: herdr pane read <pane_id> [--source S] [--lines N] [--format text|ansi]"


def record(name, value):
    with open(f"{FOLDER}/{name}", "a") as log:
        log.write(json.dumps(value) + "\n")


def leave(status, stderr):
    print(stderr, file=sys.stderr)
    sys.exit(status)


def envelope(**body):
    return json.dumps({"id": f"cli:{ARGS[0]}:{ARGS[1]}", **body}, ensure_ascii=False)


def fail(code, message):
    error = {"code": code, "message": message}
    bare = ARGS[0] == "pane" and VERSION < (0, 7, 5)
    leave(1, json.dumps(error) if bare else envelope(error=error))


def connect():
    socket = os.environ.get("HERDR_SOCKET_PATH", "/home/operator/.config/herdr/herdr.sock")
    if SCENE["server"] == "stopped" and VERSION < (0, 8, 0):
        leave(1, 'Error: Os { code: 2, kind: NotFound, message: "No such file or directory" }')
    if SCENE["server"] == "stopped":
        fail("server_not_running", f"no herdr server is running at {socket}")
    while SCENE["server"] == "hung" and os.path.exists(f"{FOLDER}/scene.json"):
        time.sleep(0.02)
    if code := SCENE["errors"].get(ARGS[1]):
        fail(code, "the server said no")


def agents():
    return [pane["agent"] for pane in SCENE["panes"].values() if pane["agent"]]


def agent_list(*extra):
    if extra:
        leave(2, "usage: herdr agent list")
    connect()
    print(envelope(result={"type": "agent_list", "agents": agents()}))


def agent_get(*targets):
    if len(targets) != 1:
        leave(2, "usage: herdr agent get <target>")
    connect()
    found = [agent for agent in agents() if targets[0] in (agent["pane_id"], agent.get("name"))]
    if len(found) != 1:
        fail("agent_target_ambiguous" if found else "agent_not_found", f"target {targets[0]}")
    print(envelope(result={"type": "agent_info", "agent": found[0]}))


def read_options(words):
    options, targets = {"--source": "recent", "--format": "text"}, []
    if VERSION >= (0, 8, 2):
        words = [part for word in words for part in word.split("=", word.startswith("--"))]
    elif not words or words[0].startswith("-"):
        leave(2, READ_USAGE)
    words = list(words)
    while words:
        word = words.pop(0)
        if word in ("--ansi", "--raw"):
            options["--format"] = "ansi"
        elif word in ("--source", "--lines", "--format") and words:
            options[word] = words.pop(0)
        else:
            targets.append(word)
    if len(targets) != 1 or targets[0].startswith("-"):
        leave(2, READ_USAGE)
    sources = ["visible", "recent", "recent-unwrapped"] + ["detection"] * (VERSION >= (0, 6, 9))
    bad_value = 2 if VERSION >= (0, 8, 2) else 1
    if options["--source"] not in sources:
        leave(bad_value, f"invalid read source: {options['--source']}")
    if options["--format"] not in ("text", "ansi") or not options.get("--lines", "1").isdigit():
        leave(bad_value, "invalid value")
    lines = min(int(options["--lines"]), 1000) if "--lines" in options else None
    return targets[0], options["--source"], lines, options["--format"] == "ansi"


def pane_read(*words):
    target, source, lines, ansi = read_options(words)
    connect()
    if not (pane := SCENE["panes"].get(target)):
        fail("pane_not_found", f"pane {target} not found")
    rows = [
        (line[start : start + WIDTH], start + WIDTH < len(line))
        for line in pane["text"].splitlines()
        for start in range(0, len(line) or 1, WIDTH)
    ]
    if source.startswith("recent"):
        lines = lines or 80
        idle = pane["agent"] and pane["agent"]["agent_status"] == "idle"
        if VERSION >= (0, 8, 0) and idle and not ansi and lines > HEIGHT:
            record("input", f"mouse wheel in {target}")
    else:
        lines = min(lines, HEIGHT) if lines and VERSION >= (0, 7, 5) else HEIGHT
    for row, wraps in rows[-lines:]:
        end = "" if wraps and source == "recent-unwrapped" else "\r\n" if ansi else "\n"
        # A change of colour in the middle of each row, where it does most harm.
        middle = len(row) // 2
        shown = f"{row[:middle]}\x1b[38;5;2m{row[middle:]}\x1b[0m" if ansi else row
        sys.stdout.write(shown + end)


record("calls", ARGS)
COMMANDS = {("pane", "read"): pane_read}
if VERSION >= (0, 5, 10):
    COMMANDS |= {("agent", "list"): agent_list, ("agent", "get"): agent_get}
if tuple(ARGS[:2]) not in COMMANDS:
    leave(2, "usage: herdr <command>")
COMMANDS[tuple(ARGS[:2])](*ARGS[2:])
