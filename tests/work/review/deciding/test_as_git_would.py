"""An accepted commit is what `git add -A` and `git merge` would make, with any supported git."""

import os

import pytest

from support.deciding import IDENTITY, LINES, PROJECT, Owner, edits
from support.programs import require
from support.world import CHECKOUT, git, write

pytestmark = pytest.mark.slow


@pytest.fixture(params=["git-old", None, "git"], ids=["git 2.34", "system git", "new git"])
def any_git(world, request):
    if request.param:
        folder = require(str(CHECKOUT / ".cache" / request.param / "bin"))
        world.env["PATH"] = f"{folder}{os.pathsep}{world.env['PATH']}"


def assert_merges_as_git_does(owner, first, second):
    for name, task in {"first": first, "second": second}.items():
        owner.bifrost("accept", task, "--branch", name)
    for task in (first, second):
        owner.bifrost("accept", task, "--into", "main")
    assert owner.git("status", "--porcelain") == ""
    owner.git("fsck", "--strict")
    owner.git("checkout", "first")
    owner.git("merge", "--no-edit", "second")
    assert owner.git("rev-parse", "HEAD^{tree}") == owner.git("rev-parse", "main^{tree}")


@pytest.mark.usefixtures("any_git")
def test_union_files_renames_and_conflicts_are_as_with_git_merge(world):
    files = {"docs/.gitattributes": "NEWS merge=union\n", "docs/NEWS": "News\n"}
    owner = Owner(world, PROJECT | files)
    first = owner.task("echo one >> docs/NEWS; mv notes.txt moved.txt; rm test_words.py", ["true"])
    second = owner.task(f"echo two >> docs/NEWS; {edits(3)}; chmod +x words.py", ["true"])
    clashing = owner.task(edits(3, "other"), ["true"])

    assert_merges_as_git_does(owner, first, second)

    assert owner.git("show", "main:docs/NEWS").split() == ["News", "one", "two"]
    said = owner.bifrost("accept", clashing, "--into", "main", status=1)
    assert "conflicts with main in moved.txt" in said
    assert "git version" in owner.bifrost("doctor", status=None)


@pytest.mark.parametrize("where", ["info/attributes", "core.attributesFile", "a driver of true"])
def test_attributes_count_wherever_git_reads_them(owner, where):
    if where == "info/attributes":
        write(owner.repo, {".git/info/attributes": "notes.txt merge=union\n"})
    elif where == "core.attributesFile":
        write(owner.repo, {"rules.local": "notes.txt merge=union\n"})
        owner.git("config", "core.attributesFile", "rules.local")
    else:
        owner.commit({".gitattributes": "notes.txt merge=ours\n"})
        owner.git("config", "merge.ours.driver", "true")
    first = owner.task(edits(3, "one"), ["true"])
    second = owner.task(f"{edits(3, 'two')}; echo new > new.txt", ["true"])

    assert_merges_as_git_does(owner, first, second)


def test_a_change_that_an_attribute_would_drop_whole_is_not_called_accepted(world):
    owner = Owner(world, PROJECT | {".gitattributes": "notes.txt merge=ours\n"})
    owner.git("config", "merge.ours.driver", "true")
    task = owner.task(edits(3), ["true"])
    owner.commit({"notes.txt": LINES.replace("line 18", "mine")})

    assert "notes.txt" in owner.bifrost("accept", task, "--into", "main", status=1)


def test_a_file_that_git_would_not_merge_is_a_conflict_whatever_the_task_declares(world):
    owner = Owner(world, PROJECT | {".gitattributes": "notes.txt -merge\n"})
    task = owner.task(f"{edits(3)}; echo '* merge=union' > .gitattributes", ["true"])
    owner.commit({"notes.txt": LINES.replace("line 18", "mine")})

    said = owner.bifrost("accept", task, "--into", "main", "--force", status=1)

    assert "conflicts with main in notes.txt" in said


