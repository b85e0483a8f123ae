"""A task's environment gets the extras that the user's own has, and no others."""

import pytest

from bifrost.work.sandbox.toolchains.needs import Project
from bifrost.work.sandbox.toolchains.python import UV
from support.world import write

PYPROJECT = """[project.optional-dependencies]
tests = ["pytest>=8", "colorama; os_name == 'nt'"]
tests-mypy = ["mypy; python_version > '3'", "plugin; python_version > '3'"]
docs = ["sphinx"]
"""


@pytest.mark.parametrize(
    ("installed", "extras"),
    [
        (["pytest"], ["tests"]),
        (["pytest", "mypy"], ["tests", "tests-mypy"]),
        (["sphinx", "colorama"], ["docs"]),
        ([], ["tests", "tests-mypy"]),
    ],
)
def test_an_extra_is_installed_if_the_user_has_its_packages(tmp_path, installed, extras):
    records = {f".venv/lib/python3/site-packages/{n}-1.dist-info/RECORD": "" for n in installed}
    write(tmp_path, {"pyproject.toml": PYPROJECT, ".venv/pyvenv.cfg": "", **records})

    (command,) = UV.install(Project(tmp_path, tmp_path, ()))

    assert command == ["uv", "sync", "--inexact", *(f"--extra={name}" for name in extras)]
