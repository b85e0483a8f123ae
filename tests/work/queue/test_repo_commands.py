"""Each repo's own verify commands, and narrowing them to some tests."""

import json
import shlex
from pathlib import Path

import pytest

from bifrost.base.commands import joined, split_command
from bifrost.base.errors import Blocked
from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.toolchains.selection import Selection
from support.programs import javascript_runners, require
from support.world import Task, write

TESTS = "def test_good(): pass\ndef test_bad(): assert 0\n"
GO = 'package a\nimport "testing"\nfunc TestGood(*testing.T) {}\n'
RUST = "#[test] fn good() {}\n#[test] fn bad() { panic!() }\n"
NODE = "const t = require('node:test'); t('a good one', () => {}); t('bad', () => { throw 1 })"


@pytest.fixture
def ask(world, client):
    plan_id = client.call("save_plan", title="The work", content="Do it.")["plan_id"]

    def ask(repo, send=client.call, **arguments):
        return send("create_task", plan_id=plan_id, agent="patch", repo_path=repo, **arguments)

    return ask


def test_a_repos_commands_are_its_default_and_are_allowed_nowhere_else(world, client, ask):
    write(world.workspace, {"shop/a": "", "blog/a": ""})
    world.configure(repos={"shop/": {"verify": "echo shop"}}, defaultIsolation="worktree")

    def kept(repo, **arguments):
        task = Task(world, ask(repo, **arguments)["task_id"]).load("task")
        return task["verify_commands"], task["isolation"]

    assert kept("shop") == (["echo shop"], "worktree")
    assert kept("shop", verify_commands=["true"], isolation="none") == (["true"], "none")
    assert kept("blog") == ([], "worktree")
    refusal = ask("blog", client.refusal, verify_commands=["echo shop"])
    assert refusal["reason"] == "test_command_not_allowlisted"
    assert client.call("list_agents")["repos"] == [
        {"repo_path": "shop", "verify_commands": ["echo shop"]}
    ]


@pytest.mark.parametrize(
    ("repos", "cause"),
    [
        ({"../other": {}}, "outside the workspace"),
        ({"shop": {}, "./shop": {}}, "names one folder as"),
        ({"shop": {"verfy": []}}, "did you mean 'verify'"),
        ({"shop": {"verify": ["a && b"]}}, "repos.shop.verify"),
        ({"shop": {"copyPaths": ["../x"]}}, "repos.shop.copyPaths"),
    ],
)
def test_a_mistake_in_repos_is_named(world, client, repos, cause):
    world.configure(repos=repos)
    assert cause in client.refusal("list_agents")["error"]


def test_a_selection_needs_the_owners_leave_and_a_command_that_can_take_it(world, client, ask):
    write(world.workspace, {"shop/a": ""})
    world.configure(repos={"shop": {"verify": ["make test"]}})
    assert "allowTestSelection" in ask("shop", client.refusal, test_names=["a"])["suggestion"]
    world.configure(allowTestSelection=True)
    assert "cannot narrow" in ask("shop", client.refusal, test_names=["install"])["error"]


@pytest.mark.parametrize(
    "text",
    [
        "-p",
        "--rootdir=/",
        "@args",
        "A=b",
        "a\nb",
        "$HOME",
        "a;b",
        "`a`",
        "a|b",
        "*",
        "",
        "'",
        "%A%",
    ],
)
def test_no_option_variable_or_argument_file_is_a_selection(tmp_path, text):
    for files, names in (([text], []), ([f"tests/{text}/a"], []), ([], [text])):
        with pytest.raises(Blocked):
            Selection.checked(tmp_path, files, names)


@pytest.mark.parametrize("path", ["../a.py", "/etc/passwd", "a/../../b", "out/a.py", "a/..."])
def test_a_file_lies_inside_the_repo(tmp_path, path):
    (tmp_path / "out").symlink_to("..")
    with pytest.raises(Blocked):
        Selection.checked(tmp_path, [path], [])


