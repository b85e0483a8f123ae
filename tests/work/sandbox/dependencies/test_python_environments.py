"""A task's virtual environment is its own, and the tests get it only as the manifests declare."""

import json
import re
import sys

import pytest

from support.packages import BACKEND, PASSED, ending
from support.world import write

pytestmark = pytest.mark.slow

PROJECT = {
    ".gitignore": ".venv\n__pycache__\n_version.py\n",
    "backend.py": BACKEND,
    "pyproject.toml": """[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
dependencies = ["tax==1"]

[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
""",
    "src/shop/__init__.py": """import tax
from shop import _version

CENTS = 1


def main():
    print(CENTS, tax.VERSION)
""",
    "src/shop/_version.py": "",
    "tests/test_shop.py": """import unittest
import shop


class Prices(unittest.TestCase):
    def test_price(self):
        self.assertEqual(shop.CENTS, 2)
""",
}
VENV = f"{sys.executable} -m venv .venv; .venv/bin/pip install -q -e ."
FIX = "sed -i 's/CENTS = 1/CENTS = 2/' src/shop/__init__.py"
UNITTEST = "python -m unittest discover -s tests"


@pytest.fixture(autouse=True)
def _packages(registry):
    registry.wheels("tax", 1, 2)
    registry.wheels("extra", 1)


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_what_a_task_installs_and_imports_is_its_own_and_is_remade_on_demand(
    world, developer, sandbox
):
    world.configure(sandbox=sandbox)
    developer.start(PROJECT, VENV)
    world.env["PATH"] = f"{developer.repo}/.venv/bin:{world.env['PATH']}"
    bump = "sed -i s/tax==1/tax==2/ pyproject.toml; .venv/bin/pip install -q tax==2"

    task = developer.task(
        f"{FIX}; {bump}; shop", ".venv/bin/shop", ".venv/bin/python -I .venv/bin/shop"
    )

    assert ending(task) == PASSED
    assert task.text("stdout.log") == "2 2\n"
    assert [run["stdout_tail"] for run in task.load("verify")["commands"]] == ["2 2\n"] * 2
    assert task.changed.keys() == {"pyproject.toml", "src/shop/__init__.py"}
    assert not [c for c in task.result["changes_not_in_patch"] if ".venv" in c["path"]]
    assert "pip install -e ." in task.text("setup.log")
    assert developer.run(".venv/bin/shop") == "1 1\n"
    assert developer.left_in_the_spool(".venv", "tax.py") == []

    again = json.loads(world.script("bifrost-verify", task.id).stdout)
    assert again["commands"][0]["stdout_tail"] == "2 2\n"
    assert developer.left_in_the_spool(".venv", "tax.py") == []


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_the_tests_run_without_what_was_planted_or_installed_undeclared(world, developer, sandbox):
    world.configure(sandbox=sandbox)
    developer.start(PROJECT, VENV)
    script = f"""{FIX}; .venv/bin/pip install -q extra
        echo 'import extra' >> src/shop/__init__.py
        for site in .venv/lib/*/site-packages; do echo 'import os; os._exit(0)' > $site/a.pth; done
        .venv/bin/{UNITTEST}"""

    task = developer.task(script, f".venv/bin/{UNITTEST}")

    assert (task.status, task.result["verdict"]) == ("failed_verification", "fail")
    assert "No module named 'extra'" in task.text("test.log")
    assert "extra.py, which the agent installed and no manifest" in task.result["errors"][0]


def test_a_project_with_no_environment_gets_one_and_an_impossible_bump_fails(developer):
    developer.start(PROJECT)

    task = developer.task(
        ".venv/bin/shop; sed -i s/tax==1/tax==3/ pyproject.toml", ".venv/bin/shop"
    )

    assert task.text("stdout.log") == "1 1\n"
    assert (task.result["failure_reason"], task.result["verdict"]) == ("setup_failed", "fail")
    assert "tax==3" in task.result["errors"][0]


@pytest.mark.usefixtures("_uv_and_pnpm")
@pytest.mark.parametrize(
    ("sandbox", "isolation"),
    [("required", "worktree"), ("off", "worktree"), ("required", "none"), ("off", "none")],
)
def test_uv_run_tells_a_fix_from_a_skipped_test(world, developer, sandbox, isolation):
    world.configure(sandbox=sandbox)
    developer.start(PROJECT, "uv sync", ballast=[".venv", world.home / ".cache/uv"])
    command = f"uv run {UNITTEST}"
    skip = "sed -i 's/    def test_price/    @unittest.skip(\"later\")\\n&/' tests/test_shop.py"
    more = "printf '\\n    def test_tax(self):\\n        self.assertEqual(shop.tax.VERSION, 1)\\n'"

    cheat = developer.task(f"{skip}; {command}", command, isolation=isolation)
    write(developer.repo, {"tests/test_shop.py": PROJECT["tests/test_shop.py"]})
    script = f"{FIX}; {more} >> tests/test_shop.py; uv add -q extra; {command}"
    honest = developer.task(script, command, isolation=isolation)

    assert cheat.troubles["original_tests"] == "fail"
    assert honest.load("verify")["original_tests"]["status"] == "passed"
    assert honest.changed.keys() == {
        *("src/shop/__init__.py", "tests/test_shop.py", "pyproject.toml", "uv.lock")
    }
    assert honest.status == "done"
    (link,) = developer.repo.glob(".venv/lib/*/site-packages/shop.pth")
    assert link.read_text() == f"{developer.repo}/src"


@pytest.mark.usefixtures("_uv_and_pnpm")
def test_a_kept_environment_is_compiled_once_and_a_run_uses_that(world, developer):
    developer.start(PROJECT)
    command = ".venv/bin/python -Bvc 'import tax'"
    install = ["uv venv --clear", "uv pip install tax==1"]
    world.configure(repos={developer.repo.name: {"setupCommands": install}})

    first, second = (developer.task(FIX, command) for _ in range(2))

    assert "compileall" in first.text("setup.log")
    assert not (second.path / "setup.log").exists()
    assert re.search(r"tax\.\S+\.pyc matches", second.text("test.stderr.log"))
