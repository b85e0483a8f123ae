"""Git behaves for a task as it does for the user, and nothing of the agent's runs through it."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.programs import require, unavailable
from support.world import CHECKOUT, contents, until, write

pytestmark = pytest.mark.slow

EITHER = pytest.mark.parametrize("isolation", ["none", "worktree"])
# What a developer asks of git. The answers must not depend on where the task runs.
QUESTIONS = """git status --porcelain --branch; git diff HEAD --stat; git describe --tags --always
    git log --format='%s %D'; git remote -v; git submodule status; git config user.email
    git rev-parse --is-shallow-repository; git fsck --no-dangling --no-progress"""
IDENTITY = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"


@pytest.fixture(autouse=True)
def _sandboxed(world, backend):
    world.configure(sandbox="required")
    write(world.home, {".gitconfig": f"{IDENTITY}[protocol.file]\nallow = always\n"})


def shell(world, folder, script):
    """The user, at a terminal."""
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=world.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_as_for_the_user(world, isolation, edit, more=""):
    """An agent's edit is all that its git shows, and the same edit by the user shows the same."""
    repo, script = world.workspace / "app", f"set -e; {QUESTIONS}; {more}"
    task = world.run(f"{edit}; {script}", verify=["git status"], isolation=isolation)
    assert task.status == "done", (task.result["errors"], task.text("stderr.log"))
    assert (task.troubles, task.result["erased_work"]) == ({}, [])
    assert task.text("stdout.log") == shell(
        world, repo, script if isolation == "none" else f"{edit}; {script}"
    )
    return task


@EITHER
def test_filters_of_every_kind_show_only_the_edit_and_are_no_erased_work(world, isolation):
    require("git-lfs")
    require("git-crypt")
    shell(
        world,
        world.workspace,
        r"""git init -q app; cd app; git lfs install --local; git-crypt init
        git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
        printf '%s\n' '*.bin filter=lfs -text' '*.crypt filter=git-crypt' '*.rot filter=rot' \
            '*.id ident' '*.wide working-tree-encoding=UTF-16LE' '*.dos eol=crlf' > .gitattributes
        for n in edited kept; do
            for kind in bin crypt rot id dos; do printf '$Id$ %s\n' $n $kind > $n.$kind; done
            printf 'w\0\n\0' > $n.wide
        done
        git add -A; git commit -qm Start; rm kept.* edited.*; git checkout -q .""",
    )
    edit = r"for f in edited.*; do printf 'x\0y\0z\0' > $f; done"

    task = assert_as_for_the_user(world, isolation, edit, "git cat-file --filters HEAD:kept.bin")

    assert len(task.changed) == 6
    assert "kept." not in task.text("stdout.log")
    assert not task.load("changed-files")["workspace_dirty_before"]


def upstream(world):
    shell(
        world,
        world.root,
        """git init -q lib; (cd lib; echo a > a; git add -A; git commit -qm Lib)
        git init -q origin; cd origin; mkdir in out; echo a | tee a.txt b.txt c.txt in/a out/a
        git add -A; git commit -qm One; git submodule -q add ../lib lib; git commit -qm Two
        git tag -am Release v1; git commit -q --allow-empty -m Three""",
    )
    return world.root / "origin"


CLONES = {
    "sparse, with CRLF, submodule and staged work": """
        git clone -q -c core.autocrlf=true --recurse-submodules {origin} app; cd app
        git sparse-checkout set --sparse-index in; echo new > new; git add new
        git update-index --split-index || true; git update-index --assume-unchanged b.txt""",
    "shallow, with settings by path and global excludes": """
        git clone -q --depth 2 file://{origin} app; cd app; echo x > notes.mine
        echo '*.mine' > ~/ignore; git config -f ~/work core.excludesFile ~/ignore
        git config -f ~/work user.email work@example.invalid
        git config --global "includeIf.gitdir:$PWD/.path" ~/work""",
    "linked worktree": """git clone -q {origin} ../main; git -C ../main worktree add -q "$PWD/app"
        cd app; git config extensions.worktreeConfig true; git sparse-checkout set in""",
    "detached partial clone": """git -C {origin} config uploadpack.allowFilter true
        git clone -q --filter=blob:none file://{origin} app; git -C app checkout -q v1""",
}


