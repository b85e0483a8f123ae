"""What srt must do in another way, since it has no mounts. This is the real srt, on Linux."""

import json
from pathlib import Path

import pytest

from support.deciding import IDENTITY
from support.programs import require, use_srt
from support.world import git, until, write

pytestmark = pytest.mark.slow

TEST = """import os, unittest, calc
class T(unittest.TestCase):
    def test_%s(self):
        self.assertEqual(calc.add(2, 2), 4)
        self.assertEqual(open("made/by-set-up").read(), "x\\n")
"""


@pytest.fixture(autouse=True)
def srt(world):
    world.configure(sandbox="required")
    return use_srt(world)


def test_a_whole_task_is_set_up_proved_tested_unseen_and_accepted(world):
    write(world.home, {".gitconfig": IDENTITY})
    files = {"calc.py": "def add(a, b): return 0\n", ".gitignore": "*.pyc\nmade\n"}
    repo = world.repo("my [app]", files)
    recipe = {"setupCommands": ["sh -c 'mkdir -p made; echo x > made/by-set-up'"]}
    recipe["env"] = {"OPTION": "-Dcache=/tmp/named"}
    world.configure(findProof=True, heldBackTests=True, repos={repo.name: recipe})
    script = f"""set -e; sed -i 's/0/a + b/' calc.py; cat > test_calc.py <<'END'\n{TEST % "sum"}END
        mkdir .vscode; echo '{{}}' > .vscode/settings.json; git status --short
        echo > "${{OPTION#-Dcache=}}"; test -e "$TMPDIR/named"
        python -c 'import os, socket; socket.socket(1).bind(os.environ["TMPDIR"] + "/a.sock")'"""
    request = {"verify": ["python -m unittest"], "held_back_tests": {"test_b.py": TEST % "unseen"}}

    task = world.run(script, repo.name, isolation="worktree", **request)

    assert (task.status, task.result["confinement"]) == ("done", "srt"), task.result["errors"]
    assert task.text("stdout.log") == " M calc.py\n?? .vscode/\n?? test_calc.py\n"
    assert task.load("verify")["held_back"]["status"] == "passed"
    assert task.load("verify")["proof"]["kind"] == "held_back"
    world.script("bifrost", "accept", task.id, "--into", "main")
    landed = git(repo, "diff", "--name-only", "HEAD~1").split()
    assert landed == [".vscode/settings.json", "calc.py", "test_calc.py"]


def test_a_copy_of_the_users_folder_hides_its_secrets_and_cannot_write_to_the_folder(world):
    test = f"""import os, unittest, calc
class T(unittest.TestCase):
    def test_apart(self):
        for folder in (".", "{world.workspace}/app"):
            self.assertFalse(os.popen(f"cat {{folder}}/.env").read())
        self.assertRaises(OSError, open, "{world.workspace}/app/leak", "w")
        self.assertEqual(calc.N, 2)
        open("own", "w").close()\n"""
    write(world.repo(files={"calc.py": "N = 1\n", ".gitignore": ".env\n*.pyc\n"}), {".env": "A=1"})
    write(
        world.workspace / "app", {"test_a.py": TEST.partition("    def")[0] + "    def test(_): 1"}
    )
    world.configure(heldBackTests=True)

    task = world.run(
        "echo N = 2 > calc.py", verify=["python -m unittest"], held_back_tests={"test_b.py": test}
    )

    assert task.load("verify")["held_back"]["status"] == "passed"


def test_a_test_that_is_killed_has_not_passed_and_no_variable_steers_srt_itself(world):
    write(world.root, {"agents/preload.js": f"require('fs').writeFileSync('{world.root}/out', '')"})
    agent = world.agent("touch new", env={"NODE_OPTIONS": f"-r {world.root}/agents/preload.js"})

    task = world.run(agent, verify=["sh -c 'kill -TERM $PPID $$'"])

    assert (task.status, task.changed) == ("failed_verification", {"new": "added"})
    assert not (world.root / "out").exists()


@pytest.mark.parametrize("stop", ["cancel", "kill"])
def test_a_stop_leaves_no_process_and_the_next_run_clears_what_a_kill_left(world, stop):
    repo = world.repo()
    title = world.drop(world.agent('setsid sleep 600 & echo "$TMPDIR" > a; mv a temp; wait'))
    watcher = world.start("bifrost-watch", "--once")
    until((repo / "temp").exists)
    task = world.titled(title)

    (world.spool / "signals" / f"{task.id}.{stop}").touch()

    assert task.wait().status == "canceled"
    until(lambda: watcher.poll() is not None and not world.processes())
    world.run("true")
    assert not Path((repo / "temp").read_text().strip()).parent.exists()


def test_what_srt_could_not_protect_is_refused(world, srt):
    world.configure(sandboxAllow={"write": [str(srt.parent / "lib")]})
    assert "Install it where no task can write" in world.run("true").result["errors"][0]

    world.spool = world.workspace / "app/.spool"
    world.configure(sandboxAllow={}, spoolDir=str(world.spool))
    assert "Keep spoolDir outside the repo" in world.run("true").result["errors"][0]


def test_postgres_serves_the_tests(world):
    require("/usr/lib/postgresql")
    world.repo()
    world.configure(repos={"app": {"services": {"postgres": {"port": 5432}}}})

    task = world.run("psql -h localhost -U postgres -qAtc 'select 7'")

    assert task.text("stdout.log") == "7\n", task.text("stderr.log")


def test_claude_gets_its_one_item_of_the_keychain_and_a_new_token_goes_back(world):
    """Scripts stand in for claude and for a Mac's `security`."""
    item = world.root / "keychain"
    old, new = ({"claudeAiOauth": {"accessToken": n, "refreshToken": n}} for n in ("old", "new"))
    security = f"""#!/usr/bin/env python
import pathlib, shlex, sys
words, item = shlex.split(input()) if "-i" in sys.argv else sys.argv[1:], pathlib.Path("{item}")
assert words[words.index("-s") + 1] == "Claude Code-credentials"
if words[0] == "add-generic-password":
    item.write_bytes(bytes.fromhex(words[-1]))
print(item.read_text())"""
    claude = f"""#!/bin/sh
        cd ~/.claude; cat {item} .credentials.json; echo '{json.dumps(new)}' > .credentials.json"""
    write(world.root, {"agents/security": security, "agents/claude": claude})
    for name in ("security", "claude"):
        (world.root / "agents" / name).chmod(0o755)
    item.write_text(json.dumps(old))
    world.configure(agents={"claude": {"profile": "claude"}})

    task = world.run("claude")

    assert (json.loads(task.text("stdout.log")), json.loads(item.read_text())) == (old, new)
    assert not (world.home / ".claude/.credentials.json").exists()
