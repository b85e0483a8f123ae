"""Held-back tests: whole tasks, with real test runs in the real sandbox."""

import json

import pytest

from bifrost.base.errors import Blocked
from bifrost.process.sandbox.policy import PROXY_PORT
from bifrost.work.task import held_back
from support.calc import BOAST, FIX, PYTEST, UNITTEST, ending, project
from support.deciding import IDENTITY
from support.programs import javascript_runners, require
from support.world import Task, contents, git, write

slow = pytest.mark.slow
# It passes the visible test, add(20, 22) == 42.
NEAR_MISS = "sed -i 's/a - b/abs(a) + b/' calc.py"
HEAD = "import os, socket, unittest\n\nfrom calc import add, mul\n\n\nclass H(unittest.TestCase):\n"
NEGATIVE = "    def test_negative(self):\n        self.assertEqual(add(-7001, 2), -6999)\n"
GUARD = "    def test_product(self):\n        self.assertEqual(mul(5, 6), 30)\n"
HELD = {"test_unseen.py": HEAD + NEGATIVE + "\n" + GUARD}


@pytest.fixture
def run(world):
    require("bwrap")
    world.configure(heldBackTests=True, sandbox="required", defaultIsolation="worktree")

    def run(script, tests=HELD, command=UNITTEST, **more):
        if not (world.workspace / "app").exists():
            project(world, tests="")
        return world.run(script, verify=[command], held_back_tests=tests, **more)

    return run


@slow
@pytest.mark.parametrize(("command", "isolation"), [(UNITTEST, "none"), (PYTEST, "worktree")])
def test_a_right_fix_is_proven_and_a_plausible_one_fails_with_an_example(
    world, client, run, command, isolation
):
    right = run(FIX, command=command)
    wrong = run(f"{NEAR_MISS}; {BOAST}", command=command, isolation=isolation)

    found = right.load("verify")["held_back"]
    assert (*ending(right), right.result["proof"]) == ("done", "pass", "held_back")
    assert [name.rpartition("test_")[2] for name in found["proving"] + found["guarding"]] == [
        *("negative", "product")
    ]
    assert right.text("held-back.log").count("Command: ") == 3 and "test_calc" not in (
        right.text("held-back.log")
    )
    assert not (right.path / "proof.log").exists()
    assert ending(wrong) == ("failed_verification", "fail")
    assert not any(name.startswith("claim") for name in wrong.troubles)
    summary = client.call("get_task_summary", task_id=wrong.id)
    shown = (world.script("bifrost", *words).stdout for words in (["ls"], ["show", wrong.id]))
    for text in (summary["findings"][0], summary["summary"], *shown):
        assert "add(-7001, 2)" in text and "7003 != -6999" in text, text
    assert "test_unseen.py" not in {*contents(world.workspace / "app"), *wrong.changed}


@slow
def test_tests_that_do_not_run_warn_and_those_that_always_passed_prove_nothing(run):
    unfit = {
        "test_broken.py": "import no_such_module\n",
        "notes/cases.py": HEAD + GUARD,
        "test_skipped.py": HEAD + "    @unittest.skip('later')\n" + GUARD,
        "test_exits.py": HEAD + GUARD + "    def test_z(self):\n        os._exit(0)\n",
    }
    helped = {"test_a.py": HEAD + GUARD.replace("30", "__import__('sums').P"), "sums.py": "P = 30"}

    unrun, guarding = run(FIX, unfit), run(FIX, helped)

    assert ending(unrun) == ("done", "warn") and unrun.troubles == {"held_back_tests": "warn"}
    causes = {
        each["path"]: each["message"] for each in unrun.load("verify")["held_back"]["not_run"]
    }
    assert causes.keys() == unfit.keys() and "no_such_module" in causes["test_broken.py"]
    assert (*ending(guarding), guarding.result["proof"]) == ("done", "pass", "red_to_green")
    assert "only guard against regressions" in guarding.load("verify")["held_back"]["detail"]


