"""A task's home is its own. Of the user's it sees the toolchains, and no private file."""

import subprocess
import sys

import pytest

from support.world import contents, write

SECRET = "private-words"
PRIVATE = (
    *(".zshrc", ".profile", "Documents/taxes.txt", "projects/other/.env", "dotfiles/ssh/id"),
    *("snap/firefox/common/.mozilla/firefox/a/cookies.sqlite", ".config/some-app/settings"),
    *(".config/pnpm/auth.ini", ".local/share/uv/credentials/credentials.toml", "go/src/app/notes"),
    *(".config/pypoetry/auth.toml", ".cache/other/data", ".cargo/credentials.toml", ".codex/a"),
    *(".local/notes", ".gradle/gradle.properties", ".nvm/versions/node/v1/etc/npmrc", "lib/book"),
    *("Dropbox/taxes.txt", "clients/a/backend/.env", "scripts/zshenv", ".rbenv/vars"),
    *("conda/envs/b/conda-meta/state", "conda/envs/b/etc/conda/activate.d/env_vars.sh"),
    *("../mnt/c/Users/me/notes.txt", "../other-home/.bashrc"),
)


@pytest.fixture(autouse=True)
def _three_keys(world, backend):
    for key in ("sandbox", "findProof", "pauseOnLimits"):
        del world.settings[key]
    world.configure()
    world.env.pop("CARGO_HOME", None)


def install(folder, files):
    write(folder, files)
    for name in files:
        (folder / name).chmod(0o755)


def on_the_path(world, *names):
    world.env["PATH"] = ":".join([*(str(world.home / name) for name in names), world.env["PATH"]])


@pytest.mark.parametrize("how", ["none", "worktree", "check"])
def test_no_private_file_is_read_by_an_agent_a_test_or_a_strangers_branch(world, backend, how):
    write(world.home, dict.fromkeys(PRIVATE, SECRET))
    (world.home / ".ssh").mkdir()
    (world.home / ".ssh/id_ed25519").symlink_to("../dotfiles/ssh/id")
    folders = (
        "bin",
        ".local/bin",
        ".cargo/bin",
        "go/bin",
        "dotfiles/bin",
        ".nvm/versions/node/v1/bin",
    )
    install(world.home, {f"{folder}/tool": "#!/bin/sh\n" for folder in folders})
    write(world.home, {"dotfiles/lib/a": "", "dotfiles/.git/HEAD": "", ".local/lib/a": ""})
    kept = ("Dropbox/lib", "clients/a/lib", "conda/conda-meta", "conda/lib", "conda/envs/b/lib")
    more = ("Dropbox/bin", "conda/bin", ".rbenv/shims", "scripts")
    write(world.home, {f"{folder}/a": "" for folder in (*kept, *more, "conda/envs/b/bin")})
    (world.home / ".zshenv").symlink_to("scripts/zshenv")
    on_the_path(world, *more, *folders, "", ".config", ".local")
    world.env |= {
        "PYTHONPATH": f"{world.home}:{world.home}/clients/a",
        "XDG_CONFIG_HOME": f"{world.home}/.config",
    }
    look = f"""grep -Rls {SECRET[:-1]}[s] {world.root} ~/.ssh/id_ed25519
        find /mnt /media /var/log -mindepth 1; tool && echo ran"""
    repo = world.repo(files={"look.sh": look})

    if how == "check":
        subprocess.run(
            "git checkout -qb theirs; touch a; git add a", shell=True, cwd=repo, check=True
        )
        subprocess.run(
            ["git", "-c", "user.name=A", "-c", "user.email=a@a.invalid", "commit", "-qm", "A"],
            cwd=repo,
            check=True,
        )
        world.script("bifrost", "check", "main..theirs", "--verify", "sh look.sh", cwd=repo)
        (task,) = world.tasks()
    else:
        task = world.run("sh look.sh; touch new", verify=["sh look.sh"], isolation=how)
        assert task.text("stdout.log") == "ran\n"

    assert task.text("test.stdout.log") == "ran\n"
    assert task.result["confinement"] == backend


