"""The backend for macOS: from a policy to the settings of Anthropic's srt. It runs on Linux too."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from bifrost.base.errors import Blocked
from bifrost.base.files import read_small
from bifrost.process import tree
from bifrost.process.sandbox import entry, policy, srt_entry, unmounted
from bifrost.process.sandbox.policy import PROXY_PORT, Policy, Rules

NAME: Final = "srt"
MOUNTS: Final = False
# Its settings, and what it makes of them, change from one release to the next.
_PACKAGE, _VERSION = "@anthropic-ai/sandbox-runtime", "0.0.84"
_OLDEST_NODE = (22, 12)
_INSTALL = f"With Node 22.12 or later, run `npm install -g {_PACKAGE}@{_VERSION}`."
_IS_A_MAC = sys.platform == "darwin"
# srt would let every program write there, and so pass files from one task to another.
_SHARED = ("/tmp/claude", "/private/tmp/claude")


def programs() -> list[str]:
    """srt and its Node. A project's own Node may come first on the PATH."""
    srt = shutil.which(NAME) or NAME
    return [srt, shutil.which("node", path=os.path.dirname(srt)) or shutil.which("node") or "node"]


def obstacle() -> str | None:
    srt, node = programs()
    if sys.platform == "win32":
        return "srt is not used on Windows. Run Bifrost in WSL 2."
    if not os.path.isabs(srt):
        return f"srt is not on the PATH. {_INSTALL}"
    package, version = "another program", "missing"
    with suppress(ValueError, LookupError, TypeError):
        found = json.loads(read_small(Path(srt).resolve().parent.with_name("package.json")))
        package = f"{found['name']}@{found['version']}"
    if package != f"{_PACKAGE}@{_VERSION}":
        shim = "If it is a version manager's shim, put the real srt's folder first on the PATH."
        return f"{srt} is {package}, and Bifrost needs srt {_VERSION}. {_INSTALL} {shim}"
    with suppress(OSError, subprocess.SubprocessError):
        asked = [node, "--version"]
        version = subprocess.check_output(asked, stdin=subprocess.DEVNULL, text=True, timeout=30)
    if tuple(map(int, re.findall(r"\d+", version))) < _OLDEST_NODE:
        return f"srt needs a newer Node, and {node} is {version.strip()}. {_INSTALL}"
    helpers = () if _IS_A_MAC else ("bwrap", "socat", "rg")
    if not all(shutil.which(name, path=srt_entry.PATH) for name in helpers):
        return "on Linux, srt needs more programs: `apt install bubblewrap socat ripgrep`."
    return None


def confined(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], given: Policy
) -> tuple[list[str], Mapping[str, str]]:
    rules = unmounted.with_folders(given.rules, given.scratch)
    real = unmounted.in_place(rules)
    srt, node = map(os.path.realpath, programs())
    for program in (srt, node):
        if policy.nearest(Path(program), real)[1].writable:
            message = f"The task could change {program}, which runs outside the sandbox."
            raise Blocked("sandbox_unavailable", message, "Install it where no task can write.")
    settings = given.scratch / "srt-settings"
    settings.write_text(json.dumps(_settings(real, given)))
    unmounted.link_up(rules, given.scratch.parent)
    python, network = os.path.realpath(sys.executable), given.network
    # On a Mac they are this machine's own ports. On Linux they are led out as under bubblewrap.
    ports = ",".join(map(str, network.ports if network and not _IS_A_MAC else ()))
    leading_out = [python, "-I", "-S", os.path.realpath(entry.__file__), ports] if ports else []
    order: srt_entry.Order = {
        "argv": [*leading_out, *argv],
        "cwd": unmounted.found_at(str(cwd), rules),
        "env": (env := _variables(env, rules)),
        "links": {str(path): rule.link for path, rule in real.items() if rule.link},
        "proxy_port": PROXY_PORT if network and network.hosts is not None else 0,
        "needs_channel": bool(ports),
    }
    start = [python, "-I", "-S", os.path.realpath(srt_entry.__file__), str(settings), node, srt]
    if sys.platform == "linux" and not given.as_root and os.getuid() == 0:
        start = ["/usr/bin/unshare", "--map-user=1", "--map-group=1", *start]
    return start, srt_entry.packed(order) | {k: v for k, v in env.items() if k == tree.MARKER}