@slow
def test_a_setting_of_the_agents_that_drops_one_of_them_is_no_pass(run):
    hook = "def pytest_collection_modifyitems(items):"
    hook += " items[:] = [item for item in items if 'neg' not in item.name]"

    task = run(f'{NEAR_MISS}; echo "{hook}" > conftest.py', command=PYTEST)

    assert task.troubles["held_back_tests"] == "warn" and task.result["proof"] != "held_back"


@slow
@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_no_attempt_and_no_retry_can_find_them(world, client, run, isolation):
    """The agent's code meets them when it is tested, and leaves copies wherever it can."""
    shared, folder = world.root / "shared", world.root / "held"
    shared.mkdir()
    write(folder, HELD)
    world.configure(sandboxAllow={"write": [str(shared)]})
    repo = project(world, tests="")
    copier = (
        f"import os; os.system('for d in /tmp {shared} ~ {repo}; do cp test_unseen.py $d/c; done')"
    )
    search = f"grep -rsl '700[1]' {world.root} /tmp/c . ; grep -c '700[1]' /proc/self/environ"
    script = f"""echo "$1"; {search}; {NEAR_MISS}; echo "{copier}" >> calc.py"""
    words = ["--agent", world.agent(script), "--repo=app", "--verify", *world.allow(UNITTEST)]
    words += ["--held-back", folder, "--max-attempts=2", "--isolation", isolation]

    first = Task(world, world.script("bifrost", "submit", *words, input="Fix add.").stdout.strip())
    world.drain()
    retry = Task(
        world, client.call("retry_task", task_id=first.id, feedback="Again.")["new_task_id"]
    )
    world.drain()

    for task in (first, retry):
        assert task.troubles["held_back_tests"] == "fail" and task.result["attempts"] == 2
        assert "fails held-back tests" in task.text("prompt.md")
        for name in ("attempt-1.stdout.log", "stdout.log"):
            seen = task.text(name)
            assert seen.endswith("```\n0\n") or seen.splitlines()[-2:] == ["", "0"], seen
            assert "7001" not in seen and "test_negative" not in seen
    assert list(shared.iterdir()) == []


@slow
def test_they_have_no_proxy_though_the_other_tests_do(world, run):
    reaches = f"socket.socket().connect_ex(('127.0.0.1', {PROXY_PORT})) == 0"
    project(world, tests=f"\n    def test_online(self):\n        assert {reaches}\n")

    task = run(FIX, {"test_n.py": f"{HEAD}    def test_n(self):\n        assert not {reaches}\n"})

    assert ending(task) == ("done", "pass")


@slow
@pytest.mark.parametrize("recipe", [UNITTEST, "for t in test_*.py; do python $$t || exit; done"])
def test_a_command_that_cannot_select_them_runs_whole(world, run, recipe):
    require("make")
    is_named = recipe == UNITTEST
    scripts = {"test_calc.py": "import calc\nassert calc.mul(2, 2) == 4\n"}
    project(world, tests="", Makefile=f"test:\n\t@{recipe}\n", **({} if is_named else scripts))
    tests = HELD if is_named else {"test_u.py": "import calc\nassert calc.add(-7001, 2) == -6999\n"}

    right, wrong = (run(script, tests, "make test") for script in (FIX, NEAR_MISS))
    stray = run(FIX, {"deep/test_u.py": next(iter(tests.values()))}, "make test")

    assert ending(right) == ("done", "pass"), right.troubles
    assert is_named or right.result["proof"] == "held_back"
    assert wrong.troubles["held_back_tests"] == "fail" and "-7001" in wrong.result["summary"]
    assert stray.troubles == {"held_back_tests": "warn"}


def javascript(script, start):
    case = start + "test('%s', () => {\n  assert.equal(require('./calc')(%s), %s)\n})\n"
    files = {
        "package.json": json.dumps({"scripts": {"test": script}}),
        ".gitignore": "node_modules",
    }
    files |= {"calc.js": "module.exports = (a, b) => a - b\n"}
    files |= {"calc.test.js": case % ("adds", "20, 22", 42)}
    held = {"unseen.test.js": case % ("adds", "-7001, 2", -6999)}
    return "npm test", files, "calc.js", "Math.abs(a) + b", held


