"""The keys that `init` writes, and adding them to a config that was written before them."""

import json
import re
import stat
from pathlib import Path

from bifrost.base.config import Config, default_spool, interpret
from bifrost.base.documents import Json
from bifrost.base.files import replacing
from bifrost.setup import discovery

# These have always existed. To add one would replace a default that the owner relies on.
_NEVER_ADDED = ("workspaceRoot", "agents", "allowedTestCommands")
_OLDER_NAMES = {"maxReplyBytes": "maxReadFileBytes"}


def settings_for(workspace: Path, *, confined: bool = True) -> Json:
    """A key that is added here also reaches `init --update` and `doctor`."""
    return {
        "workspaceRoot": str(workspace),
        "spoolDir": str(default_spool(workspace)),
        "agents": discovery.installed_agents(),
        "allowedTestCommands": discovery.test_commands(workspace),
        "allowTestSelection": True,
        "repos": discovery.plain_recipes(workspace),
        "defaultIsolation": "worktree",
        "sandbox": "auto" if confined else "off",
        "maxReplyBytes": 19_000,
        "startWatcher": True,
        "pauseOnLimits": True,
        "findProof": True,
        "enableDecisionTools": True,
        "heldBackTests": True,
        "checker": True,
    }


def lacking(config: Config, *, confined: bool = True) -> Json:
    given = {*config.settings, *_NEVER_ADDED}
    fresh = settings_for(config.workspace, confined=confined).items()
    return {key: value for key, value in fresh if given.isdisjoint((key, _OLDER_NAMES.get(key)))}


def add_to(config: Config, added: dict[str, object]) -> None:
    """Add keys at the end. Every byte that the owner wrote stays, and so does the encoding."""
    interpret(config.settings | added, config.path)
    path = config.path.resolve()
    data = path.read_bytes()
    # With its byte order named, a codec leaves the BOM in the text.
    boms = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be", b"\xef\xbb": "utf-8"}
    encoding = boms.get(data[:2]) or json.detect_encoding(data)
    text = data.decode(encoding)
    end = len(text[: text.rindex("}")].rstrip())
    indent = found[1] if (found := re.search(r'^([ \t]+)"', text, re.M)) else "  "
    lines = json.dumps(added, indent=indent, ensure_ascii=False)[1:-2]
    lines = lines.replace("\n", "\r\n") if "\r\n" in text else lines
    updated = text[:end] + ("," if config.settings else "") + lines + text[end:]
    with replacing(path, stat.S_IMODE(path.stat().st_mode)) as file:
        file.write(updated.encode(encoding, errors="backslashreplace"))
