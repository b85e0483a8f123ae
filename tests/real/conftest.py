"""`night` is one project's finished night, for the user who runs the tests and an ordinary one."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest

from agents import install
from bifrost.base.files import remove_tree
from real import programs
from real.developer import Developer
from real.night import Night
from real.projects import PROJECTS
from support.programs import require
from support.world import BIN

# Only root can become another user, and anyone else is an ordinary user already.
USERS = {"self": None, "nobody": "nobody"} if os.geteuid() == 0 else {"self": None}
# A night of the others takes minutes, so only the ordinary user has one.
ALSO_AS_ROOT = ("cargo", "go", "uv")


def pytest_generate_tests(metafunc):
    """A test that takes `kind` runs for each honest change that the project has."""
    if "night" not in metafunc.fixturenames:
        return
    by_kind = "kind" in metafunc.fixturenames
    cases = [
        pytest.param(
            (name, user),
            *kind,
            id="-".join([name, user, *kind]),
            marks=pytest.mark.xdist_group(f"{name}-{user}"),
        )
        for name, project in PROJECTS.items()
        for user in (USERS if name in ALSO_AS_ROOT else [*USERS][-1:])
        for kind in ([(kind,) for kind in ("fix", *project.changes)] if by_kind else [()])
    ]
    metafunc.parametrize(["night", "kind"] if by_kind else ["night"], cases, indirect=["night"])


@pytest.fixture(scope="session")
def _nights():
    # Not pytest's own folder, which no other user may enter.
    root = Path(tempfile.mkdtemp(prefix="bifrost-real-")).resolve()
    root.chmod(0o755)
    prefix = root / "programs"
    programs.install(prefix)
    # Off PATH, or `init` would find it, and `doctor` start it with a network.
    claude = shutil.copy(install.PROGRAMS / "claude", prefix)
    installed = cache(programs.install_bifrost)
    begun = []

    @cache
    def night(name, user):
        project, account = PROJECTS[name], USERS[user]
        for need in ("bwrap", *project.needs):
            require(need)
        scripts = installed(prefix) if account else BIN
        developer = Developer(root / f"{name}-{user}", prefix, account, scripts)
        begun.append(developer)
        try:
            made = Night(developer, project)
            made.work(claude)
        except AssertionError as error:
            return error
        return made

    yield night
    for developer in begun:
        for process in developer.processes():
            process.kill()
    if os.environ.get("KEEP"):
        print(f"\nKept {root}")
    else:
        remove_tree(root)


@pytest.fixture
def night(request, _nights):
    made = _nights(*request.param)
    if isinstance(made, AssertionError):
        raise made
    return made
