"""The entry that makes each MCP client start Bifrost, in every folder."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import write_text
from bifrost.base.system import programs
from bifrost.process.spawn import installed_command
from bifrost.setup import shell_variables
from bifrost.work.agents import codex


@dataclass(frozen=True)
class Server:
    """It starts the watcher, so its variables are those that agents and tests get."""

    argv: list[str]
    env: dict[str, str]
    # Variables that the client must pass on from its own environment.
    private: list[str]

    @classmethod
    def of(cls, config: Config) -> "Server":
        env = {"PATH": os.environ.get("PATH", os.defpath), **shell_variables.plain(config)}
        argv = [*installed_command("mcp"), "--config", str(config.path)]
        return cls(argv, env, shell_variables.private(config))

    @property
    def options(self) -> list[str]:
        return [word for name, value in self.env.items() for word in ("--env", f"{name}={value}")]


def _mcp_add(client: str, options: list[str], server: Server) -> str:
    add = [client, "mcp", "add", "bifrost", *options, *server.options]
    return programs.spelled([*add, "--", *server.argv])


def _codex(server: Server) -> str:
    finish = [*installed_command("main"), "connect", "codex", "--finish", *server.argv[-2:]]
    return f"{_mcp_add('codex', [], server)} && {programs.spelled(finish)}"


def _gemini(server: Server) -> str:
    # It withholds from a server whatever looks like a secret, unless the entry names it.
    named = [word for name in server.private for word in ("--env", f"{name}=${name}")]
    add = ["gemini", "mcp", "add", "bifrost", server.argv[0], "--scope", "user"]
    return programs.spelled([*add, *server.options, *named, "--", *server.argv[1:]])


def _as_json(section: str, server: Server, **more: str) -> str:
    entry = {**more, "command": server.argv[0], "args": server.argv[1:], "env": server.env}
    return json.dumps({section: {"bifrost": entry}}, ensure_ascii=False)


# For each client: what to do, and what makes the text to do it with.
ENTRIES: dict[str, tuple[str, Callable[[Server], str]]] = {
    "claude": ("Claude Code: run", partial(_mcp_add, "claude", ["--scope", "user"])),
    "codex": ("Codex: run", _codex),
    "gemini": ("Gemini CLI: run", _gemini),
    "opencode": ("opencode: run", partial(_mcp_add, "opencode", [])),
    "claude-desktop": (
        "Claude Desktop: open Settings > Developer > Edit Config, merge this in, and restart it",
        partial(_as_json, "mcpServers"),
    ),
    "cursor": (
        "Cursor: merge this into ~/.cursor/mcp.json",
        partial(_as_json, "mcpServers", type="stdio"),
    ),
    "vscode": (
        'VS Code: run the command "MCP: Open User Configuration", and merge this in',
        partial(_as_json, "servers", type="stdio"),
    ),
}
NAMES = tuple(ENTRIES)
DESKTOP_APPS = NAMES[4:]


def finish_codex(server: Server) -> tuple[Path, dict[str, object]]:
    """Add to codex's entry what `codex mcp add` has no option for. Returns what was added.

    Without it, codex passes on no key, and waits only a second for a server to start.
    """
    path = (codex.HOME.place(os.environ) / "config.toml").resolve()
    wanted: dict[str, object] = {
        "required": True,
        "startup_timeout_sec": 120,
        "env_vars": server.private,
    }
    text = path.read_bytes().decode() if path.exists() else ""
    header = re.search(r"^\[mcp_servers\.bifrost\].*(\n|\Z)", text, re.M)
    try:
        given = tomllib.loads(text.removeprefix("\ufeff"))["mcp_servers"]["bifrost"]
    except (ValueError, KeyError):
        header = None
    if header is None:
        raise BifrostError(
            f"{path} has no valid table [mcp_servers.bifrost].",
            "Run the whole line that `bifrost connect codex` prints.",
        )
    added = {key: value for key, value in wanted.items() if value and key not in given}
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in added.items())
    write_text(path, text[: header.end()] + lines + text[header.end() :])
    return path, added
