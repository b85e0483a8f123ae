"""Secrets with no telling name or form, through a real task and the real server."""

import pytest

from guard.fakes import provider_keys
from support.world import write


@pytest.mark.slow
def test_a_value_handed_to_an_agent_is_hidden_if_it_looks_generated(world):
    secrets = {"GH_PAT": "correcthorsebattery", "OPENROUTER": "zz81hq7Ppa1kk29dd"}
    given = secrets | {"MODEL": "claude-sonnet-4-5-20250929"}
    write(world.config.parent, {".env": "".join(f"{n}={v}\n" for n, v in given.items())})
    agent = world.agent("echo $GH_PAT $OPENROUTER $MODEL", passEnv=list(given))

    task = world.run(agent)
    with world.config.with_name(".env").open("a") as file:
        file.write('LATER="unclosed\n')

    tail = world.script("bifrost", "tail", task.id).stdout
    assert tail.strip() == "[REDACTED] [REDACTED] claude-sonnet-4-5-20250929"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_key_in_a_file_that_powershell_wrote_is_hidden(world, client, encoding):
    key = provider_keys()["xAI"]
    write(world.workspace, {"run.ps1": f"# é\r\necho {key}".encode(encoding)})
    content = client.call("read_workspace_file", path="run.ps1")["content"]
    assert content.replace("\0", "").endswith("echo [REDACTED]")


def test_a_slash_in_a_urls_password_is_told_from_the_end_of_a_port(world, client):
    ordinary = "http://localhost:5173/node_modules/v8x2@next"
    write(world.workspace, {"urls.txt": f"postgres://app:Xk2/9dj3kQ+a@db/prod {ordinary}"})
    content = client.call("read_workspace_file", path="urls.txt")["content"]
    assert content == f"postgres://app:[REDACTED]@db/prod {ordinary}"
