"""A run in a fresh checkout is kept for a day, by all that could change it."""

import json

import pytest

from bifrost.base import clock
from support.calc import DOCS
from support.programs import require
from support.world import git, write

pytestmark = pytest.mark.slow
FILES = {".gitignore": "data\nnode_modules\n", "a.txt": "1\n"}


@pytest.fixture
def is_cached(world):
    """Whether the next task's run on the base comes from the cache."""
    write(world.repo(files=FILES), {"data": "1", "node_modules/plus/index.js": "1"})
    world.configure(defaultIsolation="worktree", repos={"app": {"copyPaths": ["data"]}})

    def is_cached(command="true"):
        return world.run(DOCS, verify=[command], baseline=True).load("baseline")["cached"]

    return is_cached


def test_each_thing_that_could_change_a_run_renews_it(world, is_cached):
    require("bwrap")
    repo = world.workspace / "app"
    changes = {
        "the tree": lambda: write(repo, {"a.txt": "2\n"}),
        "an empty folder": (repo / "out").mkdir,
        "a copied file": lambda: write(repo, {"data": "2"}),
        "a package": lambda: write(repo, {"node_modules/plus/index.js": "22"}),
        "a variable": lambda: world.env.update(TZ="Asia/Tokyo"),
        "the sandbox": lambda: world.configure(sandbox="required"),
        "its network": lambda: world.configure(verifyNetwork=False),
        "what it shows": lambda: world.configure(sandboxAllow={"env": ["MORE"]}),
    }
    assert [is_cached(), is_cached(), is_cached("ls")] == [False, True, False]

    for name, change in changes.items():
        change()
        assert not is_cached(), name

    git(repo, "commit", "-qam", "The same files")
    world.env["NOT_PASSED_IN"] = "1"
    assert is_cached()


def test_a_run_of_yesterday_and_a_damaged_one_are_made_again(world, is_cached):
    is_cached()
    for path in (world.spool / "cache").iterdir():
        run = json.loads(path.read_text())
        run["record"]["started_at"] = clock.at(path.stat().st_mtime - 86_401)
        path.write_text(json.dumps(run))
    assert [is_cached(), is_cached()] == [False, True]

    for path in (world.spool / "cache").iterdir():
        path.write_text("{")
    assert not is_cached()


def test_a_failure_for_want_of_something_outside_is_not_kept(is_cached):
    missing = "python -c 'import not_installed_yet'"

    assert [is_cached(c) for c in (missing, missing, "false", "false")] == [False] * 3 + [True]


def test_other_held_back_tests_are_another_run(world):
    require("bwrap")
    world.configure(heldBackTests=True, sandbox="required", defaultIsolation="worktree")
    world.repo(files={"test_a.py": "def test_a(): pass\n"})

    def run(value):
        held = {"test_held.py": f"def test_held(): assert {value}\n"}
        return world.run(DOCS, verify=["python -m pytest -q"], held_back_tests=held)

    first, same, other = run(True), run(True), run(False)

    assert ["same files" in task.text("held-back.log") for task in (first, same)] == [False, True]
    assert other.load("verify")["held_back"]["status"] == "failed"