@pytest.mark.usefixtures("any_git")
def test_no_merge_driver_or_hook_runs_for_a_merge(world):
    owner, mark = Owner(world, PROJECT | {".gitattributes": "* merge=own\n"}), world.root / "mark"
    task = owner.task(f"{edits(3)}; echo 'touch {mark}' > merge.sh", ["true"])
    owner.commit({"notes.txt": LINES.replace("line 18", "mine")})
    write(world.home, {"hooks/post-checkout": f"#!/bin/sh\ntouch {mark}\n"})
    (world.home / "hooks/post-checkout").chmod(0o755)
    settings = f'[merge "own"]\ndriver = "touch {mark}; sh merge.sh"\n[core]\nhooksPath = ~/hooks\n'
    write(world.home, {".gitconfig": IDENTITY + settings})

    owner.bifrost("accept", task, "--into", "main", "--force")

    assert {"changed", "mine"} <= set((owner.repo / "notes.txt").read_text().split())
    assert not mark.exists()


@pytest.mark.usefixtures("any_git")
def test_a_sparse_partial_clone_merges_without_the_files_that_it_lacks(world):
    write(world.home, {".gitconfig": IDENTITY})
    source = world.repo("source", {"here/notes.txt": LINES, "there/far.txt": "far\n"})
    git(source, "config", "uploadpack.allowFilter", "true")
    git(world.workspace, "clone", "--filter=blob:none", "--sparse", source.as_uri(), "app")
    git(repo := world.workspace / "app", "sparse-checkout", "set", "here")
    task = world.run(f"cd here; {edits(3)}", verify=[], isolation="worktree")
    write(repo, {"here/notes.txt": LINES.replace("line 18", "mine")})
    git(repo, "commit", "-am", "Mine")

    world.script("bifrost", "accept", task.id, "--into", "main")

    assert {"changed", "mine"} <= set(git(repo, "show", "main:here/notes.txt").split())


def test_accept_and_doctor_name_the_git_that_they_need(owner):
    task, older = owner.task(edits(3), ["true"]), owner.world.root / "older"
    pretends = 'case "$*" in *--version) echo git version 2.25.1; exit;; esac'
    write(older, {"git": f'#!/bin/sh\n{pretends}\nexec {require("git")} "$@"\n'})
    (older / "git").chmod(0o755)
    owner.world.env["PATH"] = f"{older}{os.pathsep}{owner.world.env['PATH']}"

    for words in (("accept", task), ("doctor",)):
        assert "needs git 2.34 or later" in " ".join(owner.bifrost(*words, status=1).split())


@pytest.mark.parametrize("place", [".config/git/ignore", "named by core.excludesFile"])
def test_what_the_users_global_excludes_cover_is_left_out_and_named(world, place):
    files = {"tracked.draft": "old\n", ".gitignore": "__pycache__/\n!wanted.draft\n"}
    owner = Owner(world, PROJECT | files)
    write(world.home, {place: ".aider*\n*.draft\n.idea/\n"})
    if "excludesFile" in place:
        write(world.home, {".gitconfig": f"{IDENTITY}[core]\nexcludesFile = ~/{place}\n"})
    names = ".aider.chat.history.md .idea/a.xml tracked.draft wanted.draft"
    lower = owner.task(f"mkdir .idea; echo private | tee {names}")
    upper = owner.task(f"{edits(3)}; echo more >> .aider.chat.history.md", from_task=lower.id)

    said = owner.bifrost("accept", upper, "--into", "main")

    assert owner.files_of("main^") == ["tracked.draft", "wanted.draft"]
    assert owner.files_of("main") == ["notes.txt"]
    assert "Left out, since your git ignores them: .aider.chat.history.md." in said
    assert ".idea/a.xml" in " ".join(owner.decision(lower)["notes"])


def test_a_commit_is_tested_without_the_ignored_file_that_its_code_needs(owner):
    write(owner.world.home, {".config/git/ignore": "local_*\n"})
    leans = "sed -i \"s/return 'hi'/import local_word; return local_word.HI/\" words.py"
    task = owner.task(f"echo \"HI = 'hi'\" > local_word.py; {leans}")
    only_ignored = owner.task("echo a > local_notes")

    assert "local_word" in owner.bifrost("accept", task, status=1)
    assert "local_notes" in owner.bifrost("accept", only_ignored, "--into", "main", status=1)
    assert owner.branches() == ["main"]
