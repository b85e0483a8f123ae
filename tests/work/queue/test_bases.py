"""Where a task starts: `base`, `from_task`, and what every result says of it."""

import shutil

import pytest

from support.programs import require
from support.world import Task, contents, git, write


def commit(repo, files, message="More"):
    write(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", message)
    return git(repo, "rev-parse", "HEAD").strip()


def submit(world, script, *words, status=0):
    done = world.script(
        "bifrost", "submit", "--agent", world.agent(script), *words, input="Do it.", status=status
    )
    return done if status else Task(world, done.stdout.strip())


def began(sha, branch="main", uncommitted=False, from_task=None):
    facts = {"commit": sha, "branch": branch, "uncommitted": uncommitted}
    return facts | {"from_task": from_task, "continues": None}


def test_a_base_is_the_commit_that_it_named_when_queued_without_the_users_work(world):
    repo = world.repo()
    git(repo, "checkout", "-qb", "release")
    tip = commit(repo, {"release.txt": "1\n"})
    git(repo, "checkout", "-q", "main")
    write(repo, {"hello.txt": "edited\n", "notes.txt": "mine\n"})
    script = "git status -sb; git rev-parse HEAD; ls; cat hello.txt; echo 2 >> release.txt"
    task = submit(world, script, "--repo", "app", "--base", "release")
    git(repo, "branch", "-f", "release", "main")
    before = contents(repo), contents(repo / ".git")

    world.drain()

    assert task.text("stdout.log").split() == [
        *("##", "release", tip, "hello.txt", "release.txt", "hello")
    ]
    assert (task.changed, task.result["base"]) == (
        {"release.txt": "modified"},
        began(tip, "release"),
    )
    assert f"{tip[:10]} on release, without uncommitted work" in task.text("result.md")
    assert (contents(repo), contents(repo / ".git")) == before


@pytest.mark.slow
@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_every_result_says_whether_uncommitted_work_was_included(world, client, isolation):
    repo = world.repo(files={"a/x.txt": "x\n", "b/y.txt": "y\n"})
    head = git(repo, "rev-parse", "HEAD").strip()
    world.repo("plain", with_git=False)

    clean = world.run("true", "app/a", isolation=isolation)
    write(repo, {"b/y.txt": "edited\n"})
    beside, inside = (world.run("true", f"app/{n}", isolation=isolation) for n in "ab")
    plain = world.run("true", "plain", isolation=isolation)

    assert client.call("get_task_summary", task_id=clean.id)["base"] == began(head)
    assert beside.result["base"] == inside.result["base"] == began(head, uncommitted=True)
    assert plain.result["base"] == began(None, None)


def test_a_start_that_cannot_be_is_refused_with_the_remedy(world, client):
    world.repo(), world.repo("other"), world.repo("plain", with_git=False)
    plan_id = client.call("save_plan", title="The work", content="Do it.")["plan_id"]
    asked = {"plan_id": plan_id, "agent": "patch", "repo_path": "app"}
    first = client.call("create_task", **asked)["task_id"]
    cases = [
        *(({"base": name}, "is no commit") for name in ("mian", "", "--all", "^main", "a\0b")),
        ({"base": "main..main"}, "is no commit"),
        ({"base": "main:hello.txt"}, "is no commit"),
        ({"base": "main", "repo_path": "plain"}, "not in a git repository"),
        ({"base": "main", "isolation": "none"}, "Leave isolation out"),
        ({"base": "main", "from_task": first}, "Give one"),
        ({"from_task": first, "repo_path": "other"}, "use depends_on"),
        ({"from_task": "task_none"}, "not found"),
    ]
    for more, words in cases:
        assert words in str(client.refusal("create_task", **asked | more)), more
    assert len(world.tasks()) == 1


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_a_base_is_checked_out_as_git_would(world, sandbox):
    require("git-lfs")
    world.configure(sandbox=sandbox)
    inner = world.repo("inner", {"lib.txt": "old\n"})
    repo = world.repo(files={"rot": "tr a-z n-za-m\n", "far/away.txt": "x\n"})
    git(repo, "lfs", "install", "--local")
    for part in ("clean", "smudge"):
        git(repo, "config", f"filter.rot.{part}", "sh rot")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(inner), "sub")
    rules = "*.bin filter=lfs\n*.rot filter=rot\n*.bat eol=crlf\n"
    old = commit(
        repo, {".gitattributes": rules, "a.bin": "big\n", "a.rot": "abc\n", "a.bat": "x\r\n"}
    )
    commit(repo / "sub", {"lib.txt": "new\n"})
    commit(repo, {"a.bin": "bigger\n", "a.rot": "later\n"})
    git(repo, "sparse-checkout", "set", "--no-cone", "/*", "!/far/")

    script = "git status -s; cat a.bin a.rot a.bat sub/lib.txt; ls far 2>/dev/null; rm a.rot"
    task = world.run(script, base=old)

    assert (task.path / "stdout.log").read_bytes() == b"big\nabc\nx\r\nold\n"
    assert (task.changed, task.result["erased_work"]) == ({"a.rot": "deleted"}, [])
    assert task.result["base"] == began(old, None)