def test_any_tool_can_write_in_it_and_only_what_the_set_up_wrote_reaches_the_tests(world):
    write(world.home, {".gitconfig": "[user]\nname = Me\n", ".npmrc": "fund=false\n"})
    make = "sh -c 'mkdir -p ~/.cache/new-tool && echo set-up > ~/.cache/new-tool/made'"
    world.configure(worktree={"setupCommands": [make]})
    world.repo()
    script = """set -e; cat ~/.cache/new-tool/made; echo agent > ~/.cache/new-tool/made; touch new
        git config --global user.name Agent; sed -i s/false/true/ ~/.npmrc; mkdir ~/.bun"""
    look = "sh -c 'cat ~/.cache/new-tool/made ~/.npmrc; git config user.name'"
    before = contents(world.home)

    task = world.run(script, verify=[look], isolation="worktree")

    assert task.text("stdout.log") == "set-up\n"
    assert task.text("test.stdout.log") == "set-up\nfund=false\nMe\n"
    after = contents(world.home)
    assert {name: after[name] for name in after if "/bifrost/" not in name} == before


def test_programs_run_however_the_path_leads_to_them(world):
    """Laid out as pyenv, nvm, pipx and a download in the home lay them out."""
    home = world.home
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", home / ".local/pipx/venvs/a"], check=True
    )
    install(
        home,
        {
            ".rbenv/shims/one": f'#!/bin/sh\nexec "{home}/.rbenv/libexec/rbenv"',
            ".rbenv/libexec/rbenv": "#!/bin/sh\ncat ~/.rbenv/version",
            "sdk/jdk-9/bin/two": '#!/bin/sh\ncat "$(dirname $0)/../conf/name"',
            ".local/pipx/venvs/a/bin/three": f"#!{home}/.local/pipx/venvs/a/bin/python\nprint(3)",
            ".local/bin/five": '#!/bin/sh\nexec sh "$HOME/.local/share/five/1/run.sh"',
            ".local/share/five/1/run.sh": 'cat "$(dirname $0)/name"',
            ".npm-g/lib/node_modules/b/cli": "#!/bin/sh\ncat $(realpath $0 | sed s,b/cli,c/name,)",
        },
    )
    files = {".rbenv/version": "1\n", "sdk/jdk-9/conf/name": "2\n", "sdk/jdk-9/lib/a": ""}
    write(
        home, files | {".npm-g/lib/node_modules/c/name": "4\n", ".local/share/five/1/name": "5\n"}
    )
    (home / "sdk/current").symlink_to("jdk-9")
    (home / ".local/bin/three").symlink_to("../pipx/venvs/a/bin/three")
    (home / ".local/bin/four").symlink_to(home / ".npm-g/lib/node_modules/b/cli")
    on_the_path(world, ".rbenv/shims", "sdk/current/bin", ".local/bin")

    task = world.run("one; two; three; four; five; touch new", verify=["four", "two"])

    assert task.text("stdout.log").split() == ["1", "2", "3", "4", "5"], task.text("stderr.log")
    assert task.result["verdict"] == "pass"


def test_a_projects_environment_leads_to_its_python_and_a_planted_link_leads_nowhere(world):
    install(
        world.home, {"pythons/3/bin/python3": "#!/bin/sh\necho ran", "private/bin/python3": SECRET}
    )
    write(world.home, {"pythons/3/lib/python3/os.py": "", "private/key": SECRET})
    repo = world.repo(files={".gitignore": "*env\nnode_modules\n"})
    for name, target in {".venv": "pythons/3", "env": "private"}.items():
        write(repo, {f"{name}/pyvenv.cfg": f"home = {world.home}/{target}", f"{name}/bin/a": ""})
        (repo / name / "bin/python").symlink_to(world.home / target / "bin/python3")
    (repo / ".venv/bin/key").symlink_to(world.home / "private/bin/python3")
    (repo / "tools").symlink_to(world.home / "private")
    (repo / "node_modules").symlink_to(world.home / "private")
    world.env["PATH"] += f":{repo}/.venv/bin:{repo}/tools"

    task = world.run(f".venv/bin/python; grep -Rs {SECRET[:-1]}[s] ~ .; true")

    assert task.text("stdout.log") == "ran\n"


