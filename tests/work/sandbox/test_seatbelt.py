"""The profile that the real srt would give a Mac for a task. Nothing here enforces it.

It is read as Seatbelt reads it: of the rules that match, the last one holds.
"""

import json
import re
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from bifrost.base.config import load_config
from bifrost.process.command import Command
from bifrost.process.sandbox import srt
from bifrost.work.sandbox import agent_access
from bifrost.work.sandbox.sign_in import SignIns
from bifrost.work.sandbox.site import Site
from support.programs import use_srt
from support.world import git, write

pytestmark = pytest.mark.slow

AS_ON_A_MAC = """Object.defineProperty(process, "platform", {value: "darwin"});
const {SandboxManager, SandboxRuntimeConfigSchema} = await import(process.argv[1]);
const settings = JSON.parse((await import("fs")).readFileSync(process.argv[2]));
Object.assign(settings.network, {httpProxyPort: 50000, socksProxyPort: 50000});
await SandboxManager.initialize(SandboxRuntimeConfigSchema.parse(settings));
process.stdout.write(await SandboxManager.wrapWithSandbox("true"), () => process.exit(0));
"""


def parsed(profile):
    stack = [[]]
    for token in re.findall(r'(?m)^;.*|"(?:\\.|[^"\\])*"|[()]|[^\s()"]+', profile):
        if token == "(":
            stack[-1].append(inner := [])
            stack.append(inner)
        elif token == ")":
            stack.pop()
        elif token[0] not in ";#":
            stack[-1].append(json.loads(token) if token[0] == '"' else token)
    return stack[0]


def matches(condition, path):
    match condition:
        case ["subpath", folder]:
            return path.is_relative_to(folder)
        case ["literal", name]:
            return str(path) == name
        case ["regex", pattern]:
            return bool(re.search(pattern, str(path)))
        case ["require-all", *parts]:
            return all(matches(part, path) for part in parts)
        case ["require-not", part]:
            return not matches(part, path)
    raise AssertionError(f"{condition} is not known")


def allows(rules, operation, path):
    for action, *rest in reversed(rules):
        names = [word for word in rest if isinstance(word, str)]
        if any(name == "default" or operation.startswith(name.rstrip("*")) for name in names):
            conditions = [each for each in rest if isinstance(each, list) and each[0] != "with"]
            if not conditions or any(matches(each, Path(path)) for each in conditions):
                return action == "allow"
    raise AssertionError("There is no default")


def test_it_keeps_the_promises_of_the_manual(world, monkeypatch):
    programs, home = use_srt(world), world.home
    # The hardest nesting: a worktree that is shown, in a spool that is not, in a workspace that is.
    spool = world.workspace / ".spool"
    world.configure(
        spoolDir=str(spool), sandboxAllow={"ports": [5432]}, agents={"c": {"profile": "claude"}}
    )
    repo, scratch, tree = world.repo(), spool / "tmp/run-a", spool / "worktrees/a/app"
    git(repo, "clone", "-q", ".", str(tree))
    private = (
        ".ssh/id_ed25519",
        "Library/Keychains/login.keychain-db",
        ".claude/.credentials.json",
    )
    write(home, dict.fromkeys((*private, "tools/bin/tool", ".claude/skills/a"), "{}"))
    write(tree, {".env": "A=1", "conf/server.key": "key"})
    scratch.mkdir(parents=True)
    (desk := world.root / "desk").mkdir()
    for name, value in (world.env | {"PATH": f"{home}/tools/bin:{world.env['PATH']}"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(srt, "_IS_A_MAC", True)
    config = load_config(str(world.config))
    site, agent = Site(config, "a", repo, tree, scratch, "srt", 60), config.agents["c"]
    plain = Command(["true"], tree, site.environment(agent), scratch, scratch)

    def profile(command):
        library = programs.parent / "lib/node_modules/@anthropic-ai/sandbox-runtime/dist/index.js"
        node = [programs / "node", "--input-type=module", "-e", AS_ON_A_MAC, library]
        words = shlex.split(subprocess.check_output([*node, command.argv[-3]], cwd=desk, text=True))
        return parsed(words[words.index("/usr/bin/sandbox-exec") + 2])

    def those(operation, *paths):
        return [path for path in paths if allows(rules, operation, path)]

    rules = profile(command := agent_access.command(site, agent, plain, SignIns(scratch)))
    own = json.loads(command.env["BIFROST_ORDER_000000000"])["env"]
    sign_in = Path(own["HOME"], private[2]).resolve()
    writable = [tree / "new", tree / ".vscode/a", sign_in, home / ".claude/projects/a"]
    writable += [Path(own[name], "new") for name in ("HOME", "TMPDIR")]
    read_only = [repo / "hello.txt", tree / ".git/config", home / "tools/bin/tool"]
    read_only += [home / ".claude/skills/a", "/usr/bin/env"]
    hidden = [*(home / name for name in private), tree / ".env", tree / "conf/server.key"]
    hidden += [spool / "seal.key", spool / "worktrees/later/app/a", scratch / "sandbox/machine"]
    hidden += [world.config, "/tmp/a", "/var/log/a", "/private/tmp/claude/a", "/dev/ttys001"]
    everything = *writable, *read_only, *hidden

    assert sign_in.is_relative_to(scratch) and sign_in.read_text() == "{}"
    assert those("file-read-data", *everything) == writable + read_only
    for operation in ("file-write-data", "file-write-create", "file-write-unlink"):
        assert those(operation, *everything) == writable
    assert not those("file-write-unlink", tree, tree / "conf", own["HOME"], sign_in.parent)

    def reachable():
        return {
            rule[2][2] for rule in rules if rule[1] == "network-outbound" and rule[2][1] == "ip"
        }

    sockets = [r[2][2][1] for r in rules if r[1] == "network-outbound" and r[2][1] == "unix-socket"]
    assert own["TMPDIR"] in sockets and all(Path(s).is_relative_to(scratch) for s in sockets)
    assert reachable() == {"localhost:*", "localhost:5432", "localhost:50000"}
    assert not {"network*", "pseudo-tty", "appleevent-send", "lsopen"} & {r[1] for r in rules}

    closed = replace(site.network({}), ports=(), listens=False)
    rules = profile(site.command(replace(plain, network=closed)))
    assert reachable() == {"localhost:50000"}
    assert not those("file-read-data", sign_in, home / ".claude/projects/a")
