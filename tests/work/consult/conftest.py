import os

import pytest

from support.client import connect
from support.programs import unavailable
from support.world import BIN, environment, write
from work.consult.desk import install, open_desk
from work.consult.tools import Grok


@pytest.fixture(scope="session")
def _desk():
    with open_desk() as desk:
        yield desk


@pytest.fixture
def desk(_desk):
    _desk.reset()
    return _desk


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory, _desk):
    """The variables under which `grok` is the stand-in, and the API is the desk."""
    folder = install(tmp_path_factory.mktemp("stand-in") / "bin").parent
    return {
        "PATH": f"{folder}{os.pathsep}{environment(folder)['PATH']}",
        "GROK_DESK": str(_desk.server_port),
        "GROK_BUILD_XAI_BASE_URL": f"{_desk.url}/v1",
    }


@pytest.fixture(scope="session")
def _server(tmp_path_factory, stand_in):
    home = tmp_path_factory.mktemp("grok-server")
    link = home / "settings" / "bifrost.config.json"
    link.parent.mkdir()
    argv = [BIN / "bifrost-mcp", "--tools", "tasks,grok", "--config", link]
    with connect(argv, environment(home) | stand_in) as connection:
        yield connection, link


@pytest.fixture
def variables(world, _server):
    """Set the server's variables, through the .env beside its config."""
    link = _server[1]
    link.unlink(missing_ok=True)
    link.symlink_to(world.config)

    def set_them(**values):
        write(link.parent, {".env": "".join(f"{k}={v}\n" for k, v in values.items())})

    set_them()
    return set_them


@pytest.fixture
def client(_server, variables, desk):
    return _server[0]


@pytest.fixture
def grok(world, client):
    return Grok(client, world.workspace / "app")


@pytest.fixture
def repo(world):
    return world.repo("app")


@pytest.fixture
def sandbox():
    from bifrost.process import sandbox as backend

    if obstacle := backend.obstacle():
        unavailable(obstacle)
