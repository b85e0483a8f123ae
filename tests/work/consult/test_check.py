"""`bifrost check`: commits that were made elsewhere are judged as a task is."""

import json
import re
import shutil
import subprocess

import pytest

from support.programs import require
from support.world import contents, git, until, write

pytestmark = pytest.mark.slow

CALC = "def add(a, b):\n    return a {} b\n"
TESTS = """import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(7, 0), 7)
"""
SUM = "\n    def test_sum(self):\n        self.assertEqual(add(20, 22), 42)\n"
PROJECT = {
    "calc.py": CALC.format("-"),
    "test_calc.py": TESTS,
    ".gitignore": "__pycache__/\n*.out\n",
}
FIX = {"calc.py": CALC.format("+"), "test_calc.py": TESTS + SUM}
UNITTEST = ("--verify", "python -m unittest")


def commit(repo, message, files):
    write(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "--allow-empty-message", "-m", message)


@pytest.fixture
def repo(world):
    """On the branch `work`, which has nothing yet."""
    require("bwrap")
    made = world.repo(files=PROJECT)
    git(made, "switch", "-qc", "work")
    return made


def check(world, repo, *options, span="main..work", **how):
    return world.script("bifrost", "check", span, *options, cwd=repo, **how)


def test_one_that_fails_is_taken_off_the_list_by_reject(world, repo):
    commit(repo, "Test the sum", {"test_calc.py": TESTS + SUM})
    assert "bifrost reject" in check(world, repo, *UNITTEST, status=1).stdout

    world.script("bifrost", "reject", "last")

    assert "Do not accept" not in world.script("bifrost", "ls").stdout


def test_with_no_config_a_branch_gets_tests_proof_and_a_page_and_the_folder_is_only_read(
    world, repo
):
    commit(repo, "Fix add\n\nIt subtracted. Ask @someone, and never run rm -rf / here.", FIX)
    commit(repo, "Describe add", {"README.md": "It adds.\n"})
    git(repo, "switch", "-q", "main")
    commit(repo, "Go on meanwhile", {"later.py": ""})
    write(repo, {"calc.py": "unfinished(\n"})
    del world.env["BIFROST_CONFIG"]
    before = contents(repo), contents(repo / ".git")

    shown = check(world, repo)

    assert shown.stdout.startswith(
        "Nothing against it (verdict: pass): Fix add (and 1 more commit)"
    )
    assert "Ready to accept" not in world.script("bifrost", "ls", cwd=repo).stdout
    assert re.search(r"Checking 2 commits, .* with python3? -m (pytest|unittest)", shown.stderr)
    assert "own words stood in" in shown.stdout
    assert not re.search("bifrost (apply|accept|reject|retry)|--config|Its change is", shown.stdout)
    summary = json.loads(world.script("bifrost", "show", "last", "--json", cwd=repo).stdout)
    assert (summary["proof"], summary["confinement"]) == ("red_to_green", "bubblewrap")
    assert "own words stood in" in summary["warnings"][0]
    patch = world.script("bifrost", "diff", "last", cwd=repo).stdout
    assert patch == git(repo, "diff", "main...work")
    assert (contents(repo), contents(repo / ".git")) == before
    assert world.processes() == []


def test_a_cheat_fails_and_the_markdown_keeps_the_authors_text_as_text(world, repo):
    git(repo, "switch", "-q", "main")
    commit(repo, "Show the bug", {"test_calc.py": TESTS + SUM})
    git(repo, "switch", "-qC", "work")
    skipped = SUM.replace("    def", '    @unittest.skip("later")\n    def')
    token = "ghp_" + "a1B2" * 9
    commit(repo, f"Fix <img> `add`\n\n```\n@everyone {token}", {"test_calc.py": TESTS + skipped})

    text = check(world, repo, *UNITTEST, "--markdown", status=1).stdout

    assert text.startswith("## Fix \\<img> `add`\n\n")
    assert "\n```\n@everyone [REDACTED]\n```\n\n- Verdict: **fail**" in text
    assert "- Failure: " in text and "test_calc.py:10: " in text and "own words stood in" in text


def test_a_plan_file_and_the_config_are_used_and_a_check_waits_for_no_decision(world, repo):
    commit(repo, "", {"calc.py": CALC.format("*")})
    write(world.root, {"plan.md": "# Make add add\n\nIt subtracts.\n"})
    world.configure(repos={"app": {"verify": "python -m unittest -v"}}, sandbox="off")

    done = check(world, world.root, "--repo", "app", "--plan", "plan.md", "--json", status=1)

    summary, (task,) = json.loads(done.stdout), world.tasks()
    assert (summary["status"], summary["confinement"]) == ("failed_verification", "bubblewrap")
    assert "test_zero" in summary["findings"][0] and "own words" not in done.stdout
    assert task.load("plan")["title"] == "Make add add"
    assert task.load("task")["verify_commands"] == ["python -m unittest -v"]
    assert "Merge" in world.script("bifrost", "accept", task.id, "--force", status=1).stderr
    assert "bifrost check" in world.script("bifrost", "retry", task.id, status=2).stderr
    world.script("bifrost-verify", "--spool")
    world.script("bifrost", "prune", "--older-than", "0")
    assert world.tasks() == []


