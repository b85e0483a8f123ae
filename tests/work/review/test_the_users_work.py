"""In place, the user works beside the agent. Undo and prune must not take what is theirs."""

import json
import os
import subprocess

import pytest

from support.meddling import bifrost, printed_contents
from support.programs import require, unavailable
from support.world import BIN, contents, git, until, write

pytestmark = pytest.mark.slow

REPORT = """echo '{"files_changed": ["hello.txt"], "tests": "not_run"}'"""


def beside_the_user(world, script, files, **entry):
    """A task during which the user saves these files."""
    gate, wait = world.gate()
    agent = world.agent(f"{script}; echo started >&2; {wait}", **entry)
    title = world.drop(agent, verify=["true"])
    world.start("bifrost-watch", "--once")
    logs = "running/*/stderr.log"
    until(lambda: any(log.stat().st_size for log in world.spool.glob(logs)), "the agent")
    write(world.workspace / "app", files)
    gate.touch()
    return world.titled(title).wait()


def as_claude(world, script, *tool_calls):
    """A stand-in that does what `script` says, and prints claude's events for these calls."""
    blocks = [{"type": "tool_use", "id": "1", "name": n, "input": given} for n, given in tool_calls]
    events = [
        {"type": "assistant", "message": {"content": blocks}},
        {"type": "result", "result": "Done."},
    ]
    lines = "\n".join(map(json.dumps, events))
    program = world.root / "agents" / "claude"
    program.write_text(f"#!/bin/sh\n{script}\ncat <<'END'\n{lines}\nEND\n")
    program.chmod(0o755)
    world.configure(agents={"claude": {"profile": "claude", "command": str(program)}})
    return world.run("claude", verify=["true"])


def prune(world, *options):
    return world.script("bifrost", "prune", "--older-than", "0", *options).stdout


def test_a_file_that_the_agent_did_not_name_is_marked_and_undo_leaves_it(world, client):
    repo = world.repo()
    script = f"echo agent > hello.txt; echo 'I left your notes.md alone.'; {REPORT}"
    task = beside_the_user(world, script, {"notes.md": "ideas\n"})

    summary = client.call("get_task_summary", task_id=task.id)
    assert "Not named by the agent, so possibly the user's: notes.md." in summary["warnings"]
    assert summary["verdict"] == "pass"
    assert "+1 -0, not named by the agent" in world.script("bifrost", "show", task.id).stdout
    assert "leave   notes.md" in bifrost(world, "undo", task).stdout
    assert contents(repo) == {"hello.txt": (b"hello\n", False), "notes.md": (b"ideas\n", False)}
    assert "Left as it was: notes.md" in world.script("bifrost", "show", task.id).stdout

    assert printed_contents(bifrost(world, "undo", task, "--all").stdout) == [b"ideas\n"]
    assert not (repo / "notes.md").exists()
    assert "only copy of notes.md; --only-copies drops it" in prune(world)
    bifrost(world, "redo", task)
    assert contents(repo) == {"hello.txt": (b"agent\n", False), "notes.md": (b"ideas\n", False)}


def test_with_nothing_to_go_by_undo_takes_all_and_says_how_to_get_each_file_back(world):
    repo = world.repo()
    task = beside_the_user(world, "echo agent > hello.txt; echo Done", {"notes.md": "ideas\n"})

    output = bifrost(world, "undo", task).stdout

    assert contents(repo) == {"hello.txt": (b"hello\n", False)}
    assert printed_contents(output) == [b"agent\n", b"ideas\n"]
    assert "bifrost redo" in output
    assert "with the only copy of an earlier version of hello.txt, notes.md" in prune(world)
    assert list((world.spool / "history").iterdir()) == []


def test_shell_commands_name_files_and_a_formatter_costs_no_verdict(world):
    names = ["my file.txt", "src/a.py", "lib/b.js", "old/c", "deep/er/d", "formatted.py", "README"]
    repo = world.repo(files={name: f"{name}\n" for name in [*names, "docs/README"]})
    commands = ["sed -i s/a/b/ src/*.py", "rm -r lib", "mv old new", "(cd deep && echo x > er/d)"]
    unseen = "echo x | tee -a formatted.py README docs/README 'my file.txt' src/mine.py >&2"

    task = as_claude(
        world,
        "; ".join([*commands, unseen]),
        *(("Bash", {"command": command}) for command in [*commands, "ruff format .", "ls docs"]),
        *(("Edit", {"file_path": str(repo / name)}) for name in ("my file.txt", "README")),
        ("Read", {"file_path": "formatted.py"}),
    )

    assert task.load("changed-files")["not_named"] == ["docs/README", "formatted.py", "src/mine.py"]
    assert task.troubles == {}


