"""A test that asks for `backend` runs under bubblewrap and under the real srt."""

import pytest

from support.programs import require, use_srt


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        once = metafunc.definition.get_closest_marker("bubblewrap_only")
        names = ["bubblewrap", *[pytest.param("srt", marks=pytest.mark.slow)] * (not once)]
        metafunc.parametrize("backend", names, indirect=True)


@pytest.fixture
def backend(request, world):
    require("bwrap")
    if request.param == "srt":
        use_srt(world)
    return request.param
