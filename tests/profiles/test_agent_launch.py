"""What an agent is given when it starts, and what it may leave behind."""

import json

import pytest

from bifrost.process import bubblewrap
from support.programs import unavailable
from support.world import BIN, write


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
    agent = custom(world, 'cp "$(echo "$1" | sed -n 2p)" got.txt', "{prompt}")

    world.run(agent, plan=plan)

    assert plan in (world.workspace / "app" / "got.txt").read_text()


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


SIGNED_IN = {"openai": {"type": "oauth", "access": "old", "issuer": "https://id.example"}}
ACCOUNT = SIGNED_IN["openai"]


@pytest.mark.parametrize(
    ("written", "lasts"),
    [
        ({"openai": ACCOUNT | {"access": "new", "expires": 2}}, True),
        ({"openai": ACCOUNT | {"issuer": "https://other.example"}}, False),
        ({"openai": ACCOUNT | {"type": "wellknown"}}, False),
        (SIGNED_IN | {"other": {"key": "k"}}, False),
        ({"signed": "out"}, False),
    ],
)
def test_only_a_refresh_of_the_sign_in_leaves_the_sandbox(written, lasts, world):
    if obstacle := bubblewrap.obstacle():
        unavailable(obstacle)
    program = world.root / "agents" / "codex"
    large = "# settings\n" * 100_000
    write(world.home, {".codex/auth.json": json.dumps(SIGNED_IN), ".codex/config.toml": large})
    program.write_text(
        f"#!/bin/sh\necho '{json.dumps(written)}' > ~/.codex/auth.json\n"
        "wc -l < ~/.codex/config.toml\n"
    )
    program.chmod(0o755)
    agents = {"codex": {"profile": "codex", "command": str(program)}}
    world.configure(sandbox="required", agents=agents)

    task = world.run("codex")

    assert task.text("stdout.log") == "100000\n"
    kept = json.loads((world.home / ".codex/auth.json").read_text())
    assert kept == (written if lasts else SIGNED_IN)