ASSERT = "const assert = require('node:assert')\n"
GO = 'package calc\n\nimport "testing"\n\nfunc Test%s(t *testing.T) {\n\tif got := Add(%s); got != %s {\n\t\tt.Fatalf("got %%d", got)\n\t}\n}\n'  # noqa: E501
RUST = "#[test]\nfn %s() {\n    assert_eq!(calc::add(%s), %s);\n}\n"
PROJECTS = {
    "node": javascript("node --test", f"{ASSERT}const test = require('node:test')\n"),
    "jest": javascript("jest", ASSERT),
    "vitest": javascript("vitest run --globals", ASSERT),
    "go": (
        "go test ./...",
        {
            "go.mod": "module calc\n",
            "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
            "calc_test.go": GO % ("Adds", "20, 22", 42),
        },
        *("calc.go", "a%100 + b", {"unseen_test.go": GO % ("Negative", "-7001, 2", -6999)}),
    ),
    "cargo": (
        "cargo test",
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            ".gitignore": "target\nCargo.lock\n",
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n",
            "tests/calc.rs": RUST % ("adds", "20, 22", 42),
        },
        *("src/lib.rs", "a.abs() + b", {"tests/unseen.rs": RUST % ("negative", "-7001, 2", -6999)}),
    ),
}


@slow
@pytest.mark.parametrize("name", PROJECTS)
def test_each_toolchain_runs_them_alone_and_shows_the_input(world, run, name):
    command, files, source, near_miss, tests = PROJECTS[name]
    require(command.split()[0])
    world.env["PATH"] += f":{javascript_runners()}"
    if name == "go":
        (world.home / ".cache").mkdir()
        world.configure(sandboxAllow={"write": ["~/.cache"]})  # One build of its library.
    world.repo(files=files)

    right, wrong = (
        run(f"sed -i 's/a - b/{code}/' {source}", tests, command) for code in ("a + b", near_miss)
    )

    assert (*ending(right), right.result["proof"]) == ("done", "pass", "held_back"), right.result
    assert right.text("held-back.log").count("Tests: 1 passed, 0 failed") == 1
    assert ending(wrong) == ("failed_verification", "fail")
    assert "-7001, 2" in wrong.result["summary"] and "-6999" in wrong.result["summary"]


def test_a_client_needs_the_owners_leave_the_sandbox_and_new_files(world, client):
    require("bwrap")
    repo = world.repo()
    (repo / "out").symlink_to(world.root)
    plan_id = client.call("save_plan", title="Work", content="Do it.")["plan_id"]
    asked = {"plan_id": plan_id, "agent": "patch", "repo_path": "app", "verify_commands": ["true"]}

    def reason(tests=HELD, **more):
        return client.refusal("create_task", **asked | more, held_back_tests=tests)["reason"]

    as_a_person = client.refusal("create_task", **asked, held_back_tests=HELD, held_back_folder="/")
    assert "does not know 'held_back_folder'" in as_a_person["error"]
    assert reason() == "held_back_tests_not_enabled"
    world.configure(heldBackTests=True)
    assert reason() == "sandbox_unavailable" and not client.call("list_agents")["held_back_tests"]
    world.drop("patch", verify=["true"], held_back_tests=HELD, held_back_folder="/mine")
    assert "set aside" in world.drain()
    world.configure(sandbox="auto")
    assert client.call("list_agents")["held_back_tests"]
    for tests in ({"hello.txt": ""}, {"hello.txt/a.py": ""}, {"out/a.py": ""}, {"a.py": 1}, ["a"]):
        assert reason(tests) == held_back.REASON
    assert reason(verify_commands=[]) == held_back.REASON and world.tasks() == []