@pytest.mark.slow
def test_a_failure_for_a_hidden_path_names_it_and_the_line_lets_it_in(world):
    write(world.home, {"fixtures/prices.csv": "1\n"})
    world.repo(files={"test.sh": "cat ~/fixtures/prices.csv"})

    failed = world.run("touch a", verify=["sh test.sh"])
    world.configure(sandboxAllow={"read": ["~/fixtures/prices.csv"]})

    assert '"sandboxAllow": {"read": ["~/fixtures/prices.csv"]}' in failed.result["summary"]
    assert world.run("touch b", verify=["sh test.sh"]).result["verdict"] == "pass"


@pytest.mark.parametrize("name", ["~", "~/.config", "~/.local", "/"])
@pytest.mark.slow
@pytest.mark.bubblewrap_only
def test_the_home_is_never_shown_whole(world, name):
    write(world.home, {".config/a": "", ".local/a": ""})
    world.configure(sandboxAllow={"read": [name]})

    task = world.run("touch new")

    assert task.result["failure_reason"] == "sandbox_unavailable"
    assert "Name a folder inside it" in task.result["summary"]
    assert not (world.workspace / "app/new").exists()
    assert "Name a folder inside it" in world.script("bifrost", "doctor", status=1).stdout


@pytest.mark.bubblewrap_only
def test_a_failure_never_suggests_letting_a_key_in(world):
    write(world.home, {".ssh/id_ed25519": SECRET, "My Data/a.csv": ""})
    world.repo(files={"test.sh": 'cat ~/.ssh/id_ed25519 ~/"My Data/a.csv"'})

    task = world.run("touch a", verify=["sh test.sh"])

    assert '{"read": ["~/My Data/a.csv"]}' in task.result["summary"]


def test_a_workspace_that_is_the_home_shows_only_the_tasks_repo(world):
    world.workspace = world.home
    world.configure(workspaceRoot=str(world.home))
    write(world.home, {".zshrc": SECRET, "Documents/a": SECRET})

    task = world.run(f"grep -rs {SECRET[:-1]}[s] ~; cat hello.txt")

    assert task.text("stdout.log") == "hello\n"


def test_dotfiles_that_are_kept_in_the_workspace_are_hidden(world):
    kept = world.repo("dotfiles", {"README": "notes\n"})
    write(kept, {"zshrc": SECRET, "key": SECRET, "kube": SECRET})
    (world.home / ".kube").mkdir()
    (world.home / ".kube/config").symlink_to(kept / "kube")
    (world.home / ".zshrc").symlink_to(kept / "zshrc")
    (world.home / ".ssh").mkdir()
    (world.home / ".ssh/id_ed25519").symlink_to(kept / "key")

    assert world.run(f"cat {kept}/*").text("stdout.log") == "notes\n"


def test_a_link_that_a_set_up_leaves_in_the_home_makes_no_file_outside(world, backend):
    outside = world.root / "outside"
    outside.mkdir()
    way = f"/oldroot{outside}" if backend == "bubblewrap" else outside
    agent = world.agent("true", statePaths=["~/.mine/state"])
    world.configure(worktree={"setupCommands": [f"sh -c 'ln -s {way} ~/.mine'"]})

    task = world.run(agent, isolation="worktree")

    assert ("left a link" if backend == "bubblewrap" else "Done") in task.result["summary"]
    assert [*outside.iterdir()] == []


@pytest.mark.bubblewrap_only
def test_settings_of_certificates_pass_and_a_mirrors_password_does_not(world):
    world.env |= {"UV_SYSTEM_CERTS": "1", "PIP_INDEX_URL": f"https://me:{SECRET}@mirror.test/a"}

    task = world.run("echo $UV_SYSTEM_CERTS $PIP_INDEX_URL")

    assert task.text("stdout.log") == "1 https://mirror.test/a\n"
