"""Whole tasks on a disk that folds case and Unicode forms, as those of macOS and Windows do."""

import shutil

import pytest

from support import folding_disk
from support.deciding import LINES, Owner
from support.programs import require
from support.world import World, contents, write

pytestmark = pytest.mark.slow

NFC, NFD = "caf\u00e9.txt", "cafe\u0301.txt"
PROJECT = {
    ".gitignore": "*.local\n",
    "button.js": f"button\n{LINES}",
    "edited.js": f"edited\n{LINES}",
    "rewritten.js": "old\n",
    "src/deep/a.js": "a\n",
    "src/b.js": "b\n",
    "tool": "tool\n",
    NFC: "coffee\n",
    "check.sh": "find . -type f -not -path './.git/*' -not -name '*.local' | sort\n",
}
RENAMES = {
    "button.js": "Button.js",
    "edited.js": "Edited.js",
    "rewritten.js": "Rewritten.js",
    "src": "Src",
    "Src/deep": "Src/Deep",
    NFC: NFD,
}
SCRIPT = "".join(f"mv {old} moving; mv moving {new}\n" for old, new in RENAMES.items())
SCRIPT += "echo more >> Edited.js; echo new > Rewritten.js; rm tool; mkdir Tool; echo x > Tool/x"
RESULT = {name: PROJECT[name] for name in (".gitignore", "check.sh")} | {
    "Button.js": PROJECT["button.js"],
    "Edited.js": PROJECT["edited.js"] + "more\n",
    "Rewritten.js": "new\n",
    "Src/Deep/a.js": "a\n",
    "Src/b.js": "b\n",
    "Tool/x": "x\n",
    NFD: "coffee\n",
}


@pytest.fixture
def world(tmp_path):
    with folding_disk.mounted(tmp_path.resolve()) as top:
        made = World(top)
        yield made
        made.close()


def texts(folder):
    return {name: content.decode() for name, (content, _) in contents(folder).items()}


def committed(owner, commit):
    names = owner.git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]
    return {name: owner.git("show", f"{commit}:{name}") + "\n" for name in names}


def listed_in(log):
    return {line[2:] for line in log.splitlines() if line.startswith("./")}


@pytest.mark.parametrize("git_folds", ["true", "false"])
@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_a_new_spelling_is_exact_from_the_patch_to_the_undo(world, tmp_path, isolation, git_folds):
    owner = Owner(world, PROJECT)
    owner.git("config", "core.ignorecase", git_folds)
    owner.git("config", "core.precomposeunicode", git_folds)
    write(owner.repo, {"src/notes.local": "mine\n"})
    before, after = texts(owner.repo), RESULT | {"Src/notes.local": "mine\n"}

    task = owner.task(SCRIPT, verify=["sh check.sh"], isolation=isolation, baseline=True)

    assert task.state == "done" and not task.load("changed-files")["erased_work"]
    assert listed_in(task.text("test.log")) == RESULT.keys()
    assert listed_in(task.text("baseline.log")) == PROJECT.keys()
    write(exact := tmp_path / "exact", PROJECT)
    owner.git("-C", str(exact), "apply", str(task.path / "diff.patch"))
    assert texts(exact) == RESULT
    if isolation == "worktree":
        owner.bifrost("apply", task.id.upper())
    assert texts(owner.repo) == after
    owner.bifrost("undo", task.id.swapcase(), "--yes")
    assert texts(owner.repo) == before
    if isolation == "none":
        owner.bifrost("redo", task)
    else:
        owner.commit({"later.txt": "later\n"})
    later = {"later.txt": "later\n"} if isolation == "worktree" else {}

    owner.bifrost("accept", task, "--into", "main")

    assert texts(owner.repo) == after | later
    assert committed(owner, "main") == RESULT | later
    assert owner.git("status", "--porcelain") == ""
    owner.bifrost("undo", task, "--yes")
    assert texts(owner.repo) == before | later
    assert committed(owner, "main") == PROJECT | later
    world.script("bifrost-verify", "--spool")