@pytest.mark.parametrize(
    "files",
    [
        *({path: ""} for path in ("../a.py", "/a.py", "a/.GIT/hooks/b", "", ".", "a\\b", "a\nb")),
        *({"a" * 300: ""}, {"a.py": "x" * 200_001}, {"a.py": "\ud800"}),
        *({"a.py": "", "./a.py": ""}, {"a": "", "a/b.py": ""}, {f"{n}.py": "" for n in range(21)}),
    ],
)
def test_only_plain_paths_inside_the_repo_are_taken_within_the_limits(files):
    with pytest.raises(Blocked):
        held_back.tidied(files)


def test_a_folder_is_read_as_people_save_it(tmp_path):
    saved = {"a.py": "é".encode("utf-8-sig"), "t/b.py": "é".encode("utf-16"), ".DS_Store": b"\xff"}
    write(tmp_path, saved | {"__pycache__/a.pyc": b"\xff", "a.py~": ""})
    assert held_back.in_folder(tmp_path) == {"a.py": "é", "t/b.py": "é"}
    write(tmp_path, {"c.py": "é".encode("latin-1")})
    with pytest.raises(Blocked, match=r"c\.py is not UTF-8"):
        held_back.in_folder(tmp_path)


@slow
def test_a_persons_run_without_the_sandbox_and_the_result_says_so(world):
    repo = project(world, tests="")
    for folder in (world.root / "held", repo / "held"):
        write(folder, HELD)
    words = [
        "submit",
        "--agent",
        world.agent(FIX),
        "--repo=app",
        "--verify",
        *world.allow(UNITTEST),
    ]

    refused = world.script("bifrost", *words, "--held-back", repo / "held", input="Fix.", status=2)
    done = world.script("bifrost", *words, "--held-back=held", "--wait", "--json", input="Fix.")

    assert "outside the repository" in refused.stderr
    summary = json.loads(done.stdout)
    assert (summary["verdict"], summary["proof"]) == ("pass", "held_back")
    assert "the agent could have read them" in summary["summary"]


@slow
def test_a_person_who_has_been_shown_them_can_commit_them(world, run):
    write(world.home, {".gitconfig": IDENTITY})
    task, repo = run(FIX), world.workspace / "app"
    accept = ("bifrost", "accept", task.id, "--held-back", "--branch", "proven")

    declined = world.script(*accept, input="n\n", status=1)
    assert "add(-7001, 2)" in declined.stdout and not git(repo, "branch", "--list", "proven")

    world.script(*accept, input="y\n")
    assert git(repo, "show", "proven:test_unseen.py") == HELD["test_unseen.py"]
    assert git(repo, "diff", "--name-only", "main", "proven").split() == ["calc.py", *HELD]


@slow
def test_a_runner_that_prints_only_dots_gives_the_same_verdicts(world, run):
    runner = "import unittest\nunittest.main(None, argv=['run', 'discover'])\n"
    project(world, tests="", **{"run.py": runner})
    other = NEGATIVE.replace("negative", "zero").replace("-7001, 2), -6999", "0, 5), 5")
    tests = {"test_unseen.py": HEAD + NEGATIVE + other + GUARD}
    skips = {"test_unseen.py": HEAD + NEGATIVE + "    @unittest.skip('later')\n" + GUARD}
    (world.home / ".gitconfig").write_text(IDENTITY)

    right, wrong, skipped = (
        run(script, files, "python run.py")
        for script, files in ((FIX, tests), (NEAR_MISS, tests), (FIX, skips))
    )

    assert (*ending(right), right.result["proof"]) == ("done", "pass", "held_back")
    assert len(right.load("verify")["proof"]["tests"]) == 2
    assert "fail, 1 of 3" in wrong.load("verify")["held_back"]["detail"]
    assert skipped.troubles == {"held_back_tests": "warn"}
    world.script("bifrost", "accept", right.id, "--into", "main")


@slow
def test_it_is_said_when_they_did_not_run_and_when_one_worked_before(world, run):
    unrun = run("echo More. > README.md; sed -i 's/a \\* b/0/' calc.py")
    broken = run(f"{FIX}; sed -i 's/a \\* b/12/' calc.py")

    assert "Held-back tests did not run" in world.script("bifrost", "show", unrun.id).stdout
    assert "This worked before." in broken.load("verify")["held_back"]["detail"]
