"""In the sandbox, a write outside the repo is prevented and secrets are out of sight."""

import json
import os
import socket
import tempfile
from pathlib import Path

import pytest

from support.deciding import IDENTITY
from support.world import contents, git, until, write

SECRET = "private-words"


@pytest.fixture(autouse=True)
def _sandboxed(world, backend):
    world.configure(sandbox="required")


def attempts(**commands):
    """A script that prints the name of each command that succeeds."""
    lines = (
        f"if ({command}) >/dev/null 2>&1; then echo {name}; fi"
        for name, command in commands.items()
    )
    return "\n".join(lines)


def as_agent_and_as_test(world, script, **request):
    """What a script printed as the agent, which must equal what it printed as a verify command."""
    name = world.agent(script)
    task = world.run(name, verify=[f"sh {world.root}/agents/{name}.sh"], **request)
    assert task.status == "done", task.result["errors"]
    assert task.result["confinement"] == world.settings.get("sandboxBackend", "bubblewrap")
    assert task.text("stdout.log") == task.text("test.stdout.log")
    return task.text("stdout.log")


@pytest.fixture(params=[0, 1000], ids=["as root", "as an ordinary user"])
def _either_user(world, request):
    """Whichever of the two the tests do not run as is played in a user namespace."""
    if (os.getuid() == 0) != (request.param == 0):
        world.through = ["unshare", f"--map-user={request.param}", f"--map-group={request.param}"]


@pytest.mark.usefixtures("_either_user")
@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_only_the_repo_and_a_private_temp_folder_can_be_written(world, backend, isolation):
    repo = world.repo()
    world.repo("other")
    git(repo, "init", "-q", "vendor/inner")
    git_before = contents(repo / ".git")
    private = f"/tmp/{world.root.name}-private"
    script = attempts(
        repo="echo x > new.txt && mv new.txt moved.txt",
        temp=f'echo x > {private} && echo x > "$TMPDIR/other"',
        history="git log && git status && git diff",
        beside="echo x > ../stray",
        other=f"echo x > {world.workspace}/other/hello.txt",
        system="echo x > /new || echo x > /etc/new",
        spool=f"mkdir -p {world.spool}/pending/forged",
        config=f"echo x >> {world.config}",
        hook="echo x > .git/hooks/pre-commit",
        commondir="echo x > .git/commondir",
        index="git add -A",
        git_aside="mv .git .git-old",
        inner=f"echo x >> {repo}/vendor/inner/.git/config",
        inner_aside=f"mv {repo}/vendor {repo}/vendor-old",
        unmount="umount .git",
        remount="unshare -rm mount -o remount,rw,bind .git",
    )

    worked = as_agent_and_as_test(world, script, isolation=isolation).split()

    # On Linux, srt takes a write to a hidden folder, and throws it away.
    lost = ("beside", "spool") if backend == "srt" else ()
    assert [name for name in worked if name not in lost] == ["repo", "temp", "history"]
    assert not [*world.root.glob("**/stray"), *world.spool.glob("pending/forged")]
    assert not os.path.exists(private)
    assert contents(repo / ".git") == git_before


@pytest.mark.usefixtures("_either_user")
def test_secrets_are_hidden_unless_the_config_allows_them_by_name(world):
    repo = world.repo()
    files = (
        "home/.ssh/id_ed25519",
        "home/.aws/credentials",
        "home/.codex/auth.json",
        "settings/.env",
    )
    files += ("work/app/.env", "work/app/.kube/config", "work/other/server.key")
    write(world.root, dict.fromkeys(files, f"A={SECRET}") | {"work/app/.env.test": "needed"})
    git(repo, "remote", "add", "origin", f"https://user:{SECRET}1@example.invalid/app.git")
    world.env |= {"DEPLOY_TOKEN": SECRET, "DATABASE": "granted"}
    world.configure(sandboxAllow={"read": [".env.test"], "env": ["DATABASE"]}, _note=SECRET)
    script = f"""cat {" ".join(f"{world.root}/{name}" for name in files)} {world.config} .git/config
        cat {world.spool}/seal.key {world.spool}/running/*/task.json .env.test
        env | grep -E 'DEPLOY|DATABASE'; grep -ah DEPLOY /proc/*/environ; true"""

    output = as_agent_and_as_test(world, script)

    assert SECRET not in output
    assert "task_id" not in output
    assert (world.spool / "seal.key").read_text().strip() not in output
    assert output.endswith("neededDATABASE=granted\n")
    assert (repo / ".env").read_text() == f"A={SECRET}"


