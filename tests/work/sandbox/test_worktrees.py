"""Tasks in checkouts of their own, and `bifrost apply`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import require
from support.world import contents, git, until, write

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def in_worktree(world, script, **request):
    return world.run(script, isolation="worktree", **request)


def test_a_worktree_holds_the_repo_as_it_stands_and_the_users_is_untouched(world):
    repo = world.repo(files={"a.txt": "a\n", "gone.txt": "x\n", ".gitignore": "out/\n"})
    write(repo, {"a.txt": "edited\n", "untracked.txt": "new\n", "out/built": ""})
    (repo / "gone.txt").unlink()
    before = contents(repo), contents(repo / ".git")

    task = in_worktree(world, "git status --short; git log --format=%s; ls; echo more >> a.txt")

    assert task.text("stdout.log").split("\n") == [
        *(" M a.txt", " D gone.txt", "?? untracked.txt", "Start", "a.txt", "untracked.txt", "")
    ]
    assert task.text("diff.patch").endswith(" edited\n+more\n")
    assert (contents(repo), contents(repo / ".git")) == before


def test_a_base_branch_that_moves_on_does_not_enter_a_tasks_diff(world):
    repo = world.repo()
    gate, wait = world.gate()
    slow = world.drop(world.agent(f"echo b > b.txt; echo started; {wait}"), isolation="worktree")
    quick = world.drop(world.agent("echo a > a.txt"), isolation="worktree")
    world.start("bifrost-watch", "--once")
    until(lambda: list(world.spool.glob("worktrees/*/app/b.txt")), "the slow agent")

    world.script("bifrost", "apply", world.titled(quick).wait().id)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Merge A")
    gate.touch()

    task = world.titled(slow).wait()
    assert (task.status, task.changed) == ("done", {"b.txt": "added"})
    assert "app/a.txt" in [change["path"] for change in task.result["unattributed_changes"]]
    assert task.troubles["scope_changes"] == "warn"


@pytest.mark.slow
def test_apply_merges_three_ways_commits_nothing_and_can_be_undone(world):
    repo = world.repo(files={"a.txt": LINES, "b.txt": LINES + "b\n", "gone.txt": "x", "run": "x\n"})
    script = (
        "sed -i 's/line 2$/task/' a.txt; mv b.txt c.txt; rm gone.txt; chmod +x run; ln -s a.txt l"
    )
    task = in_worktree(world, script)
    assert "nothing to undo" in world.script("bifrost", "undo", task.id, status=2).stderr
    write(repo, {"a.txt": LINES.replace("line 19", "user"), "b.txt": LINES + "b\nuser\n"})
    (repo / "a.txt").chmod(0o600)
    users, git_before = contents(repo), contents(repo / ".git")

    for _ in range(2):
        world.script("bifrost", "apply", task.id)

    assert contents(repo) == {
        "a.txt": (LINES.replace("line 19", "user").replace("line 2\n", "task\n").encode(), False),
        "c.txt": (f"{LINES}b\nuser\n".encode(), False),
        "run": (b"x\n", True),
        "l": "a.txt",
    }
    assert (repo / "a.txt").stat().st_mode & 0o777 == 0o600
    assert contents(repo / ".git") == git_before
    world.script("bifrost", "undo", task.id, "--yes")
    assert contents(repo) == users


def test_a_conflict_changes_nothing_and_names_the_files(world):
    repo = world.repo(files={"both.txt": "a\n", "gone.txt": "a\n", "clean.txt": "a\n"})
    task = in_worktree(
        world, "mkdir d; echo task | tee both.txt clean.txt new.txt d/x; rm gone.txt"
    )
    write(repo, dict.fromkeys(["both.txt", "gone.txt", "new.txt", "d"], "user\n"))
    before = contents(repo)

    error = world.script("bifrost", "apply", task.id, status=1).stderr

    assert "both.txt, d/x, gone.txt, new.txt." in error
    assert contents(repo) == before


@pytest.mark.slow
def test_prune_never_drops_unapplied_work_unasked(world):
    applied, waiting = in_worktree(world, "touch a"), in_worktree(world, "touch b")
    world.script("bifrost", "apply", applied.id)

    assert f"kept {waiting.id}" in world.script("bifrost", "prune", "--older-than", "0").stdout
    assert [path.name for path in (world.spool / "worktrees").iterdir()] == [waiting.id]

    world.script("bifrost", "prune", "--older-than", "0", "--unapplied")
    assert [*world.tasks(), *(world.spool / "worktrees").iterdir()] == []


def test_dependencies_are_copied_or_set_up_and_are_not_in_the_diff(world):
    repo = world.repo(files={".gitignore": "deps/\n", "a.txt": ""})
    write(repo, {"deps/lib/index.js": "dependency\n"})
    world.configure(
        worktree={"copyPaths": ["deps", "absent"], "setupCommands": ["cp a.txt generated.txt"]}
    )

    task = in_worktree(world, "cat deps/lib/index.js generated.txt > a.txt; rm -r deps")

    assert task.changed == {"a.txt": "modified"}
    assert "+dependency" in task.text("diff.patch")
    assert (repo / "deps/lib/index.js").exists()


def test_a_setup_command_that_fails_ends_the_task_before_the_agent(world):
    world.configure(worktree={"setupCommands": ["sh -c 'echo no registry >&2; exit 1'"]})

    result = in_worktree(world, f"touch {world.root}/ran").result

    assert result["failure_reason"] == "setup_failed"
    assert "no registry" in result["errors"][0]
    assert not (world.root / "ran").exists()


def test_a_folder_of_a_larger_repository_comes_with_the_rest_which_is_out_of_scope(world):
    world.repo(files={"shared.txt": "shared\n", "web/a.txt": ""})

    task = in_worktree(world, "cat ../shared.txt > a.txt", repo="app/web")
    stray = in_worktree(world, "echo x > ../conftest.py", repo="app/web")

    assert (task.status, task.changed) == ("done", {"a.txt": "modified"})
    assert stray.status == "failed_scope_violation"


FINDER = """import sys, importlib.util
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, "{repo}/code/shop/__init__.py")
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize(
    ("pth", "sandbox"), [("{repo}/code", "off"), ("import finder", "required")]
)
@pytest.mark.slow
def test_tests_import_the_worktrees_code_and_not_an_editable_install(world, pth, sandbox):
    """An editable install is a path or a finder in a .pth file. Both kinds are laid out here."""
    require("bwrap")
    world.configure(sandbox=sandbox)
    files = {
        "code/shop/__init__.py": "",
        "code/shop/price.py": "CENTS = 1\n",
        ".gitignore": ".venv\n",
    }
    repo = world.repo(files=files)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / ".venv"], check=True)
    (packages,) = Path(repo).glob(".venv/lib/*/site-packages")
    write(packages, {"shop.pth": pth.format(repo=repo), "finder.py": FINDER.format(repo=repo)})
    command = f"{repo}/.venv/bin/python -B -c 'from shop.price import CENTS; print(CENTS)'"

    task = in_worktree(world, "echo 'CENTS = 2' > code/shop/price.py", verify=[command])

    assert task.text("test.stdout.log") == "2\n"
    assert subprocess.check_output(command, shell=True) == b"1\n"


