"""What the model does next. A script is a list with one step per model turn:

    {"write": "notes.txt", "content": "..."}  the CLI's file-writing tool
    {"shell": "make test"}                    the CLI's shell tool
    {"call": "name", "arguments": {...}}      any tool, offered or not (MCP too)
    {"say": "All done."}                      the final message
    {"fail": 401}                             an HTTP error instead of a reply

A dot in a tool's name sets off its namespace in the Responses API. Any step may carry "until", a
threading.Event that it waits for. The place in the script is found from the conversation in each
request, so runs can overlap, and a resumed conversation starts the script again.
"""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

WRITE_TOOLS = ("Write", "write", "write_file")
SHELL_TOOLS = ("exec_command", "Bash", "bash", "run_shell_command", "run_terminal_command")


@dataclass(frozen=True)
class Call:
    """A tool call by the model."""

    name: str
    arguments: Json


Reply = Call | str


@dataclass(frozen=True)
class Conversation:
    """What a request says, whichever API carried it."""

    tools: dict[str, Json]  # name -> parameter schema
    turns: list[bool]  # one per earlier model turn: did it call a tool?

    @property
    def position(self) -> int:
        """The number of tool calls since the model's last final message."""
        return [*reversed(self.turns), False].index(False)


def fill(name: str, schema: Json, values: Json) -> Call:
    """Call a tool with those of `values` that its schema knows."""
    known = schema.get("properties", {})
    return Call(name, {key: value for key, value in values.items() if key in known})


def shell_reply(command: str, tools: dict[str, Json]) -> Reply:
    values = {"cmd": command, "command": command, "description": "Scripted command"}
    for name in SHELL_TOOLS:
        if name in tools:
            return fill(name, tools[name], values)
    return "No shell tool was offered."


def write_reply(path: str, content: str, tools: dict[str, Json]) -> Reply:
    values = {"file_path": path, "filePath": path, "content": content}
    for name in WRITE_TOOLS:
        if name in tools:
            return fill(name, tools[name], values)
    if "exec_command" in tools:  # codex takes this command over as its own patch tool
        added = "".join(f"+{line}\n" for line in content.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
        return shell_reply(f"apply_patch <<'PATCH'\n{patch}\nPATCH", tools)
    return "No write tool was offered."


def reply_for(step: Json, tools: dict[str, Json]) -> Reply:
    if "write" in step:
        return write_reply(step["write"], step["content"], tools)
    if "shell" in step:
        return shell_reply(step["shell"], tools)
    if "call" in step:
        return Call(step["call"], step.get("arguments", {}))
    return str(step["say"])


def step_for(script: list[Json], conversation: Conversation) -> Json:
    if not conversation.tools:  # a side request, such as one for a session title
        return {"say": "Scripted session"}
    if conversation.position >= len(script):
        return {"say": "The script has ended."}
    return script[conversation.position]