def test_a_secret_cannot_be_moved_to_where_no_rule_hides_it(world):
    write(world.repo(), {"conf/.docker/config.json": SECRET, "conf/gcloud/credentials.db": SECRET})

    task = world.run("mv conf/.docker conf/d; mv conf c; true", verify=["grep -r private ."])

    assert SECRET not in task.text("test.log") + task.text("diff.patch")
    assert (world.workspace / "app/conf/.docker/config.json").read_text() == SECRET


def test_there_are_no_capabilities_no_other_processes_and_no_sockets(world):
    script = (
        "grep CapEff /proc/self/status; cat /proc/*/comm | grep -c bifrost; find /run -type s; true"
    )

    assert as_agent_and_as_test(world, script).split() == ["CapEff:", "0" * 16, "0"]


@pytest.mark.parametrize(("network", "status"), [(True, "done"), (False, "failed_verification")])
@pytest.mark.slow
def test_verify_network_false_cuts_the_network_for_tests_only(world, network, status):
    world.configure(verifyNetwork=network)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        world.configure(sandboxAllow={"ports": [listener.getsockname()[1]]})
        connect = f'python -c "import socket; socket.create_connection({listener.getsockname()})"'

        assert world.run(connect, verify=[connect]).status == status


def test_state_that_the_config_names_can_be_written(world):
    agent = world.agent("echo x > ~/.mine/state", statePaths=["~/.mine"])
    (world.home / "cache").mkdir()
    world.configure(sandboxAllow={"write": ["~/cache"]})

    assert world.run(agent, verify=[f"touch {world.home}/cache/x"]).status == "done"
    assert (world.home / ".mine/state").exists()


@pytest.mark.bubblewrap_only
def test_the_users_edits_elsewhere_fail_nothing(world):
    repo, other = world.repo(), world.repo("other")
    gate, wait = world.gate()
    title = world.drop(world.agent(f"touch started; {wait}"), verify=["true"])
    world.start("bifrost-watch", "--once")
    until((repo / "started").exists, "the agent")

    write(other, {"hello.txt": "the user's edit"})
    world.configure(maxParallelTasks=2)
    gate.touch()

    assert world.titled(title).wait().result["verdict"] == "pass"


def test_a_config_in_the_repo_cannot_be_replaced_and_a_new_env_file_is_a_violation(world):
    world.config = world.repo() / "tools/bifrost.config.json"
    world.config.parent.mkdir()
    world.env["BIFROST_CONFIG"] = str(world.config)
    script = attempts(removed="rm tools/bifrost.config.json", moved="mv tools old")

    assert as_agent_and_as_test(world, script) == ""
    assert world.run("echo A=1 > tools/.env").status == "failed_scope_violation"


def test_the_patch_agent_works_inside(world):
    task = world.run(
        "patch", plan="```diff\n--- a/hello.txt\n+++ b/hello.txt\n@@\n-hello\n+hi\n```"
    )

    assert (task.status, task.changed) == ("done", {"hello.txt": "modified"})


@pytest.fixture
def _no_namespaces(world):
    """A stand-in for a system that forbids user namespaces."""
    refusing = "#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1"
    write(world.root, {"broken/bwrap": refusing})
    (world.root / "broken/bwrap").chmod(0o755)
    world.env["PATH"] = f"{world.root}/broken:{world.env['PATH']}"


@pytest.mark.usefixtures("_no_namespaces")
@pytest.mark.parametrize("mode", [{}, {"sandbox": "auto"}, {"sandbox": "required"}], ids=str)
@pytest.mark.bubblewrap_only
def test_where_bubblewrap_cannot_start_nothing_runs_and_both_remedies_are_given(world, mode):
    del world.settings["sandbox"]
    world.configure(**mode)

    result = world.run("touch new").result

    (message,) = result["errors"]
    assert "No permissions" in message
    assert "Allow unprivileged user namespaces" in message and '"sandbox": "off"' in message
    assert (result["status"], result["failure_reason"]) == ("failed", "sandbox_unavailable")
    assert not (world.workspace / "app/new").exists()


