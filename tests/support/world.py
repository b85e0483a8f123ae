"""A user's machine in a temporary folder: a home, a workspace, a config and the real scripts.

Agents here are stand-ins: short shell scripts. tests/agents runs the real ones.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

from bifrost.spool.layout import Spool
from bifrost.spool.signals import wake_watcher
from support.client import connect
from support.programs import require

CHECKOUT = Path(__file__).resolve().parents[2]
BIN = CHECKOUT / "bin"
STATES = ("pending", "running", "done", "failed")
PATIENCE_SECONDS = 60
# Set in every process of one world, so that none is left behind unnoticed. LC_* passes the sandbox.
MARK = "LC_BIFROST_WORLD"

# As a verify command, `true` stands in for a suite that passes. A real one reads the source, and
# Bifrost warns of a change that nothing read. The variable is set only for verify commands.
PASSING_SUITE = """#!/bin/sh
[ -z "$BIFROST_REPORT_DIR" ] || find . -name .git -prune -o -name node_modules -prune -o -type f \\
    -size -1000 -exec cat {} + >/dev/null 2>&1
exit 0
"""


def environment(home):
    """Nothing of the developer's own set-up, but their tools."""
    kept = {name: os.environ[name] for name in ("CARGO_HOME", "RUSTUP_HOME") if name in os.environ}
    if (toolchains := Path.home() / ".rustup").is_dir():
        kept.setdefault("RUSTUP_HOME", str(toolchains))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if sys.platform == "darwin":
        # The scripts of the tests are written for GNU's tools, and expect Linux's folders.
        path = os.pathsep.join([str(CHECKOUT / "tests/fixtures/gnu_on_bsd"), path])
        kept |= {"XDG_CONFIG_HOME": f"{home}/.config", "XDG_STATE_HOME": f"{home}/.local/state"}
    # No test may reach the real logind, to keep the machine awake.
    kept["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={home}/no-bus"
    return {"PATH": path, "HOME": str(home), "LANG": "C.UTF-8", MARK: str(home), **kept}


def until(condition, what="a condition"):
    """Wait for `condition` to give something true, and return that."""
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < give_up, f"Gave up waiting for {what}"
        time.sleep(0.01)
    return value


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def git(folder, *args):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *identity, *args], cwd=folder, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="replace")


def contents(folder):
    """Each file as a patch can describe it: a link's target, or its bytes and whether it runs."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in (*folders, *files)):
            name = str(path.relative_to(folder))
            if path.is_symlink():
                found[name] = os.readlink(path)
            elif path.is_file():
                found[name] = (path.read_bytes(), bool(path.stat().st_mode & 0o100))
    return found


class Task:
    """A task as a person reads it, with `ls` and `cat`."""

    def __init__(self, world, task_id):
        self.world = world
        self.id = task_id

    @property
    def state(self):
        return next(s for s in STATES if (self.world.spool / s / self.id).is_dir())

    @property
    def ended(self):
        return self.state in ("done", "failed")

    @property
    def path(self):
        return self.world.spool / self.state / self.id

    def text(self, name):
        while True:
            folder = self.path
            try:
                return (folder / name).read_text(errors="replace")
            except FileNotFoundError:
                if folder.is_dir():
                    raise

    def load(self, name):
        return json.loads(self.text(f"{name}.json"))

    @property
    def result(self):
        return self.load("result")

    @property
    def status(self):
        return self.load("status")["status"]

    @property
    def changed(self):
        return {change["path"]: change["change"] for change in self.result["changed_files"]}

    @property
    def troubles(self):
        """The audit's checks that did not pass, by name."""
        checks = self.load("audit")["checks"]
        return {c["name"]: c["result"] for c in reversed(checks) if c["result"] != "pass"}

    def wait(self):
        until(lambda: self.ended, f"{self.id} to end")
        return self