def test_submit_runs_one_plan_for_several_agents_and_compares_them(world):
    repo = world.repo()
    good, bad = world.agent("touch fixed", name="good"), world.agent("seq 5 > other", name="bad")
    (command,) = world.allow("test -e fixed")
    write(world.root, {"plan.md": "\ufeff# Fix it\r\n\r\nPlease.\r\n"})
    agents = ("--agent", good, "--agent", bad)

    table = world.script(
        "bifrost", "submit", "plan.md", *agents, "--repo", "app", "--verify", command
    )

    rows = {line.split()[0]: line for line in table.stdout.splitlines() if "task_" in line}
    assert all(word in rows["good"] for word in ("done", "pass", "+0"))
    assert all(word in rows["bad"] for word in ("failed_verification", "fail", "+5"))
    assert [task.load("plan")["title"] for task in world.tasks()] == ["Fix it"] * 2
    assert contents(repo).keys() == {"hello.txt"}


def test_an_apply_that_cannot_write_every_file_writes_none(world):
    repo = world.repo(files={"a.txt": "a\n", "b.txt": "b\n", "z/c.txt": "c\n"})
    (repo / "empty").mkdir()
    task = in_worktree(world, "test -d empty && rm b.txt && echo task | tee a.txt z/c.txt")
    (repo / "z").chmod(0o555)
    before = contents(repo)
    # Root may write anywhere, so it gives that up.
    world.through = ["unshare", "--map-user=1000"] if os.getuid() == 0 else []

    error = world.script("bifrost", "apply", task.id, status=2).stderr

    assert "Nothing was changed" in error
    assert contents(repo) == before
