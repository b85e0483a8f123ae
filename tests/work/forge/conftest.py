import pytest

from support.deciding import Owner
from support.forge import GitHub


@pytest.fixture
def owner(world):
    return Owner(world)


@pytest.fixture
def forge(request, owner):
    with getattr(request, "param", GitHub)(owner.world, owner.repo) as made:
        yield made