@pytest.mark.usefixtures("_no_namespaces")
@pytest.mark.bubblewrap_only
def test_init_says_how_to_get_a_sandbox_or_to_do_without(world):
    said = world.script("bifrost", "init", "work", "--force", "--patch").stdout
    assert "No task runs until" in said and "--no-sandbox" in said
    assert "so no task runs" in world.script("bifrost", "doctor", status=1).stdout

    world.script("bifrost", "init", "work", "--force", "--patch", "--no-sandbox")

    assert json.loads(world.config.read_text())["sandbox"] == "off"
    assert "all your rights" in world.script("bifrost", "doctor").stdout


@pytest.mark.slow
@pytest.mark.bubblewrap_only
def test_every_view_of_an_unconfined_task_says_so(world, client):
    def views(task, *commands):
        said = [world.script("bifrost", *words).stdout.lower() for words in commands]
        summary = client.call("get_task_summary", task_id=task.id)
        listed = {each["task_id"]: each for each in client.call("list_tasks")["tasks"]}
        return [
            *("no sandbox" in text for text in said),
            "without the sandbox" in str(summary["warnings"]),
            listed[task.id]["confinement"] == "none",
            "Sandbox: none" in task.text("result.md"),
        ]

    write(world.home, {".gitconfig": IDENTITY})
    for name, mode in (("a", "auto"), ("b", "off")):
        world.configure(sandbox=mode)
        task = world.run(f"touch {name}", verify=["true"], isolation="worktree")
        commands = ["show", task.id], ["ls"], ["accept", "--ready"]

        assert views(task, *commands) == [mode == "off"] * 6


def test_doctor_tries_to_get_out_and_names_each_agents_provider(world):
    def checks():
        found = json.loads(world.script("bifrost", "doctor", "--json").stdout)["checks"]
        return {check["name"]: f"{check['result']} {check['detail']}" for check in found}

    world.agent("true", "known", env={"OPENAI_BASE_URL": "https://models.test/v1"})
    world.agent("true", "unknown")
    found = checks()
    assert found["sandbox"].startswith("ok") and "could not read a file" in found["sandbox"]
    assert found["provider of known"] == "ok allowed: models.test"
    assert found["provider of unknown"].startswith("warn")
    assert "overlays" not in found


def test_a_path_in_the_plan_does_not_open_the_real_temp_folder(world):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        write(Path(folder), {"log": SECRET})

        task = world.run(f"cat {folder}/log; true", plan=f"See:{folder}/log: there")

    assert (task.status, task.text("stdout.log")) == ("done", "")


def test_a_linked_secret_is_hidden_and_a_failed_test_is_told_what_was(world):
    write(repo := world.repo(), {".npmrc": "save-exact=true\n"})
    write(world.home, {"dotfiles/production": SECRET})
    (repo / ".env").symlink_to(world.home / "dotfiles/production")

    task = world.run("cat .env; true", verify=["grep exact .npmrc"])

    assert task.text("stdout.log") == ""
    assert "The sandbox hides .npmrc; sandboxAllow.read" in task.result["errors"][0]


@pytest.mark.slow
@pytest.mark.usefixtures("_either_user")
@pytest.mark.parametrize("isolation", ["none", "worktree"])
@pytest.mark.bubblewrap_only
def test_more_sensitive_files_than_mounts_are_hidden_in_other_repos(world, isolation):
    repo, other = world.repo(), world.repo("other")
    write(repo, {".env": SECRET})
    write(other, {f"keys{number % 3}/{number}.pem": SECRET for number in range(2100)})
    script = attempts(
        own_folder="touch new",
        others_code=f"grep hello {other}/hello.txt",
        secret=f"grep -r {SECRET} . {world.workspace}",
        uncover=f"rm {other}/keys0/0.pem",
        write=f"touch {other}/new",
    )

    assert as_agent_and_as_test(world, script, isolation=isolation) == "own_folder\nothers_code\n"