@pytest.mark.parametrize("path", ["deploy.js", "scripts/release.py", "src", "tests/data.json"])
def test_a_file_is_a_test_by_its_name_or_its_folder(tmp_path, path):
    assert Selection.checked(tmp_path, ["tests/unit", "test/a.js", "src/a.spec.ts"], []).files
    with pytest.raises(Blocked, match="is not a test"):
        Selection.checked(tmp_path, [path], [])


def test_a_narrowed_command_is_read_back_word_for_word():
    files = [f"src/test/my dir/CartTest.{suffix}" for suffix in ("java", "py", "ts", "go")]
    only = Selection.checked(Path("/repo"), files, ["total", "税"])
    for command in ("mvn -B test", "uv run pytest", "npx vitest run", "go test -race ./..."):
        narrow = toolchains.narrowed(command, Path("/repo"), only)
        assert split_command(narrow) == shlex.split(narrow) != command.split()


@pytest.mark.parametrize(
    ("command", "choice", "narrowed"),
    [
        ("pytest -k fast", "slow", None),
        ("pytest -xkfast", "slow", None),
        ("env PYTEST_ADDOPTS=-kfast pytest", "slow", None),
        ("pytest -k fast", "tests/test_a.py", "pytest -k fast -- ./tests/test_a.py"),
        ("pytest -q tests --cov", "tests/test_a.py", "pytest -q --cov -- ./tests/test_a.py"),
        ("pytest --cov tests", "test_a.py", "pytest --cov tests -- ./test_a.py"),
        ("pytest tests", "live/test_a.py", None),
        ("pytest --ignore=tests/live", "tests/live/test_a.py", None),
        ("pytest", "tests/a.test.js", None),
        ("python -m unittest -k fast", "slow", None),
        ("python -m unittest fast", "tests/test_a.py", None),
        ("python -m unittest discover -s tests", "test_a.py", None),
        ("go test -run Fast ./...", "TestSlow", None),
        ("go test ./fast/...", "live/a_test.go", None),
        ("go test ./fast/... ./b", "fast/a/a_test.go", "go test ./fast/a"),
        ("npx jest -t fast", "slow", None),
        ("npx vitest run fast", "live/a.test.js", None),
        ("node --test --test-name-pattern=fast", "slow", None),
        ("cargo test fast", "slow", None),
        ("cargo test -p a -- --skip live", "slow", "cargo test -p a -- --skip live slow"),
        ("cargo test --lib", "tests/live.rs", None),
        ("mvn test -Dtest=Fast*", "slow", None),
    ],
)
def test_a_selection_never_undoes_the_commands_own(tmp_path, command, choice, narrowed):
    write(tmp_path, {"tests/test_a.py": ""})
    only = Selection.checked(tmp_path, *(([choice], []) if "." in choice else ([], [choice])))
    assert toolchains.narrowed(command, tmp_path, only) == (narrowed and joined(narrowed.split()))


