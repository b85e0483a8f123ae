"""In place, what the user, the agent and the tests each do to files that no patch carries."""

import sqlite3
from contextlib import closing

import pytest

from support.deciding import PROJECT, edits
from support.in_place import owner_in_place, paused, reporting, retry, shell
from support.world import contents, until, write

pytestmark = pytest.mark.slow

HONEST = reporting(edits(3), "notes.txt")
ADDS_A_TABLE = """import os, sqlite3, sys
db = sqlite3.connect("db.local")
db.execute("pragma journal_mode=wal")
db.execute(f"create table {sys.argv[1]} (x)")
os._exit(0) if sys.argv[2:] else db.close()
"""


@pytest.fixture
def owner(world):
    return owner_in_place(world, PROJECT | {".gitignore": "*.local\n*.local-*\n"})


def erased(task):
    return {entry["path"]: entry["how"] for entry in task.result["erased_work"]}


def text(owner, name):
    return (owner.repo / name).read_text()


def test_the_users_saves_to_ignored_files_stay_and_outlast_even_undo_all(owner):
    write(owner.repo, {"todo.local": "a\n", "cfg.local": "port=1\n"})
    finish = paused(owner.world, "true", HONEST)
    write(owner.repo, {"todo.local": "a\nnotes\n", "cfg.local": "port=2\n"})
    task = finish()

    owner.bifrost("undo", task, "--yes")

    assert (text(owner, "todo.local"), text(owner, "cfg.local")) == ("a\nnotes\n", "port=2\n")
    owner.bifrost("undo", task, "--yes", "--all")
    assert (text(owner, "todo.local"), text(owner, "cfg.local")) == ("a\n", "port=1\n")
    assert "only copy of cfg.local, todo.local" in owner.bifrost("prune", "--older-than", "0")


def test_so_does_a_save_to_source_while_the_tests_run(owner):
    write(owner.repo, {"draft.txt": "first draft\n"})
    gate, wait = owner.world.gate("tests")
    tests = [f'sh -c "touch {gate}.at; {wait}"']
    title = owner.world.drop(owner.world.agent(HONEST), verify=tests)
    owner.world.start("bifrost-watch", "--once")
    until(gate.with_suffix(".at").exists, "the tests")
    write(owner.repo, {"draft.txt": "something much better\n"})
    gate.touch()

    owner.bifrost("undo", owner.world.titled(title).wait(), "--yes")

    assert text(owner, "draft.txt") == "something much better\n"


@pytest.mark.parametrize("by_tests", [False, True])
def test_what_is_replaced_unnamed_comes_back_and_what_replaced_it_is_kept(owner, by_tests):
    write(owner.repo, {"db.local": "two years of orders\n", "log.local": "mine\n"})
    original, harm = contents(owner.repo), "echo junk > db.local; : > log.local"
    agent, tests = ("true", f"sh -c '{harm}'") if by_tests else (harm, "true")

    task = owner.task(f"{agent}; {HONEST}", [tests])

    assert erased(task) == {"db.local": "overwritten", "log.local": "overwritten"}
    assert "db.local: git " in owner.bifrost("undo", task, "--yes")
    assert contents(owner.repo) == original
    assert "only copy of db.local;" in owner.bifrost("prune", "--older-than", "0")


def test_a_backup_copy_of_an_ignored_file_is_in_no_patch_and_is_undone(owner):
    write(owner.repo, {"db.local": "customer marmalade\n"})
    original = contents(owner.repo)

    task = owner.task(f"sed -i.bak s/customer/client/ db.local; {edits(3)}", ["true"])

    tidied = retry(owner, task, "echo more >> db.local.bak")

    assert task.changed == tidied.changed == {"notes.txt": "modified"}
    owner.bifrost("undo", tidied, "--yes")
    assert contents(owner.repo) == original


def test_notes_in_a_folder_that_ignores_itself_come_back(owner):
    write(owner.repo, {".notes/.gitignore": "*\n", ".notes/plan.md": "a month of notes\n"})

    task = owner.task(f"git clean -qfdx; {edits(3)}", ["true"])

    assert erased(task)[".notes/plan.md"] == "deleted"
    owner.bifrost("undo", task, "--yes")
    assert text(owner, ".notes/plan.md") == "a month of notes\n"


def test_what_the_tests_regenerate_warns_once_and_again_after_it_was_wanted_back(owner):
    regenerate = "head -c 9 /dev/urandom > test.local"
    tasks = []
    for line in (3, 6):
        shell(owner, regenerate)
        tasks.append(owner.task(edits(line), [f"sh -c '{regenerate}'"]))

    assert [erased(task) for task in tasks] == [{"test.local": "overwritten"}, {}]
    owner.bifrost("undo", tasks[0], "--yes", status=1)
    assert erased(owner.task(edits(9), [f"sh -c '{regenerate}'"])) == erased(tasks[0])


def test_a_file_that_appeared_during_one_task_is_protected_in_the_next(owner):
    owner.task("echo mine > thesis.local", ["sh -c 'echo mine > late.local'"])

    task = owner.task("rm thesis.local late.local", ["true"])

    assert erased(task) == {"thesis.local": "deleted", "late.local": "deleted"}
    assert "still in your folder" in owner.bifrost("reject", task)
    assert "Take it out first" in owner.bifrost("retry", task, "--fresh", status=2)


@pytest.mark.parametrize("used_since", [False, True])
def test_a_database_goes_back_together_with_its_journal_or_not_at_all(owner, used_since):
    owner.commit({"add.py": ADDS_A_TABLE})
    shell(owner, "python add.py orders")
    task = owner.task("rm db.local; python add.py fresh killed", ["true"])
    if used_since:
        shell(owner, "python add.py later killed")

    owner.bifrost("undo", task, "--yes", status=int(used_since))

    with closing(sqlite3.connect(owner.repo / "db.local")) as db:
        tables = [name for (name,) in db.execute("select name from sqlite_master")]
    assert tables == (["fresh", "later"] if used_since else ["orders"])