def test_work_that_an_agent_erased_without_naming_it_is_brought_back(world):
    write(repo := world.repo(), {"hello.txt": "an hour of work\n", "notes.md": "ideas\n"})
    original, command = contents(repo), "git reset -q --hard; git clean -qf"
    task = as_claude(world, command, ("Bash", {"command": command}))
    assert f"kept {task.id}: it has the only copy of hello.txt, notes.md" in prune(world)

    bifrost(world, "undo", task)

    assert contents(repo) == original
    assert prune(world) == "Removed 1 task.\n"


def test_prune_drops_an_only_copy_when_asked_and_says_so(world):
    write(repo := world.repo(), {"notes.md": "ideas\n", "safe.md": "later committed\n"})
    task = world.run("rm notes.md safe.md")
    write(repo, {"elsewhere.md": "later committed\n"})
    git(repo, "add", "-A")

    assert prune(world, "--only-copies").splitlines() == [
        f"removing {task.id}, with the only copy of an earlier version of notes.md",
        "Removed 1 task.",
    ]


def test_an_ignored_file_that_was_moved_to_a_tracked_name_is_moved_back(world):
    repo = world.repo(files={".gitignore": "local*\n", "tracked.cfg": "tracked\n"})
    write(repo, {"local.cfg": "mine\n", "local/a": "a\n", "local/b": "bb\n", "local.2": "two\n"})
    original = contents(repo)
    task = world.run("mv local.cfg app.cfg; mv local public; mv local.2 tracked.cfg")
    moved = contents(repo)

    bifrost(world, "undo", task)
    assert contents(repo) == original
    bifrost(world, "redo", task)
    assert contents(repo) == moved


def test_what_may_be_the_last_of_a_file_with_no_copy_stays(world):
    write(repo := world.repo(files={".gitignore": "local*\n"}), {"local.cfg": "mine\n"})
    os.truncate(repo / "local.cfg", 300 << 20)
    task = world.run("head -1 local.cfg | sed s/mine/ours/ > app.cfg; rm local.cfg")

    assert "may be all that is left of local.cfg" in bifrost(world, "undo", task).stdout

    assert (repo / "app.cfg").read_text() == "ours\n"


def test_work_overwritten_just_before_the_disk_filled_is_restored_once_there_is_room(world):
    """The spool lies on a small filesystem, in a mount namespace of the test's own."""
    repo = world.repo(files={"hello.txt": "hello\n", "later.txt": "later\n"})
    write(repo, {"hello.txt": "an hour of work\n", "notes.md": "ideas\n"})
    (world.root / "disk").mkdir()
    world.configure(spoolDir=str(world.root / "disk/spool"))
    agent = world.agent(
        "head -c 1300000 /dev/urandom > hello.txt; rm notes.md; cat /dev/zero > ../../disk/filler"
    )
    steps = f"""mount -t tmpfs -o size=5m disk disk || exit 77
        echo Go | {BIN}/bifrost submit --repo app --agent {agent} && {BIN}/bifrost-watch --once &&
        rm disk/filler && {BIN}/bifrost prune --older-than 0 && echo mine > work/app/later.txt &&
        ! {BIN}/bifrost undo last --yes && {BIN}/bifrost show last"""

    done = subprocess.run(
        [require("unshare"), "-rm", "sh", "-c", steps],
        cwd=world.root,
        env=world.env,
        capture_output=True,
        text=True,
    )

    if done.returncode == 77 or "unshare:" in done.stderr:
        unavailable("Mount namespaces are not allowed")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "failed (disk_full)" in done.stdout
    assert {name: content for name, (content, _) in contents(repo).items()} == {
        "hello.txt": b"an hour of work\n",
        "notes.md": b"ideas\n",
        "later.txt": b"mine\n",
    }
    assert "Left as it was: later.txt, any file that the task added." in done.stdout
