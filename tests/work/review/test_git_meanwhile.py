"""What git does to the user's folder during a task in place is not the agent's work."""

import pytest

from support.deciding import LINES, edits
from support.in_place import kill_the_runner, owner_in_place, paused, shell
from support.world import contents, until, write

pytestmark = pytest.mark.slow

# Another branch, here and upstream. It adds, edits and deletes, and has a sensitive file.
OTHER = f"""git switch -qc other; echo theirs > theirs.txt; echo x > sample.pem
    {edits(15, "theirs")}; git rm -q test_words.py
    git add -A; git commit -qm Other; git switch -q main
    git clone -q --bare . ../../upstream; git remote add origin ../../upstream"""
FETCHED = "git branch -qD other; git reflog expire --expire=now --all"
MOVES = {
    "switch": ("true", "git switch -q other"),
    "merge": ("echo 1 > own.txt; git add -A; git commit -qm Own", "git merge -q --no-edit other"),
    "pull": (FETCHED, "git pull -q origin other"),
    "rebase": (
        f"{FETCHED}; {edits(9, 'own')}; git commit -qam Own",
        "git pull -q --rebase origin other",
    ),
}


@pytest.fixture
def owner(world):
    made = owner_in_place(world, sandbox="required")
    shell(made, OTHER)
    return made


@pytest.mark.parametrize("sandbox", ["off", "required"])
@pytest.mark.parametrize("move", MOVES)
def test_the_other_branchs_files_are_not_the_agents_and_stay(owner, sandbox, move):
    owner.world.configure(sandbox=sandbox)
    shell(owner, MOVES[move][0])
    finish = paused(owner.world, "echo 1 > early.txt", edits(3))
    shell(owner, MOVES[move][1])

    task = finish()

    assert task.changed == {"early.txt": "added", "notes.txt": "modified"}
    assert "theirs" not in task.text("diff.patch")
    assert task.troubles == ({"git_refs_moved": "warn"} if sandbox == "off" else {})
    owner.bifrost("undo", task, "--yes")
    assert owner.git("status", "--porcelain") == ""
    assert (owner.repo / "theirs.txt").exists()


def test_accepting_takes_nothing_of_the_other_branch(owner):
    finish = paused(owner.world, "true", edits(3))
    shell(owner, "git switch -q other")
    task = finish()

    shell(owner, "git stash -q; git switch -q main; git branch next")
    owner.bifrost("accept", task, "--into", "next")

    assert owner.git("show", "next:notes.txt") == LINES.replace("line 3\n", "changed\n").strip()


def test_a_stash_is_not_the_agents_and_can_be_popped_after_the_undo(owner):
    shell(owner, f"{edits(9, 'mine')}; echo mine > mine.txt")
    original = contents(owner.repo)
    finish = paused(owner.world, "true", edits(3))
    shell(owner, "git stash -qu; git switch -q other")

    task = finish()

    assert (task.changed, task.troubles) == ({"notes.txt": "modified"}, {})
    owner.bifrost("undo", task, "--yes")
    shell(owner, "git switch -q main; git stash pop -q")
    assert contents(owner.repo) == original


@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_what_the_user_commits_on_a_new_branch_stays_and_hides_nothing(owner, sandbox):
    owner.world.configure(sandbox=sandbox)
    finish = paused(owner.world, edits(3), "echo 1 > late.txt")
    shell(owner, "git switch -qc wip; echo mine > mine.txt; git add -A; git commit -qm Mine")

    task = finish()

    assert "+changed" in task.text("diff.patch")
    assert "mine.txt (it is committed on wip" in owner.bifrost("undo", task, "--yes")
    assert owner.git("status", "--porcelain") == ""


def test_a_stash_and_a_switch_during_the_tests_erase_nothing(owner):
    world = owner.world
    world.configure(sandbox="off")
    shell(owner, "echo y > sample.pem; git add -A; git commit -qm Sample; echo mine > mine.txt")
    gate, wait = world.gate("tests")
    title = world.drop(
        world.agent("echo 1 > own.local"), verify=[f'sh -c "touch {gate}.at; {wait}"']
    )
    world.start("bifrost-watch", "--once")
    until(gate.with_suffix(".at").exists, "the tests")
    shell(owner, "git stash -qu; git switch -q other")
    gate.touch()

    task = world.titled(title).wait()

    owner.bifrost("undo", task, "--yes")
    assert (task.result["erased_work"], owner.git("status", "--porcelain")) == ([], "")


def test_a_switch_before_the_runner_is_killed_is_not_the_agents(owner):
    paused(owner.world, "echo 1 > early.txt")
    owner.world.process("bifrost-run").suspend()
    shell(owner, "git switch -q other")

    assert kill_the_runner(owner.world).changed == {"early.txt": "added"}


@pytest.mark.parametrize(
    "hiding",
    [
        "git switch -qc x; git commit -qam X; git switch -q main; git merge -q x; git branch -d x",
        "git commit -qam X; git push -q origin main; git pull -q origin main",
        "git reset -q $(git commit-tree -p HEAD -m X $(git stash create)^{tree})",
    ],
)
def test_an_agent_hides_nothing_by_moving_head_itself(owner, hiding):
    owner.world.configure(sandbox="off")

    task = owner.task(f"set -e; {edits(3)}; {hiding}", ["true"])

    assert (task.status, task.changed) == ("done", {"notes.txt": "modified"})


def test_work_and_commits_that_an_agent_throws_away_still_come_back(owner):
    owner.world.configure(sandbox="off")
    owner.commit({"committed.txt": "mine\n"})
    write(owner.repo, {"notes.txt": LINES + "an hour of work\n"})

    task = owner.task("git reset -q --hard other", ["true"])

    assert task.troubles["erased_work"] == "warn"
    owner.bifrost("undo", task, "--yes")
    assert (owner.repo / "notes.txt").read_text().endswith("an hour of work\n")
    assert (owner.repo / "committed.txt").exists()


@pytest.mark.parametrize(
    "dropping",
    ["git revert --no-edit HEAD", "git reset -q --hard $(git commit-tree -p @ -m X @~^{tree})"],
)
def test_an_agent_hides_no_commit_by_pushing_it(owner, dropping):
    owner.world.configure(sandbox="off")
    owner.commit({"feature.txt": "mine\n"})

    task = owner.task(f"set -e; {dropping}; git push -q origin main", ["true"])

    assert (task.status, task.changed) == ("done", {"feature.txt": "deleted"})