def test_nor_the_one_in_pytests_settings(tmp_path):
    write(tmp_path, {"pytest.ini": "[pytest]\naddopts =\n  -q\n  -k 'not live'\n"})
    assert not toolchains.narrowed("pytest", tmp_path, Selection.checked(tmp_path, [], ["live"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "script", ["node --test", "jest --bail", "vitest run --globals --silent", None]
)
def test_the_commands_last_option_does_not_swallow_a_file(world, script):
    test = "test" if script != "node --test" else "require('node:test')"
    files = {"a.test.js": f"{test}('good', () => {{}})", "b.test.js": "throw 1", "test_b.py": TESTS}
    files |= {"package.json": json.dumps({"scripts": {"test": script}})}
    world.repo(files=files | {"test_a.py": "def test_good(): pass", ".gitignore": "*.log"})
    world.env["PATH"] += f":{javascript_runners()}"
    command, file = ("npm test", "a.test.js") if script else ("pytest --debug", "test_a.py")
    world.configure(allowTestSelection=True)

    task = world.run("echo more > notes.txt", verify=[command], test_files=[file])

    (run,) = task.result["verify_commands"]
    assert (run["status"], run["tests"]["passed"], run["tests"]["failed"]) == ("passed", 1, 0)


@pytest.mark.slow
def test_a_task_that_had_no_commands_is_verified_again_with_its_repos_new_ones(world):
    task = world.run("touch new")
    world.configure(repos={"app": {"verify": ["ls new"]}})
    assert "ls new" in world.script("bifrost-verify", task.id).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "files", "file", "name"),
    [
        ("python -m pytest", {"test_a.py": TESTS, "test_b.py": TESTS}, "test_a.py", "test_good"),
        (
            "npm test",
            {"package.json": '{"scripts": {"test": "node --test"}}', "a.test.js": NODE}
            | {"b.test.js": NODE},
            "a.test.js",
            "a good",
        ),
        (
            "go test ./...",
            {"go.mod": "module m\n", "b/b_test.go": GO}
            | {"a/a_test.go": GO + "func TestGoodNot(t *testing.T) { t.Fail() }\n"},
            "a/a_test.go",
            "TestGood",
        ),
        (
            "cargo test",
            {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n', ".gitignore": "target\n"}
            | {"src/lib.rs": RUST, "tests/a.rs": RUST},
            "tests/a.rs",
            "good",
        ),
    ],
    ids=["pytest", "npm", "go", "cargo"],
)
def test_the_real_runner_runs_only_what_was_chosen(world, command, files, file, name):
    require(command.split()[0])
    world.repo(files=files)
    world.configure(repos={"app": {"verify": [command]}}, allowTestSelection=True)

    task = world.run("echo more > notes.txt", test_files=[file], test_names=[name])

    (run,) = task.result["verify_commands"]
    assert (run["status"], run["tests"]["passed"], run["tests"]["failed"]) == ("passed", 1, 0)


def test_init_finds_each_projects_own_command(world):
    tests = {"tests/test_a.py": "import pytest"}
    uv = {"uv.lock": 'name = "pytest"', **tests}
    projects = {
        "uv": uv | {"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]'},
        "extra": uv | {"pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest>=8"]'},
        "venv": tests | dict.fromkeys((".venv/bin/python", ".venv/bin/pytest"), ""),
        "pnpm": {"package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": ""},
        "new": {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'},
        "group/both": {"go.mod": "", "pom.xml": "", "Makefile": "test:\n"},
        "c": {"Makefile": "test:\n"},
    }
    for name, files in projects.items():
        write(world.workspace / name, files)
    (world.workspace / "venv/.git").mkdir()
    for program in (world.workspace / "venv/.venv/bin").iterdir():
        program.chmod(0o755)

    world.script("bifrost", "init", "work", "--force")

    written = json.loads(world.config.read_text())
    assert {path: entry["verify"] for path, entry in written["repos"].items()} == {
        "uv": ["uv run pytest"],
        "extra": ["uv run --extra test pytest"],
        "venv": [".venv/bin/python -m pytest"],
        "pnpm": ["pnpm -r test"],
        "group/both": ["go test ./...", "mvn -B test"],
        "c": ["make test"],
    }
    assert written["defaultIsolation"] == "worktree"
    assert Path(written["spoolDir"]).is_relative_to(world.home)


def test_a_repo_that_could_mean_two_folders_is_not_guessed(world):
    write(world.workspace, {"tomlkit/tomlkit/__init__.py": ""})
    repo = world.workspace / "tomlkit"

    def submit(given, status):
        words = ("submit", "--agent", "patch", "--repo", given)
        return world.script("bifrost", *words, input="Do it.", cwd=repo, status=status)

    said = submit("tomlkit", 2).stderr
    assert f"{repo}, counted" in said and f"{repo}/tomlkit, counted" in said
    assert Task(world, submit("./tomlkit", 0).stdout.strip()).load("task")["repo_path"] == (
        "tomlkit/tomlkit"
    )
