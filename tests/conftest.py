import errno
import signal

import pytest

from support.client import connect
from support.programs import unavailable
from support.world import BIN, Task, World, environment


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the scripts under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except OSError as error:
        if error.errno == errno.EILSEQ:  # As on a Mac's disk.
            unavailable("this disk takes no file name that is not UTF-8")
        raise


@pytest.fixture
def world(tmp_path):
    made = World(tmp_path.resolve())
    yield made
    made.close()


@pytest.fixture(scope="session")
def _shared_server(tmp_path_factory):
    """The SDK takes over a second to import, so tests share a server and swap its config."""
    home = tmp_path_factory.mktemp("server")
    link = home / "bifrost.config.json"
    with connect([BIN / "bifrost-mcp", "--config", link], environment(home)) as connection:
        yield connection, link


@pytest.fixture
def client(world, _shared_server):
    connection, link = _shared_server
    link.unlink(missing_ok=True)
    link.symlink_to(world.config)
    return connection


@pytest.fixture
def create(world, client):
    """Queue a task over MCP for a script or a configured agent."""

    def create(script, repo="app", plan="Do the work.", verify=(), **arguments):
        if not (world.workspace / repo).exists():
            world.repo(repo)
        agent = script if script in world.settings["agents"] else world.agent(script)
        reply = client.call(
            "create_task",
            plan_id=client.call("save_plan", title="The work", content=plan)["plan_id"],
            agent=agent,
            repo_path=repo,
            verify_commands=world.allow(*verify),
            **arguments,
        )
        return Task(world, reply["task_id"])

    return create
