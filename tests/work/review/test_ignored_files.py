"""In place, the user's files that no patch carries are kept, and undo brings them back."""

import os

import pytest

from support.in_place import kill_the_runner, owner_in_place, paused, retry
from support.programs import require
from support.world import contents, until, write

pytestmark = pytest.mark.slow

IGNORE = "*.sqlite3\ndata/\n*.log\n.env\ndist/\nnode_modules/\n*.bin\n/app\n"
MINE = {"db.sqlite3": b"SQLite\0two years of orders", "data/a.csv": "1,2\n", "data/in/b.csv": "3\n"}
TOO_LARGE = 300 << 20


@pytest.fixture
def owner(world):
    made = owner_in_place(world, {".gitignore": IGNORE, "hello.txt": "hello\n"})
    write(made.repo, MINE)
    return made


def erased(task):
    return {entry["path"]: entry["how"] for entry in task.result["erased_work"]}


def stored_bytes(world):
    return sum(path.stat().st_size for path in (world.spool / "snapshots").rglob("*.pack"))


@pytest.mark.parametrize("sandbox", ["off", "required"])
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("rm db.sqlite3", {"db.sqlite3": "deleted"}),
        (": > db.sqlite3", {"db.sqlite3": "overwritten"}),
        ("rm -r data; echo x > data", {"data/a.csv": "deleted", "data/in/b.csv": "deleted"}),
        ("git clean -qfdx", dict.fromkeys(MINE, "deleted")),
    ],
)
def test_what_the_agent_destroys_is_a_finding_and_comes_back(owner, sandbox, script, expected):
    owner.world.configure(sandbox=sandbox)
    (owner.repo / "db.sqlite3").chmod(0o640)
    original = contents(owner.repo)

    task = owner.task(f"echo edited > hello.txt; {script}", ["true"])

    assert (erased(task), task.troubles["erased_work"]) == (expected, "warn")
    left = contents(owner.repo)
    assert "keeps no copy" not in owner.bifrost("undo", task, "--yes")
    assert contents(owner.repo) == original
    assert (owner.repo / "db.sqlite3").stat().st_mode & 0o777 == 0o640
    assert "Its change was undone." in owner.bifrost("show", task)
    owner.bifrost("redo", task)
    assert contents(owner.repo) == left


def test_what_the_tests_destroy_comes_back_too(owner):
    write(owner.repo, {"draft.txt": "not committed\n"})
    original = contents(owner.repo)

    task = owner.task("echo edited > hello.txt", ["git clean -qfdx"])

    assert erased(task) == dict.fromkeys([*MINE, "draft.txt"], "deleted")
    assert task.result["summary"].startswith("The tests erased uncommitted work in ")
    owner.bifrost("undo", task, "--yes")
    assert contents(owner.repo) == original


def test_so_does_uncommitted_source_that_the_patch_cannot_show_as_lost(owner):
    write(owner.repo, {"hello.txt": "an hour of work\n", "draft.txt": "not committed\n"})
    original = contents(owner.repo)

    task = owner.task("yes | head -c 40000000 > draft.txt", ["sh -c 'echo hello > hello.txt'"])

    assert erased(task) == {"draft.txt": "overwritten", "hello.txt": "overwritten"}
    owner.bifrost("undo", task, "--yes")
    assert contents(owner.repo) == original


@pytest.mark.parametrize("during", ["agent", "tests"])
def test_it_comes_back_after_the_runner_was_killed(owner, during):
    world, original = owner.world, contents(owner.repo)
    if during == "agent":
        paused(world, "rm db.sqlite3")
    else:
        paused(world, "true", verify=["sh -c 'rm db.sqlite3; sleep 999'"])
        world.gate()[0].touch()
        until(lambda: not (owner.repo / "db.sqlite3").exists(), "the tests")

    task = kill_the_runner(world)

    assert (task.result["failure_reason"], erased(task)) == (
        "interrupted",
        {"db.sqlite3": "deleted"},
    )
    owner.bifrost("undo", task, "--yes")
    assert contents(owner.repo) == original


def test_a_secret_and_a_large_file_come_back_and_are_shown_nowhere(owner, client):
    write(owner.repo, {".env": "NOTE=marmalade\n", "weights.bin": b"marmalade" * (4 << 20)})
    (owner.repo / ".env").chmod(0o600)
    original = contents(owner.repo)

    task = owner.task("echo NOTE=other > .env; rm weights.bin", ["true"])

    assert erased(task) == {".env": "overwritten", "weights.bin": "deleted"}
    tools = ("get_diff", "get_result", "get_task_summary", "audit_task")
    said = [str(client.call(tool, task_id=task.id)) for tool in tools]
    said += [owner.bifrost("show", task), owner.bifrost("undo", task, "--yes")]
    said += [path.read_text() for path in task.path.iterdir()]
    assert "marmalade" not in "".join(said)
    assert contents(owner.repo) == original
    assert (owner.repo / ".env").stat().st_mode & 0o777 == 0o600


def test_accepting_commits_none_of_them(owner):
    task = owner.task("echo edited > hello.txt; echo more >> data/a.csv; rm db.sqlite3", ["true"])

    owner.bifrost("accept", task, "--force", "--branch", "taken")

    assert owner.files_of("taken") == ["hello.txt"]


