"""`make test-clients` installs the outside programs of package.json into .cache/clients."""

import pytest

from support.programs import require, unavailable
from support.world import CHECKOUT


@pytest.fixture
def packages():
    """The folder from which Node finds them."""
    require("node")
    folder = CHECKOUT / ".cache" / "clients"
    if not (folder / "node_modules").is_dir():
        unavailable("The MCP clients are not installed (make test-clients)")
    return folder
