"""`model` is the scripted model, and `cli(NAME)` installs a real CLI in the world."""

import os

import pytest

from agents import clis, offline, project
from agents.install import PROGRAMS
from agents.model.server import serving
from support.world import Task, write


@pytest.fixture
def model():
    with serving() as server:
        yield server


@pytest.fixture
def cli(world, model):
    """Put a CLI on the world's PATH, signed in to the model, and configure it as an agent.

    Its variables go in `world.env`, as a user's shell would have them.
    """
    if not offline.is_offline():
        pytest.exit("The real CLIs must not reach the network. Use `make test-agents`.", 2)

    def install(name, **entry):
        setup = clis.SETUPS[name](model.url)
        write(world.home, {setup.settings_file: setup.settings})
        world.env |= setup.variables | {"PATH": f"{PROGRAMS}{os.pathsep}{world.env['PATH']}"}
        agent = {"profile": name, "command": str(PROGRAMS / name), **entry}
        world.configure(agents=world.settings["agents"] | {name: agent})
        return setup

    return install


@pytest.fixture
def repo(world):
    return world.repo("app", project.broken())


@pytest.fixture
def queue(world, client, repo):
    """Queue a task on the broken project, over MCP."""

    def queue(agent, plan=project.PLAN, **arguments):
        plan_id = client.call("save_plan", title="Ordinals", content=plan)["plan_id"]
        world.allow(project.TESTS)
        reply = client.call(
            "create_task", plan_id=plan_id, agent=agent, repo_path=repo.name, **arguments
        )
        return Task(world, reply["task_id"])

    return queue


@pytest.fixture(params=["none", "bubblewrap"])
def confinement(request, world):
    world.configure(sandbox="off" if request.param == "none" else "required")
    return request.param