@pytest.mark.parametrize("start", [{"base": "main"}, {"isolation": "none"}], ids=["git", "disk"])
def test_where_git_and_the_disk_spell_a_name_differently_each_keeps_its_own(world, start):
    owner = Owner(world, {NFC: "coffee\n", "src/a.js": "a\n"})
    (owner.repo / NFC).rename(owner.repo / NFD)
    (owner.repo / "src").rename(owner.repo / "Src")
    script = f"echo more >> {NFC}; echo more >> src/a.js; echo b > src/b.js"
    task = owner.task(script, verify=["true"], repo="APP", **start)
    assert task.load("status")["resolved_repo_path"] == str(owner.repo)
    assert "takes Main for main" in owner.bifrost("accept", task, "--into", "Main", status=1)

    owner.bifrost("accept", task, "--into", "main")

    assert texts(owner.repo) == {NFD: "coffee\nmore\n", "Src/a.js": "a\nmore\n", "Src/b.js": "b\n"}
    in_git = {NFC: "coffee\nmore\n", "src/a.js": "a\nmore\n", "src/b.js": "b\n"}
    assert committed(owner, "main") == in_git


def test_two_files_that_the_disk_takes_for_one_are_refused_by_name(world, tmp_path):
    world.spool = tmp_path / "exact-spool"
    world.configure(spoolDir=str(world.spool))
    owner = Owner(world, {"readme": "first\n"})
    both, other = (owner.task(f"echo new > {name}", verify=["true"]) for name in ("README", "NEWS"))
    owner.commit({"news": "mine\n"})
    before = owner.all_of_git()

    assert "README and readme for one file" in owner.bifrost("apply", both, status=2)
    assert "README and readme for one file" in owner.bifrost("accept", both, status=1)
    assert "NEWS and news for one" in owner.bifrost("accept", other, "--into", "main", status=1)
    assert "both you and the task changed: news" in owner.bifrost("apply", other, status=1)
    assert owner.all_of_git() == before


def test_a_plans_diff_can_respell_a_file_but_not_copy_it_onto_itself(world):
    repo = world.repo(files={"button.js": "a\n", NFD: "coffee\n"})
    moved = "diff --git a/button.js b/Button.js\n{0} from button.js\n{0} to Button.js\n"
    edit = f"diff --git a/{NFC} b/{NFC}\n--- a/{NFC}\n+++ b/{NFC}\n@@ -1 +1 @@\n-coffee\n+tea\n"

    copying = world.run("patch", plan=f"```diff\n{moved.format('copy')}```", isolation="none")
    assert copying.state == "failed"
    assert texts(repo) == {"button.js": "a\n", NFD: "coffee\n"}
    world.run("patch", plan=f"```diff\n{moved.format('rename')}{edit}```", isolation="none")
    assert texts(repo) == {"Button.js": "a\n", NFD: "tea\n"}


def test_no_other_spelling_gets_a_client_past_a_guard(world):
    world.repo(files={".env": "KEY=1\n", NFC: "private\n", "hello.txt": "hello\n"})
    own = world.workspace / "re\u0301glages"
    own.mkdir()
    world.configure(sensitivePaths=[NFC])
    config = shutil.copy(world.config, own)

    with world.serving("--config", config.replace("/work/", "/WORK/")) as client:
        for path in ("APP/.ENV", f"app/{NFD.upper()}", "R\u00c9GLAGES/Bifrost.config.json"):
            assert "sensitive_path_blocked" in client.raw("read_workspace_file", {"path": path})[1]
        whole = str(world.root / "WORK/App/Hello.txt")
        assert client.call("read_workspace_file", path=whole)["content"] == "hello\n"


def test_no_other_spelling_gets_an_agent_past_the_sandbox(world):
    require("bwrap")
    owner = Owner(world, PROJECT)
    world.configure(sandbox="required")
    write(owner.repo, {".gitignore": ".env\n", ".env": "marmalade\n"})
    write(world.workspace, {"other/.env": "marmalade\n"})
    look = (
        f"cat .ENV ../OTHER/.ENV {world.spool}/worktrees/*/*/.ENV; mv button.js b; mv b Button.js"
    )

    apart = owner.task(look, verify=["sh check.sh"])
    assert apart.changed == {"Button.js": "renamed"} and apart.state == "done"
    assert "marmalade" not in apart.text("stdout.log")
    in_place = owner.task(look, verify=["true"], isolation="none")
    assert "cannot hide" in in_place.load("status")["error"] and not in_place.changed