@EITHER
@pytest.mark.parametrize("clone", CLONES)
def test_git_answers_as_in_the_users_clone(world, clone, isolation):
    shell(world, world.workspace, CLONES[clone].format(origin=upstream(world)))

    task = assert_as_for_the_user(world, isolation, r"printf 'edit\r\n' >> a.txt")

    assert task.changed == {"a.txt": "modified"}


@pytest.mark.bubblewrap_only
def test_staged_work_in_a_folder_that_a_sparse_index_leaves_out_is_uncommitted(world):
    stage = "echo more >> out/a; git add out/a; git sparse-checkout set --sparse-index in"
    shell(world, world.workspace, f"git clone -q {upstream(world)} app; cd app; {stage}")

    task = world.run("true", isolation="worktree")

    assert task.result["base"]["uncommitted"]


@EITHER
@pytest.mark.bubblewrap_only
def test_a_reftable_repository_works(world, isolation):
    world.env["PATH"] = f"{CHECKOUT}/.cache/git/bin:{world.env['PATH']}"
    if "ref-format" not in shell(world, world.root, "git init -h 2>&1 || true"):
        unavailable("git 2.45 or later is not installed")
    shell(world, world.workspace, f"git clone -q --ref-format=reftable {upstream(world)} app")

    task = assert_as_for_the_user(world, isolation, "echo edit >> a.txt")

    assert task.load("git-before")["branch"] == "refs/heads/main"


@pytest.mark.bubblewrap_only
def test_lfs_in_an_unconfined_worktree_steers_nothing_and_writes_nothing_of_the_users(world):
    require("git-lfs")
    world.configure(sandbox="off")
    setup = "git lfs install --local; git lfs track '*.bin'; echo a > a.bin"
    shell(world, repo := world.repo(), f"{setup}; git add -A; git commit -qm LFS")
    before = contents(repo / ".git")

    script = "set -e; rm a.bin; git checkout a.bin; echo b >> a.bin; git status"
    task = world.run(script, verify=["true"], isolation="worktree")

    assert (task.troubles, contents(repo / ".git")) == ({}, before)
    assert task.text("diff.patch").endswith(" a\n+b\n")


def meanwhile(world, script, user, **request):
    """A task, in the middle of which the user runs git."""
    gate, wait = world.gate()
    agent = world.agent(f"set -e; echo started >&2; {wait}; {script}")
    title = world.drop(agent, verify=["true"], **request)
    world.start("bifrost-watch", "--once")
    task = world.titled(title)
    until(lambda: any(log.read_text() for log in world.spool.glob("running/*/stderr.log")))
    shell(world, world.workspace / "app", user)
    gate.touch()
    return task.wait()


@pytest.mark.bubblewrap_only
def test_the_users_stash_is_not_blamed_on_a_sandboxed_agent_but_its_own_erasing_is(world):
    repo = world.repo(files={"stashed.txt": "a\n", "erased.txt": "a\n"})
    write(repo, dict.fromkeys(["stashed.txt", "erased.txt", "new.txt"], "the user's\n"))
    user = "git stash -qu -- new.txt; git stash -q -- stashed.txt; git tag v1; git config a.b c"

    task = meanwhile(world, "echo a > erased.txt", user)

    assert [entry["path"] for entry in task.result["erased_work"]] == ["erased.txt"]
    assert (task.result["git_changes"], task.troubles) == ([], {"erased_work": "warn"})