class World:
    def __init__(self, root):
        self.root = root
        self.home, self.workspace, self.spool = root / "home", root / "work", root / "spool"
        self.config = root / "settings" / "bifrost.config.json"
        for folder in (self.home, self.workspace, self.config.parent, root / "agents"):
            folder.mkdir(parents=True)
        self.env = environment(self.home) | {"BIFROST_CONFIG": str(self.config)}
        # The sandbox shows what is on the PATH, and so the stand-ins and their gates.
        self.env["PATH"] += f"{os.pathsep}{root / 'agents'}"
        write(root, {"suite/true": PASSING_SUITE})
        (root / "suite/true").chmod(0o755)
        self.env["PATH"] = f"{root / 'suite'}{os.pathsep}{self.env['PATH']}"
        self.settings = {
            "workspaceRoot": str(self.workspace),
            "spoolDir": str(self.spool),
            "agents": {"patch": {"profile": "patch"}},
            "allowedTestCommands": ["true", "false"],
            # A test turns on what it is about.
            "sandbox": "off",
            "findProof": False,
            "pauseOnLimits": False,
            "keepAwake": False,
        }
        self._numbers = count(1)
        self._started = []
        # A command that the scripts are run through, as to change who runs them.
        self.through = []
        self.configure()

    def configure(self, **settings):
        if settings.get("sandbox") in ("auto", "required") and sys.platform == "darwin":
            require("srt")
        self.settings |= settings
        partial = self.config.with_name("partial")
        partial.write_text(json.dumps(self.settings))
        partial.replace(self.config)

    def repo(self, name="app", files=None, *, with_git=True):
        folder = self.workspace / name
        folder.mkdir(parents=True, exist_ok=True)
        write(folder, files or {"hello.txt": "hello\n"})
        if with_git:
            git(folder, "init", "-q", "-b", "main")
            git(folder, "add", "-A")
            git(folder, "commit", "-q", "-m", "Start")
        return folder

    def agent(self, script, name=None, **entry):
        """Configure a shell script as an agent. Its first argument is the prompt."""
        name = name or f"agent{next(self._numbers)}"
        path = self.root / "agents" / f"{name}.sh"
        path.write_text(script + "\n")
        entry = {"command": "sh", "args": [str(path), "{prompt}"], **entry}
        self.configure(agents=self.settings["agents"] | {name: entry})
        return name

    def allow(self, *commands):
        allowed = dict.fromkeys([*self.settings["allowedTestCommands"], *commands])
        self.configure(allowedTestCommands=list(allowed))
        return list(commands)

    def gate(self, name="gate"):
        """A file that a test makes to let an agent go on, and the line with which that waits."""
        path = self.root / "agents" / name
        return path, f"while [ ! -e '{path}' ]; do sleep 0.02; done"

    def drop(self, agent, repo="app", plan="Do the work.", verify=(), **more):
        """Write a task file into pending/, as a person or a script would. Returns its title."""
        title = more.pop("title", None) or f"Task {next(self._numbers):05}"
        request = {"agent": agent, "repo_path": repo, "plan": {"title": title, "content": plan}}
        request |= {"verify_commands": self.allow(*verify), **more}
        write(self.spool, {"dropping": json.dumps(request)})
        (self.spool / "pending").mkdir(exist_ok=True)
        (self.spool / "dropping").rename(self.spool / "pending" / f"{title}.json")
        wake_watcher(Spool(self.spool))  # Or it would wait for the watcher's next look.
        return title

    def titled(self, title):
        """The task that a dropped file became."""
        name = f"*_{title.replace(' ', '_')}"
        found = until(lambda: [p for s in STATES for p in (self.spool / s).glob(name)], title)
        return Task(self, found[0].name)

    def run(self, script, repo="app", **request):
        """Have a script do one task, through `bifrost-watch --once`, and return the ended task."""
        if not (self.workspace / repo).exists():
            self.repo(repo)
        known = script in self.settings["agents"]
        title = self.drop(script if known else self.agent(script), repo, **request)
        output = self.drain()
        assert "set aside" not in output, output
        return self.titled(title)

    def drain(self):
        output = self.script("bifrost-watch", "--once").stdout
        errors = self.spool / "errors.log"
        assert not errors.exists() or "Traceback" not in errors.read_text(), errors.read_text()
        return output

    def tasks(self, *states):
        paths = (path for state in states or STATES for path in (self.spool / state).glob("task_*"))
        return [Task(self, name) for name in sorted({p.name for p in paths if p.is_dir()})]

    def script(self, name, *args, status=0, **options):
        options = {"env": self.env, "cwd": self.root, "input": "", **options}
        done = subprocess.run(
            [*self.through, BIN / name, *args],
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
        return done

    def start(self, name, *args, **options):
        """A script in the background. Its output goes to the file `process.log`."""
        log = self.root / f"{name}-{next(self._numbers)}.log"
        with log.open("wb") as output:
            options = {"env": self.env, "stdin": subprocess.PIPE, "cwd": self.root, **options}
            process = subprocess.Popen([BIN / name, *args], stdout=output, stderr=output, **options)
        process.log = log
        self._started.append(process)
        return process

    @contextmanager
    def serving(self, *args, **env):
        """A server of this world's own."""
        with connect([BIN / "bifrost-mcp", *args], self.env | env, self.root) as connection:
            yield connection

    def processes(self):
        """The live processes that this world started, at whatever remove."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                # A process that sets its title loses its environment, but not its folder.
                titled = process.name().startswith("bifrost-") and process.cwd() == str(self.root)
                marked = titled or process.environ().get(MARK) == str(self.home)
                if marked and process.status() != psutil.STATUS_ZOMBIE:
                    # Noted now, since it may be gone by the time a test asks.
                    process.seen = process.as_dict(["name", "cmdline", "memory_info"])
                    found.append(process)
        return found

    def process(self, title):
        """The one live process whose command line starts with `title`, such as bifrost-run."""

        def matching():
            with suppress(psutil.Error):
                return [p for p in self.processes() if " ".join(p.cmdline()).startswith(title)]

        (found,) = until(matching, title)
        return found

    def end_the_servers_descendants(self):
        """As opencode does when it leaves."""
        (server,) = [p for p in self.processes() if "bifrost-mcp" in " ".join(p.seen["cmdline"])]
        for process in server.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.terminate()

    def close(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        for process in self._started:
            process.kill()
            process.communicate()