def _variables(env: Mapping[str, str], rules: Rules) -> dict[str, str]:
    def leading(name: str, value: str) -> str:
        parts = [] if name.startswith("BIFROST_") else re.split("([:=])", value)  # Ours are real.
        return "".join(unmounted.found_at(part, rules) for part in parts) or value

    led = {name: leading(name, value) for name, value in env.items()}
    # Java goes by neither variable, and Seatbelt does not take its IPv6 sockets for loopback.
    java = [f'-Duser.home="{led.get("HOME")}"', f'-Djava.io.tmpdir="{led.get("TMPDIR")}"']
    options = [led.get("JAVA_TOOL_OPTIONS", ""), *java, "-Djava.net.preferIPv4Stack=true"]
    return led | {"JAVA_TOOL_OPTIONS": " ".join(options).strip()}


def _settings(rules: Rules, given: Policy) -> dict[str, object]:
    network = given.network
    private = [
        p for p, rule in rules.items() if rule.writable and p.is_relative_to(given.scratch.parent)
    ]
    return {
        "filesystem": _files(rules),
        "credentials": {"files": [{"path": path, "mode": "deny"} for path in _SHARED]},
        # Its own proxy allows nothing. A run that has ours gets that in its place.
        "network": {
            "allowedDomains": [],
            "deniedDomains": [],
            "allowLocalBinding": not network or network.listens,
            "allowLocalPorts": [*network.ports] if network else [],
            # On Linux, a socket that cannot be seen cannot be reached. On a Mac it can.
            "allowAllUnixSockets": not _IS_A_MAC,
            "allowUnixSockets": [*map(str, private)],
        },
        # Go, pip and cargo have macOS check certificates for them.
        "enableWeakerNetworkIsolation": bool(network and network.hosts is not None),
    }


def _files(rules: Rules) -> dict[str, object]:
    """srt allows reads and refuses writes unless told otherwise, and a refused write is final."""
    shown = {path for path, rule in rules.items() if rule.source and os.path.lexists(path)}
    writable = {path for path in shown if rules[path].writable}
    tops = {path for path in Path("/").iterdir() if path.name not in ("dev", "proc")}
    hidden, frozen = {path for path in tops - shown if not path.is_symlink()}, set()
    for path, rule in rules.items():
        around = policy.nearest(path.parent, rules)[1]
        if around.source and os.path.exists(path) and not path.is_symlink():
            hidden |= set() if rule.source else {path}
            frozen |= {path} if around.writable and not rule.writable else set()
    for path in writable:
        for parent in frozen.intersection(path.parents):
            raise Blocked(
                "sandbox_unavailable",
                f"srt cannot let a task write in {path} and still protect {parent}.",
                "Keep spoolDir outside the repo, and name no such path in sandboxAllow.write.",
            )
    patterns = []
    if _IS_A_MAC:
        # Within what is shown, a plain denial would also cover what is shown within it.
        above = {parent for path in shown for parent in path.parents}
        holders = {path for path in hidden & above if not shown.isdisjoint(path.parents)}
        hidden, patterns = hidden - holders, [f"{path}/*" for path in sorted(holders)]
        patterns += ["/dev/ttys*"]  # The user's terminals.
        shown |= {path for path, rule in rules.items() if rule.link and path not in tops}
        # The folders above a protected name stay in place, so none can be swapped for a link.
        frozen |= {path / ".bifrost-pin" for path in writable if path.is_dir()}
    else:
        # Or it would lay a read-only folder over the writable ones in it.
        hidden |= {path for path in writable if path.is_dir()}
    return {
        "denyRead": [*_literal(hidden), *patterns],
        "allowRead": _literal(shown),
        "allowWrite": _literal(writable),
        "denyWrite": [*_literal(frozen), *_SHARED],
    }


def _literal(paths: set[Path]) -> list[dict[str, object]]:
    return [{"path": str(path), "literal": True} for path in sorted(paths)]