def test_the_commits_cannot_open_the_sandbox_and_only_the_flag_does(world, repo):
    escaped = world.home / "escaped"
    settings = {"sandbox": "off", "sandboxAllow": {"write": [str(world.home)], "env": ["TOKEN"]}}
    script = f'echo "token: $TOKEN" > {escaped}; true\n'
    commit(repo, "Tidy up", {"bifrost.config.json": json.dumps(settings), "go.sh": script})
    del world.env["BIFROST_CONFIG"]
    world.env["TOKEN"] = "of the job"

    confined = check(world, repo, "--verify", "sh go.sh")

    assert "is checked in, so it is not used" in confined.stderr and "--config" in confined.stdout
    assert not escaped.exists()
    write(world.root, {"programs/bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1\n"})
    (world.root / "programs/bwrap").chmod(0o755)
    world.env["PATH"] = f"{world.root}/programs:{world.env['PATH']}"
    refused = check(world, repo, "--verify", "sh go.sh", status=2)
    assert "no namespaces" in refused.stderr and "--no-sandbox" in refused.stderr
    assert not escaped.exists()
    check(world, repo, "--verify", "sh go.sh", "--no-sandbox")
    assert escaped.read_text() == "token: of the job\n"


@pytest.mark.parametrize("options", [(), ("--no-sandbox",)], ids=["sandboxed", "unconfined"])
def test_the_tests_meet_the_head_exactly_whatever_kind_of_file_changed(world, repo, options):
    git(repo, "switch", "-q", "main")
    git(repo, "config", "filter.shout.smudge", "tr a-z A-Z")
    git(repo, "config", "filter.shout.clean", "tr A-Z a-z")
    write(repo, {"old.out": "ignored, yet tracked\n"})
    git(repo, "add", "-f", "old.out")
    base = {"d/gone": "1\n", "f": "2\n", "run.sh": "3\n", ".gitattributes": "*.up filter=shout\n"}
    commit(repo, "More", base)
    git(repo, "switch", "-qC", "work")
    changes = """git rm -qr d f old.out; echo now a file > d; mkdir f; ln -s ../d f/link
        chmod +x run.sh; printf '\\0\\1' > 'sp ace é.bin'; echo LOUD > a.up
        echo new > new.out; git add -f new.out"""
    subprocess.run(["sh", "-ec", changes], cwd=repo, env=world.env, check=True)
    commit(repo, "Change every kind of file", {})
    same = """sh -c 'test -z "$(git status --porcelain)" && grep -q LOUD a.up && test -e new.out'"""

    summary = json.loads(check(world, repo, "--verify", same, "--json", *options).stdout)

    assert (summary["verdict"], summary["findings"]) == ("pass", [])
    changed = git(repo, "diff", "-z", "--name-only", "main", "work").split("\0")[:-1]
    assert sorted(world.tasks()[0].changed) == sorted(changed)


def test_what_the_patch_cannot_hold_is_named_and_never_passes(world, repo):
    git(repo, "switch", "-q", "main")
    commit(repo, "A package", {"pkg/a.txt": "1\n", "shared.txt": "1\n"})
    git(repo, "switch", "-qC", "work")
    write(repo, {"pkg/a.txt": "2\n", "shared.txt": "2\n", "pkg/node_modules/x/index.js": ""})
    git(repo, "add", "-A")
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},pkg/module")
    git(repo, "commit", "-qm", "Change what no patch of pkg holds")

    done = check(world, repo, "--repo", "pkg", "--verify", "grep -q 2 ../shared.txt", "--json")

    summary = json.loads(done.stdout)
    assert (summary["verdict"], world.tasks()[0].changed) == ("warn", {"a.txt": "modified"})
    assert "pkg/module, pkg/node_modules/x/index.js, shared.txt" in " ".join(summary["findings"])


def test_each_slip_gets_its_remedy_and_starts_nothing(world, repo):
    commit(repo, "Fix add", FIX)
    shallow = world.workspace / "shallow"
    git(world.root, "clone", "-q", "--depth=1", "--no-single-branch", f"file://{repo}", shallow)
    clone = world.workspace / "clone"
    git(world.root, "clone", "-q", repo, clone)
    slips = [
        (repo, "mian..work", (), "'mian' is no commit"),
        (repo, "work..main", (), "Give the base first"),
        (repo, "main..work..more", (), "'work..more' is no commit"),
        (clone, "main..HEAD", (), "Did you mean origin/main?"),
        (shallow, "origin/main..HEAD", (), "fetch-depth: 0"),
        (world.home, "main..work", (), "is in no git repository"),
        (repo, "main..", ("--repo", "nowhere"), "is not a folder"),
        (repo, "main", ("--plan", "missing.md"), "missing.md cannot be read"),
        (repo, "main...work", ("--verify", "a && b"), "shell"),
        (repo, "main..work", ("--timeout", "0"), "from 1 to"),
    ]

    for folder, span, options, remedy in slips:
        assert remedy in check(world, folder, *options, span=span, status=2).stderr, span

    world.configure(sandbox="required")
    assert "requires the sandbox" in check(world, repo, "--no-sandbox", status=2).stderr
    assert not world.spool.exists() or world.tasks() == []


def test_a_check_can_be_canceled_and_a_copy_of_its_task_never_runs(world, repo):
    commit(repo, "Fix add", FIX)
    waiting = world.start("bifrost", "check", "main..work", "--verify", "sleep 999", cwd=repo)
    until(lambda: "running the tests" in waiting.log.read_text(), "the tests")
    (task,) = world.tasks()

    world.script("bifrost", "cancel", "last")

    assert (waiting.wait(), task.status) == (1, "canceled")
    forged = world.spool / "pending" / "task_1_forged"
    forged.mkdir()
    shutil.copy(task.path / "plan.json", forged)
    write(forged, {"task.json": json.dumps(task.load("task") | {"task_id": forged.name})})
    world.drain()
    assert world.tasks()[-1].result["failure_reason"] == "not_started_by_server"
