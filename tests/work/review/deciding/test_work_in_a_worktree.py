"""What the user does in a task's worktree outlasts `accept`, `reject` and `prune`."""

import subprocess

import pytest

from support.deciding import LINES, Owner, edits

pytestmark = pytest.mark.slow

# What the user does there, and the name by which they would know it.
WORK = {
    "an edit": ("echo mine >> words.py", "words.py"),
    "an old file moved in": ("echo mine > ../x; touch -t 200101010000 ../x; mv ../x aged", "aged"),
    "an ignored file": ("echo mine > my.local", "my.local"),
    "a folder that ignores itself": ("mkdir .my; echo \\* | tee .my/.gitignore .my/todo", "todo"),
    "a commit": ("git commit -qam Polished", "Polished"),
    "a stash": ("echo mine > words.py; git stash push -qm Later words.py", "Later"),
    "a commit on no branch": (
        "git checkout -q --detach; git commit -q --allow-empty -m Idea; git checkout -q main",
        "Idea",
    ),
}
PRUNE = ("prune", "--older-than", "0", "--unapplied")


def work_in(owner, task, script):
    folder = owner.world.spool / "worktrees" / task.id / "app"
    subprocess.run(["sh", "-ec", script], cwd=folder, env=owner.world.env, check=True)
    return folder


def left(owner):
    return sorted(
        path.name for path in (owner.world.spool / "worktrees").iterdir() if path.is_dir()
    )


@pytest.mark.parametrize("command", ["accept", "reject"])
def test_it_is_named_and_kept_until_the_user_drops_it(owner, command):
    tasks = {name: owner.task(edits(3), ["true"]) for _, name in WORK.values()}
    for script, name in WORK.values():
        work_in(owner, tasks[name], script)

    for name, task in tasks.items():
        assert name in owner.bifrost(command, task).partition("worktrees")[2]

    folders, said = left(owner), owner.bifrost(*PRUNE).splitlines()
    assert left(owner) == folders
    assert len(folders) == len(WORK)
    dropped = owner.bifrost(*PRUNE, "--only-copies").splitlines()
    for name, task in tasks.items():
        for lines, verb in ((said, "kept"), (dropped, "removing")):
            assert any(line.startswith(f"{verb} {task.id}") and name in line for line in lines)
    assert left(owner) == []


def test_it_is_kept_in_the_worktree_of_a_task_that_a_retry_settled(owner):
    task = owner.task(edits(3), ["true"])
    folder = work_in(owner, task, "echo mine > new.txt")
    owner.bifrost("retry", task, "--wait")
    owner.bifrost("accept", "last")

    assert "new.txt" in owner.bifrost(*PRUNE)

    assert (folder / "new.txt").read_text() == "mine\n"


def test_looking_around_and_what_the_user_has_elsewhere_keep_nothing(owner):
    looked = owner.task(f"{edits(3)}; echo agent > data.local", ["true"])
    fetched = owner.task(edits(4), ["true"])
    work_in(
        owner, looked, "git status; touch *.py *.txt; python -m unittest; git checkout -qb other"
    )
    folder = work_in(owner, fetched, "echo mine > new.txt; git add -A; git commit -qm Mine")
    owner.git("pull", "--ff-only", str(folder), "main")
    owner.bifrost("reject", looked)

    assert "Removed 1 task" in owner.bifrost("prune", "--older-than", "0")
    assert "only copy" not in owner.bifrost(*PRUNE)

    assert left(owner) == []


def test_it_is_found_beside_the_folder_that_a_task_was_given(world):
    owner = Owner(world, {"top.txt": "top\n", "pkg/notes.txt": LINES})
    task = owner.task(edits(3), ["true"], repo="app/pkg")
    work_in(owner, task, "touch pkg/notes.txt; echo mine >> top.txt")

    assert owner.bifrost("reject", task).endswith(".kept: app/top.txt.\n")
    assert "app/top.txt; --only-copies" in owner.bifrost(*PRUNE)