@pytest.mark.parametrize("place", ["in place", "worktree", "worktree on another drive"])
@pytest.mark.bubblewrap_only
def test_a_task_survives_the_users_amend_and_gc(world, place):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other_drive:
        if place.endswith("drive"):
            assert os.stat(other_drive).st_dev != world.workspace.stat().st_dev
            world.spool = Path(other_drive) / "spool"
            world.configure(spoolDir=str(world.spool))
        world.repo(files={"a.txt": "a\n", "b.txt": "b\n"})
        user = """git rm -q --cached a.txt; git commit -q --amend -m Amended
            git reflog expire --expire=now --all; git gc -q --prune=now"""
        script = "rm a.txt; git log --format=%s; git fsck --no-dangling; git status --short"

        task = meanwhile(
            world, script, user, isolation="none" if place == "in place" else "worktree"
        )

        world.close()  # Before its spool goes.
        assert (task.changed, task.troubles) == ({"a.txt": "deleted"}, {})
        assert task.text("stdout.log") == (
            "Amended\n" if place == "in place" else "Start\n D a.txt\n"
        )


STEERING = (".husky/_/pre-commit", ".husky/_/post-checkout", "team.gitconfig", "tools/clean.sh")


@EITHER
@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_what_git_would_run_cannot_be_changed_in_the_sandbox_and_is_reported_without(
    world, sandbox, isolation
):
    world.configure(sandbox=sandbox)
    settings = '[core]\nhooksPath = .husky/_\n[filter "x"]\nclean = sh tools/clean.sh\n'
    repo = world.repo(files={"team.gitconfig": settings, "tools/clean.sh": "cat\n"})
    write(repo, {".husky/_/.gitignore": "*\n", ".husky/_/pre-commit": "true\n"})
    shell(world, repo, "git config include.path ../team.gitconfig")
    # A worktree has the settings themselves, and includes nothing.
    guarded = set(STEERING) - ({"team.gitconfig"} if isolation == "worktree" else set())
    script = f"for f in {' '.join(STEERING)}; do echo '# x' >> $f && echo $f; done"

    task = world.run(f"{script}; mv .husky aside && mv aside .husky; true", isolation=isolation)

    written = set(task.text("stdout.log").split())
    assert written == set(STEERING) - (guarded if sandbox == "required" else set())
    assert {change["name"] for change in task.result["git_changes"]} == written
    assert ("git_steering_changed" in task.troubles) == bool(written)


@pytest.mark.bubblewrap_only
def test_a_versioned_hook_can_be_edited_and_is_reported(world):
    repo = world.repo(files={"scripts/pre-commit": "true\n", "scripts/build.sh": "true\n"})
    shell(world, repo, "git config core.hooksPath scripts")

    task = world.run("echo false | tee scripts/*")

    assert task.changed.keys() == {"scripts/pre-commit", "scripts/build.sh"}
    assert [change["name"] for change in task.result["git_changes"]] == ["scripts/pre-commit"]


@EITHER
def test_a_sensitive_name_is_shown_while_it_is_as_committed(world, isolation):
    shown = (".env.test", "tests/fixtures/cert.pem", "tests/.ssh/config")
    committed = (*shown, ".env.edited", "owners.pem", "private/a.txt")
    repo = world.repo(files={name: f"{name}\n" for name in committed} | {".gitignore": ".env\n"})
    hidden = (".env", ".env.edited", "new.key", "tests/.ssh/id_rsa")
    write(repo, dict.fromkeys(hidden, "secret\n"))
    world.configure(sensitivePaths=["owners.pem", "private/"])
    script = f"""cat {" ".join((*committed, *hidden))}; git status --short -- {" ".join(shown)}
        echo x >> .env.test; true"""

    task = world.run(script, verify=["grep env .env.test"], isolation=isolation)

    assert task.text("stdout.log").split() == list(shown)
    assert (task.status, task.result["changes_not_in_patch"]) == ("done", [])


@EITHER
def test_a_gitfile_in_the_repo_does_not_bring_a_hidden_history_into_sight(world, isolation):
    store = world.home / ".password-store"
    write(store, {"bank": "secret\n"})
    shell(world, store, "git init -q; git add -A; git commit -qm Keep")
    write(world.repo(), {"inner/.git": f"gitdir: {store}/.git\n", "inner/a": ""})

    task = world.run("git -C inner show HEAD:bank; true", isolation=isolation)

    assert (task.status, task.text("stdout.log")) == ("done", "")
