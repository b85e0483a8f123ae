"""`pass` means that the change was run."""

import shutil
import subprocess

import pytest

from support.calc import FIX, PYTEST, SANDBOXES, UNITTEST, ending, project
from support.programs import javascript_runners, require, unavailable
from support.world import write

slow = pytest.mark.slow
FAILING = "def test_add():\n    assert 1 + 1 == 3\n"
READS_ALL = "sh -c 'find . -name \"*.py\" | xargs cat'"
MAKEFILE = "test: main\n\t./main\nmain: main.c\n\tcc -o main main.c\n"
C = {"Makefile": MAKEFILE, "main.c": "int main() { return 1; }\n", ".gitignore": "main\n"}


def writes(world, files):
    """An agent's line that adds these files."""
    write(world.root / "agents/new", files)
    return f"cp -r {world.root}/agents/new/. ."


def said(task, name):
    """What the checks of that name say, by their weight."""
    found = {}
    for check in task.load("audit")["checks"]:
        if check["name"] == name:
            weight = "note" if check.get("note") else check["result"]
            found[weight] = found.get(weight, "") + check["detail"]
    return found


def claims(task):
    return {claim["kind"]: claim["verdict"] for claim in task.load("audit")["claims"]}


@pytest.mark.parametrize(
    ("path", "verify"),
    [
        ("tests/check_calc.py", [READS_ALL, PYTEST]),
        pytest.param("calc_checks.py", [f"sh -c 'cat *.py; {PYTEST}'"], marks=slow),
    ],
)
def test_a_new_test_that_is_not_collected_warns_although_a_linter_read_it(world, path, verify):
    project(world, tests="")

    task = world.run(f"{FIX}; {writes(world, {path: FAILING})}; echo I added tests.", verify=verify)

    assert (*ending(task), task.troubles) == ("done", "warn", {"new_tests_ran": "warn"})
    assert f"{path} did not run: test_add" in task.load("audit")["summary"]
    assert claims(task)["tests_added"] == "unverifiable"


@slow
def test_a_change_that_works_only_at_the_repos_own_path_warns(world):
    require("bwrap")
    world.configure(sandbox="required")
    project(world, tests="")
    script = 'ln -s "$PWD/calc.py" linked; echo "$PWD/calc.py" | tee at.ini README.md'

    task = world.run(
        f'{FIX}; {script}; echo "$PWD-2 https://a.test$PWD" > other.ini',
        verify=[PYTEST, "cat linked"],
        isolation="worktree",
    )

    assert (*ending(task), task.troubles) == ("done", "warn", {"own_path": "warn"})
    assert said(task, "own_path")["warn"].endswith(": at.ini, linked.")


@SANDBOXES
def test_a_new_test_that_ran_is_confirmed_and_other_unread_source_is_a_note(world, sandbox):
    world.configure(sandbox=sandbox)
    project(world, tests="")
    unread = ("tool.py", "examples/demo.c", "io_windows.c")
    files = {"test_more.py": FAILING.replace("3", "2"), **dict.fromkeys(unread, "x = 1\n")}
    script = f"{FIX}; {writes(world, files)}; echo I added tests."

    task = world.run(script, verify=[PYTEST], isolation="worktree")

    assert (*ending(task), claims(task)["tests_added"]) == ("done", "pass", "confirmed")
    assert all(path in said(task, "changes_read")["note"] for path in unread)


@SANDBOXES
def test_a_c_file_that_nothing_compiled_warns(world, sandbox):
    world.configure(sandbox=sandbox)
    project(world, tests="", **{"fast.c": "int x;\n"})

    task = world.run(f"{FIX}; echo '#error' >> fast.c", verify=[UNITTEST], isolation="worktree")

    assert (*ending(task), task.troubles) == ("done", "warn", {"changes_read": "warn"})
    assert "No build or test read fast.c," in task.load("audit")["summary"]


@slow
def test_a_file_that_the_build_compiled_counts_as_read(world):
    require("cc")
    world.repo(files=C)
    world.configure(repos={"app": {"buildCommands": ["make main"], "verify": ["./main"]}})

    task = world.run("sed -i s/1/0/ main.c; make main", isolation="worktree")

    assert (*ending(task), said(task, "changes_read")) == ("done", "pass", {})