def test_logs_builds_and_dependencies_make_no_honest_task_warn(owner):
    bulk = {name: os.urandom(1 << 20) for name in ("dist/old.js", "node_modules/x/data")}
    write(owner.repo, {"test.log": "one\n", "run.log": "one\n", "app": b"\x7fELF1", **bulk})
    (owner.repo / "app").chmod(0o755)
    tests = (
        "echo two >> test.log; echo two > run.log; echo 5 >> data/a.csv; echo 2 > app; rm -r dist"
    )

    task = owner.task("echo edited > hello.txt", [f"sh -c '{tests}'"])

    assert (task.troubles, erased(task)) == ({}, {})
    assert stored_bytes(owner.world) < 1 << 20
    write(owner.repo, {"test.log": "one\ntwo\nthree\n"})
    owner.bifrost("undo", task, "--yes")
    assert (owner.repo / "test.log").read_text() == "one\ntwo\nthree\n"


def test_a_file_that_the_last_tasks_tests_made_is_not_the_users_until_they_touch_it(owner):
    tests = ["sh -c 'head -c 9 /dev/urandom > test.sqlite3'"]
    owner.task("echo 1 > hello.txt", tests)

    assert owner.task("echo 2 >> hello.txt", tests).troubles == {}
    write(owner.repo, {"test.sqlite3": "filled by hand"})
    assert erased(owner.task("echo 3 >> hello.txt", tests)) == {"test.sqlite3": "overwritten"}


def test_what_the_users_own_programs_rewrite_can_be_excused(owner):
    owner.world.configure(ignorePaths=["app/db.sqlite3"])
    finish = paused(owner.world, "echo edited > hello.txt")
    write(owner.repo, {"db.sqlite3": "a new order"})

    task = finish()

    owner.bifrost("undo", task, "--yes")
    assert (task.troubles, (owner.repo / "db.sqlite3").read_text()) == ({}, "a new order")


def test_a_file_that_was_made_again_since_is_not_overwritten(owner):
    task = owner.task("rm db.sqlite3", ["true"])
    write(owner.repo, {"db.sqlite3": "new orders"})

    assert "to read it as it was" in owner.bifrost("undo", task, "--yes", status=1)

    assert (owner.repo / "db.sqlite3").read_text() == "new orders"


def test_prune_keeps_the_only_copy_and_the_next_task_reads_nothing_again(owner):
    world = owner.world
    first = owner.task("echo 1 > hello.txt", ["true"])
    owner.git("commit", "-qam", "Taken")
    hook = (
        "import sys; sys.addaudithook(lambda e, a: e == 'open' and '.csv' in str(a[0]) and 1 / 0)"
    )
    write(world.root, {"hook/sitecustomize.py": hook})
    world.env["PYTHONPATH"] = str(world.root / "hook")
    task = owner.task("rm -r data", ["true"])
    del world.env["PYTHONPATH"]

    said = owner.bifrost("prune", "--older-than", "0")

    assert f"kept {task.id}: it has the only copy of data/a.csv, data/in/b.csv" in said
    assert first.id not in {each.id for each in world.tasks()}
    owner.bifrost("undo", task, "--yes")
    assert (owner.repo / "data/in/b.csv").read_text() == "3\n"
    assert owner.bifrost("prune", "--older-than", "0") == "Removed 1 task.\n"


def test_a_retry_still_reports_it_and_brings_it_back(owner):
    original = contents(owner.repo)
    first = owner.task("rm db.sqlite3; echo 9 > data/a.csv", ["true"])

    second = retry(owner, first, "echo edited > hello.txt")

    assert erased(second) == {"db.sqlite3": "deleted", "data/a.csv": "overwritten"}
    owner.bifrost("prune", "--older-than", "0")
    owner.bifrost("undo", second, "--yes")
    assert contents(owner.repo) == original


@pytest.mark.parametrize("count", [1, 2100])
def test_in_the_sandbox_what_is_too_large_to_keep_is_read_only(owner, count):
    require("bwrap")
    owner.world.configure(sandbox="required")
    for number in range(count):
        write(owner.repo, {(name := f"data/big/{number}"): ""})
        os.truncate(owner.repo / name, TOO_LARGE)
    script = (
        "echo x > data/big/0; rm -f data/big/0; mv data/big gone; mv data gone; echo x > data/c"
    )

    task = owner.task(script, ["sh -c '! truncate -s 0 data/big/0'"])

    assert (task.status, erased(task)) == ("done", {})
    assert (owner.repo / "data/big/0").stat().st_size == TOO_LARGE
    assert (owner.repo / "data/c").exists()


def test_one_that_the_owner_made_writable_is_said_to_be_lost(owner):
    require("bwrap")
    owner.world.configure(sandbox="required", sandboxAllow={"write": ["db.sqlite3"]})
    os.truncate(owner.repo / "db.sqlite3", TOO_LARGE)

    task = owner.task(": > db.sqlite3", ["true"])

    assert task.result["summary"].startswith(
        "The agent erased db.sqlite3, of which Bifrost keeps no"
    )
    assert "keeps no copy: db.sqlite3" in owner.bifrost("undo", task, "--yes")


def test_in_the_sandbox_a_change_to_a_secret_is_the_users(owner):
    require("bwrap")
    owner.world.configure(sandbox="required")
    write(owner.repo, {".env": "A=1\n"})
    finish = paused(owner.world, "echo edited > hello.txt")
    write(owner.repo, {".env": "A=2\n"})

    task = finish()

    owner.bifrost("undo", task, "--yes")
    assert (erased(task), (owner.repo / ".env").read_text()) == ({}, "A=2\n")
