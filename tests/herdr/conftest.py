import json

import pytest

from herdr.scene import Scene
from support.client import connect
from support.world import BIN, environment


class Bridge:
    """A server with the Herdr toolset alone. Each call checks the form of its reply."""

    def __init__(self, connection, home):
        self.connection, self.home = connection, home

    def _result(self, tool, arguments):
        result = self.connection.portal.call(self.connection.client.call_tool, tool, arguments)
        (block,) = result.content
        return result, block.text

    def call(self, tool, **arguments):
        result, text = self._result(tool, arguments)
        assert not result.is_error, text
        assert json.loads(text) == result.structured_content
        return result.structured_content

    def error(self, tool, **arguments):
        result, text = self._result(tool, arguments)
        assert result.is_error, text
        assert result.structured_content is None
        assert not text.startswith("{")
        return text

    def text(self, pane_id="w1:p1", **arguments):
        return self.call("read_pane", pane_id=pane_id, **arguments)["text"]


@pytest.fixture(scope="session")
def bridge(tmp_path_factory):
    """Tests share it and swap its .env. Programs in its home's bin/ come first on its PATH."""
    home = tmp_path_factory.mktemp("bridge")
    config = home / "bifrost.config.json"
    config.write_text('{"spoolDir": "spool"}')
    env = environment(home) | {"SAFE_BIFROST_OWNER_TOKEN": "the-owner-alone"}
    env["PATH"] = f"{home / 'bin'}:{env['PATH']}"
    with connect([BIN / "bifrost-mcp", "--tools", "herdr", "--config", config], env) as connection:
        yield Bridge(connection, home)


@pytest.fixture
def herdr(bridge, tmp_path):
    scene = Scene(tmp_path, bridge.home / ".env")
    yield scene
    scene.close()