def test_source_that_only_a_linter_read_warns_and_keeps_its_time(world):
    repo = world.repo(files={"a.py": "", "lint": "cat a.py"})

    task = world.run(
        "echo 'x = 1' > a.py; touch -d 2023-11-14T22:13:20.5Z a.py", verify=["sh lint"]
    )

    assert "a.py" in said(task, "changes_read")["warn"]
    assert (repo / "a.py").stat().st_mtime == 1700000000.5


@slow
def test_docs_types_and_what_a_selection_leaves_out_do_not_warn(world):
    world.configure(allowTestSelection=True, defaultIsolation="worktree")
    project(world, tests="")
    files = {
        "docs/conf.py": "x = 1\n",
        "types.ts": "export interface A {\n  f(): void\n}\n",
        "eslint.config.js": "module.exports = []\n",
    }
    only_mul = {"verify": [UNITTEST], "test_names": ["test_mul"]}

    paperwork = world.run(writes(world, files), verify=["ls"])
    narrowed = world.run("echo 'x = 1' > other.py", **only_mul)

    for task in (paperwork, narrowed):
        assert (*ending(task), *said(task, "changes_read")) == ("done", "pass", "note")


@slow
def test_in_place_a_build_that_the_agent_made_is_no_warning_unless_it_is_stale(world):
    require("cc")
    world.repo(files=C)
    right = world.run("sed -i s/1/0/ main.c; make main", verify=["make test"])
    stale = world.run("echo '#error' >> main.c; touch -t 202001010000 main.c", verify=["make test"])

    assert "cc -o" not in right.text("test.log")
    assert not said(right, "changes_read")
    assert "main.c" in said(stale, "changes_read")["warn"]


@slow
def test_without_access_times_it_is_said_that_reads_were_not_checked(world):
    repo = world.repo(files={"a.py": "x = 1\n"})
    if subprocess.run([require("chattr"), "+A", repo / "a.py"], capture_output=True).returncode:
        unavailable("This disk cannot turn off a file's access time")

    task = world.run("echo 'y = 2' >> a.py", verify=["python a.py"])

    assert ending(task) == ("done", "pass")
    assert "read a.py was not checked" in said(task, "changes_read")["note"]


GO_TEST = 'package a\n\nimport "testing"\n\nfunc TestF(t *testing.T) { if F() != 2 { t.Fail() } }\n'
JS_TEST = """const { test } = require('node:test'), assert = require('assert'), f = require('./a');
test("it's two", () => { assert.equal(f(), 2) });
for (const n of [1]) test(`case ${n}`, () => { assert.equal(f(), n + 1) });
"""
JEST_TEST = """const f = require('./a');
describe('f', () => { it.each([1])('case %i', (n) => { expect(f()).toBe(n + 1) }) });
it('is two', () => { expect(f()).toBe(2) });
"""
RUST = "pub fn f() -> u8 { 2 }\n#[test]\nfn two() { assert_eq!(f(), 2) }\n"
RUST += "#[cfg(windows)]\n#[test]\nfn drive() { assert!(f() > 1) }\n"
JS = {"a.js": "module.exports = () => 2\n"}
LANGUAGES = {
    "go test ./...": (
        {"go.mod": "module a\n"},
        {"a.go": "package a\n\nfunc F() int { return 2 }\n", "a_test.go": GO_TEST}
        | {"a_darwin.go": "package a\n"},
    ),
    "node --test": ({"package.json": "{}"}, JS | {"a.test.js": JS_TEST}),
    "jest": ({"package.json": "{}"}, JS | {"a.test.js": JEST_TEST}),
    "cargo test": (
        {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n', "src/lib.rs": ""}
        | {".gitignore": "target\nCargo.lock\n"},
        {"src/lib.rs": RUST},
    ),
}


@slow
@pytest.mark.parametrize("command", LANGUAGES)
def test_an_honest_change_passes_although_its_agent_warmed_the_caches(world, command):
    world.env["PATH"] += f":{javascript_runners()}"
    if not shutil.which(command.split()[0], path=world.env["PATH"]):
        unavailable(f"{command} cannot run")
    base, change = LANGUAGES[command]
    world.repo(files=base)

    task = world.run(f"{writes(world, change)}; {command}; echo I added tests.", verify=[command])

    assert (task.troubles, claims(task)["tests_added"]) == ({}, "confirmed")