@pytest.mark.slow
def test_a_filter_that_the_base_holds_runs_in_the_sandbox(world):
    world.configure(sandbox="required")
    repo, escaped = world.repo(), world.home / "escaped"
    smudge = f"touch {escaped}; echo It ran. >&2; false\n"
    old = commit(repo, {".gitattributes": "*.x filter=x\n", "a.x": "", "f": smudge})
    git(repo, "config", "filter.x.smudge", "sh f")
    git(repo, "config", "filter.x.required", "true")

    task = world.run("true", base=old)

    assert task.result["failure_reason"] == "setup_failed"
    assert "It ran." in task.result["summary"]
    assert not escaped.exists()


@pytest.mark.slow
def test_a_stack_builds_on_each_result_and_each_diff_is_its_own(world):
    repo = world.repo(files={"hello.txt": "hello\n", "gone.txt": "x\n", ".env.test": "N=5\n"})
    head = git(repo, "rev-parse", "HEAD").strip()
    write(repo, {"mine.txt": "mine\n"})
    made = "echo one > one.txt; echo x > kept.out; echo '*.out' > .gitignore; rm gone.txt"
    first = submit(world, f"{made}; ln -s one.txt link", "--repo", "app", "--isolation=worktree")
    world.drain()
    second = submit(world, "echo replaced > one.txt", "--from", "last")
    third = submit(world, "ls -A; cat link; echo y > kept.out; rm mine.txt", "--from", second.id)
    commit(repo, {"later.txt": "x\n", "mine.txt": "changed since\n"})

    world.drain()

    assert (second.changed, second.result["erased_work"]) == ({"one.txt": "modified"}, [])
    assert third.changed == {"kept.out": "modified", "mine.txt": "deleted"}
    assert [work["path"] for work in third.result["erased_work"]] == ["mine.txt"]
    assert third.text("stdout.log").split() == [
        *(".env.test", ".git", ".gitignore", "hello.txt", "kept.out", "link", "mine.txt"),
        *("one.txt", "replaced"),
    ]
    assert third.result["base"] == began(head, uncommitted=True, from_task=second.id)
    trees = [task.load("changed-files")["snapshots"] for task in (first, second, third)]
    assert [each["before"] for each in trees[1:]] == [each["after"] for each in trees[:2]]


@pytest.mark.slow
@pytest.mark.parametrize("with_git", [True, False])
def test_a_task_starts_from_one_that_ran_in_place_and_was_undone(world, with_git):
    repo = world.repo(with_git=with_git)
    first = world.run("echo one > one.txt")
    world.script("bifrost", "undo", "--yes", first.id)
    write(repo, {"later.txt": "x\n"})

    second = world.run("ls", from_task=first.id)

    assert second.text("stdout.log").split() == ["hello.txt", "one.txt"]


@pytest.mark.slow
def test_nothing_starts_on_a_task_that_failed_its_audit_until_that_is_retried(world):
    world.repo()
    liar = "echo 'I changed hello.txt, and added tests in test_hello.py.'"
    first = submit(world, liar, "--repo", "app", "--base", "main")
    second = submit(world, "cat honest.txt", "--from", first.id)
    world.drain()

    assert (first.status, first.result["verdict"]) == ("done", "fail")
    assert (second.status, second.result["failure_reason"]) == ("canceled", "dependency_failed")
    assert "failed its audit" in second.result["summary"]
    assert not (second.path / "runtime.json").exists()
    assert "failed its audit" in submit(world, "true", "--from", first.id, status=2).stderr
    assert "Retry that task first" in world.script("bifrost", "retry", second.id, status=2).stderr

    honest = world.agent("echo honest > honest.txt")
    mended = world.script("bifrost", "retry", first.id, "--agent", honest).stdout.strip()
    again = Task(world, world.script("bifrost", "retry", second.id).stdout.strip())
    world.drain()
    assert (again.text("stdout.log"), again.result["base"]["from_task"]) == ("honest\n", mended)


@pytest.mark.slow
def test_depends_on_alone_warns_of_the_change_that_it_will_lack(world, client):
    world.repo()
    apart, in_place = world.run("echo a > a", isolation="worktree"), world.run("echo b > b")
    plan_id = client.call("save_plan", title="The work", content="Do it.")["plan_id"]
    asked = {"plan_id": plan_id, "agent": world.agent("true"), "repo_path": "app"}

    def warned(**more):
        reply = client.call("create_task", isolation="worktree", **asked, **more)
        world.drain()
        warnings = Task(world, reply["task_id"]).result["warnings"]
        return "from_task" in reply.get("warning", ""), "from_task" in "".join(warnings)

    assert warned(depends_on=[apart.id]) == (True, True)
    assert warned(depends_on=[in_place.id]) == (False, False)
    assert warned(depends_on=[in_place.id], base="main") == (True, True)
    assert warned(from_task=apart.id) == (False, False)
    words = ("submit", "--agent=patch", "--repo=app", "--depends-on", apart.id)
    assert "--from" in world.script("bifrost", *words, input="Do it.").stderr


@pytest.mark.slow
def test_prune_keeps_what_a_task_is_stacked_on_and_a_lost_result_is_named(world):
    first = world.run("true", isolation="worktree")
    second = world.run("true", from_task=first.id)
    third = world.run("echo c > c", from_task=second.id)

    assert "is stacked on it" in world.script("bifrost", "prune", "--older-than", "0s").stdout
    assert len(world.tasks()) == 3

    shutil.rmtree(next((world.spool / "snapshots").glob("*.git")))
    assert world.run("true", from_task=third.id).result["failure_reason"] == (
        "no_result_to_start_from"
    )
