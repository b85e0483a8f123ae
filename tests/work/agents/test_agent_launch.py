"""What an agent is given when it starts, and what it may leave behind."""

import sys
import tomllib

import pytest

from bifrost.process import sandbox as backend
from bifrost.work.agents import codex
from support.programs import unavailable
from support.world import BIN, write

pytestmark = pytest.mark.slow


def custom(world, script, *args):
    world.configure(agents={"own": {"command": "sh", "args": ["-c", script, "sh", *args]}})
    return "own"


def test_an_agent_sees_the_end_of_stdin_while_the_watchers_stays_open(world):
    world.repo()
    title = world.drop(world.agent("cat > heard.txt"))

    world.start("bifrost-watch", "--once")

    assert world.titled(title).wait().changed == {"heard.txt": "added"}


def test_a_plan_too_long_for_an_argument_is_given_as_a_file(world):
    plan = "Check the suffix.\n" * 12_000 + "The end."
    agent = custom(world, 'cp "${1##*: }" got.txt', "{prompt}")

    world.run(agent, plan=plan)

    assert plan in (world.workspace / "app" / "got.txt").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_the_placeholders_and_pwd_name_the_tasks_folder_wherever_the_watcher_started(world):
    elsewhere, repo = world.repo("a"), world.repo("b")
    script = 'tr "\\0" "\\n" < /proc/$$/environ | grep ^PWD= > "$1/pwd.txt"; cp "$2" prompt.txt'
    world.drop(custom(world, script, "{repo}", "{prompt_file}"), "b", plan="Mend it.")

    world.script("bifrost-watch", "--once", cwd=elsewhere, env=world.env | {"PWD": str(elsewhere)})

    assert (repo / "pwd.txt").read_text() == f"PWD={repo}\n"
    assert "Mend it." in (repo / "prompt.txt").read_text()


@pytest.mark.parametrize("prefix", ["", "env -u BIFROST_TASK_ID -u BIFROST_RUN_ID"])
def test_an_agent_cannot_start_a_task_even_without_the_marker(prefix, world):
    submit = f"{prefix} {BIN / 'bifrost'} submit --agent patch --repo . plan.md; exit 0"

    task = world.run(f"echo More. > plan.md; {submit}")

    assert f"inside {task.id}, and a task may start no other" in task.text("stderr.log")
    assert len(world.tasks()) == 1


def test_a_bifrost_with_a_home_of_its_own_may_run_inside_a_task(world):
    submit = f"env -u BIFROST_TASK_ID HOME=$PWD {BIN / 'bifrost'} submit --agent patch --repo ."

    task = world.run(f"echo More. > plan.md; {submit} plan.md")

    assert len(world.tasks()) == 2, task.text("stderr.log")


def test_a_read_only_run_keeps_only_the_arguments_about_the_model():
    kept = ["-m", "big", "--oss", "-c", "model_provider=own", "--config=model_verbosity=low"]
    wide = ["--yolo", "-c", "mcp_servers.a.command=b", "--add-dir", "model", "--sandbox=off"]

    assert codex.PROFILE.for_reading([*wide, *kept, *wide]) == tuple(kept)


@pytest.mark.slow
def test_codex_gets_its_overrides_in_a_profile_that_holds_the_users_own(world):
    servers = '[mcp_servers."my bifrost"]\ncommand = "x"\n[mcp_servers.other]\ncommand = "y"\n'
    own = 'model = "big"\n[[hooks.Stop]]\nmatcher = "é\\""\n'
    write(world.home, {".codex/config.toml": servers, ".codex/work.config.toml": own})
    program = world.root / "agents" / "codex"
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > arguments.txt\n')
    program.chmod(0o755)
    world.configure(agents={"codex": {"profile": "codex", "args": ["-p", "work", "--oss"]}})

    world.run("codex")

    *words, flag, name, _ = (world.workspace / "app/arguments.txt").read_text().split()
    assert (flag, {"-c", "-p", "--oss"} & {*words}) == ("--profile", {"--oss"})
    written = tomllib.loads((world.home / f".codex/{name}.config.toml").read_text())
    assert written == tomllib.loads(own) | {"mcp_servers": {"my bifrost": {"enabled": False}}}


def test_a_known_program_as_a_custom_command_sees_even_large_settings_in_the_sandbox(world):
    if obstacle := backend.obstacle():
        unavailable(obstacle)
    write(world.home, {".codex/config.toml": "# settings\n" * 100_000})
    program = world.root / "agents" / "codex"
    program.write_text("#!/bin/sh\necho >> ~/.codex/config.toml; wc -l < ~/.codex/config.toml\n")
    program.chmod(0o755)
    world.configure(sandbox="required", agents={"own": {"command": str(program), "args": []}})

    assert world.run("own").text("stdout.log") == "100000\n"
