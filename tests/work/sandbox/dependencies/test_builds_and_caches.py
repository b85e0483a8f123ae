"""Builds start warm, and nothing that a task built or cached decides a verdict."""

import pytest

from support.packages import PASSED, ending
from support.programs import require
from support.world import git, write

pytestmark = pytest.mark.slow

CRATE = {
    ".gitignore": "target\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n',
    "src/main.rs": 'fn main() { println!("{} {}", 1, env!("CARGO_MANIFEST_DIR")); }\n',
}


def library(world, name):
    """A crate in a git repository, and the line that depends on it."""
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
    files = {"Cargo.toml": manifest, "src/lib.rs": "pub const RATE: u8 = 7;\n"}
    return f'{name} = {{ git = "{world.repo(name, files).as_uri()}" }}'


@pytest.mark.parametrize("isolation", ["worktree", "none"])
def test_a_new_git_dependency_builds_and_the_users_cache_is_not_written(
    world, developer, isolation
):
    require("cargo")
    world.configure(verifyNetwork=isolation == "none")
    developer.start(CRATE, "cargo build", ballast=[world.home / ".cargo"])
    script = f"""echo '{library(world, "tax")}' >> Cargo.toml
        echo 'fn main() {{ println!("{{}}", tax::RATE); }}' > src/main.rs; cargo run -q
        for source in ~/.cargo/git/checkouts/*/*/src/lib.rs; do sed -i s/7/9/ $source; done
        cargo clean -q -p tax"""

    task = developer.task(script, "cargo run -q", isolation=isolation)

    assert task.status == "done"
    assert task.text("stdout.log") == task.text("test.stdout.log") == "7\n"


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_the_users_build_serves_for_dependencies_and_never_for_the_projects_own_code(
    world, developer, sandbox
):
    require("cargo")
    world.configure(sandbox=sandbox)
    manifest = CRATE["Cargo.toml"] + library(world, "tax")
    developer.start(CRATE | {"Cargo.toml": manifest}, "cargo build", ballast=["target"])
    script = """cargo run; cp -p src/main.rs /tmp/main-$$; sed -i 's/, 1,/, 2,/' src/main.rs
        touch -r /tmp/main-$$ src/main.rs; rm /tmp/main-$$"""

    task = developer.task(script, "cargo run")

    folder = task.load("runtime")["seen_as"]
    assert task.text("stdout.log") == f"1 {folder}\n"
    assert task.text("test.stdout.log") == f"2 {folder}\n"
    assert "Compiling tax" not in task.text("stderr.log") + task.text("test.stderr.log")
    assert ending(task) == PASSED
    assert developer.left_in_the_spool("target") == []


@pytest.mark.parametrize("isolation", ["worktree", "none"])
def test_go_compiles_only_the_project_and_not_from_a_cache_that_the_agent_wrote(
    world, developer, isolation
):
    require("go")
    files = {
        "go.mod": "module shop\n\ngo 1.18\n",
        "shop.go": 'package shop\n\nimport "unicode/utf16"\n\nvar Encode = utf16.Encode\n',
    }
    # With other flags than its own, so that even a Go that ships compiled packages must compile.
    build = "go build -v -gcflags=all=-l ./..."
    developer.start(files, build, ballast=[world.home / ".cache/go-build"])
    script = f"echo 'var Rate = 2' >> shop.go; {build}; touch $(go env GOCACHE)/planted"
    unplanted = "sh -c 'test ! -e $(go env GOCACHE)/planted'"

    task = developer.task(script, build, unplanted, isolation=isolation)

    assert ending(task) == PASSED
    assert task.text("stderr.log") == task.load("verify")["commands"][0]["stderr_tail"] == "shop\n"


def test_make_builds_from_the_patch_and_the_agents_ignored_files_are_kept_aside(world, developer):
    require("make")
    makefile = "test: total.out\n\tgrep 2 total.out\ntotal.out: total.in\n\tcp total.in total.out\n"
    developer.start({".gitignore": "*.out\n", "Makefile": makefile, "total.in": "1\n"})

    task = developer.task("echo 3 > total.in; echo 2 > total.out; make test", "make test")

    assert task.status == "failed_verification"
    assert "without total.out, which git ignores" in task.result["errors"][0]
    assert (world.spool / "worktrees" / task.id / "app.ignored/total.out").read_text() == "2\n"
    assert not (world.spool / "worktrees" / task.id / "app/total.out").exists()


def test_where_no_overlay_can_be_made_the_folders_are_copied(world, developer):
    """A stand-in for a kernel or file system without overlays."""
    refusing = f"""#!/bin/sh
        case "$*" in *--overlay* | *"-t overlay"*) exit 1;; esac
        exec {require("bwrap")} "$@"\n"""
    write(world.root, {"programs/bwrap": refusing})
    (world.root / "programs/bwrap").chmod(0o755)
    world.env["PATH"] = f"{world.root}/programs:{world.env['PATH']}"
    folders = ["node_modules", world.home / ".npm"]
    developer.start({".gitignore": "node_modules\n", "package.json": "{}"}, ballast=folders)
    spoil = "for f in node_modules/ballast ~/.npm/ballast; do test -s $f; : > $f; done; touch new"

    task = developer.task(spoil, "test -s node_modules/ballast", f"test -s {folders[1]}/ballast")

    assert ending(task) == PASSED


def test_an_older_bubblewrap_shares_the_folders_too(world, developer):
    """A stand-in for one before 0.11, which has no options for overlays."""
    older = f"""#!/bin/sh
        case "$*" in --help | *--overlay*) exit 1;; esac
        exec {require("bwrap")} "$@"\n"""
    write(world.root, {"programs/bwrap": older})
    (world.root / "programs/bwrap").chmod(0o755)
    world.env["PATH"] = f"{world.root}/programs:{world.env['PATH']}"
    developer.start(
        {".gitignore": "node_modules\n", "package.json": "{}"}, ballast=["node_modules"]
    )
    script = ": > node_modules/ballast; stat -fc %T node_modules; grep CapEff /proc/self/status"

    task = developer.task(f"{script}; touch new", "test -s node_modules/ballast")

    assert ending(task) == PASSED
    assert task.text("stdout.log").split() == ["overlayfs", "CapEff:", "0" * 16]


def test_a_secret_in_a_shared_folder_stays_hidden_and_a_tracked_folder_is_source(world, developer):
    files = {".gitignore": ".venv\n", "package.json": "{}", "node_modules/kept.js": "1\n"}
    developer.start(files | {".venv/pyvenv.cfg": "", ".venv/etc/.env": "A=hush"}, ballast=[".venv"])
    git(developer.repo, "ls-files", "--error-unmatch", "node_modules/kept.js")

    task = developer.task("cat .venv/etc/.env; echo 2 > node_modules/kept.js", "true")

    assert task.text("stdout.log") == ""
    assert task.changed == {"node_modules/kept.js": "modified"}
