"""Verify commands that run in a folder of the repo."""

import os
import sys

import pytest

from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.toolchains.selection import Selection
from real import programs
from support.calc import CALC, PYTEST, SUITE, ending
from support.world import write

FIX = "sed -i 's/a - b/a + b/' backend/calc.py"
UNSEEN = "from calc import add\n\n\ndef test_negative():\n    assert add(-7, 2) == -5\n"


@pytest.mark.parametrize(
    ("command", "narrowed"),
    [
        ("uv run --directory backend pytest", "-- ./tests/test_a.py"),
        ("uv --directory=backend run --with pytest pytest", "-- ./tests/test_a.py"),
        ("cd backend && poetry run pytest", "-- ./tests/test_a.py"),
        ("uv run --project backend pytest", "-- ./backend/tests/test_a.py"),
        ("cd web && pytest", None),
    ],
)
def test_a_file_is_named_from_where_the_runner_starts(tmp_path, command, narrowed):
    only = Selection.checked(tmp_path, ["backend/tests/test_a.py"], [])

    assert toolchains.narrowed(command, tmp_path, only) == (narrowed and f"{command} {narrowed}")


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["cd backend &&", "uv run --directory backend"])
def test_selection_held_back_tests_the_original_tests_and_the_proof_work(world, launcher):
    world.env["PATH"] += f"{os.pathsep}{programs.fetch() / 'bin'}"
    world.env["UV_PYTHON"] = sys.executable
    files = {"backend/calc.py": CALC, "backend/test_calc.py": SUITE, ".gitignore": "__pycache__/\n"}
    world.repo(files=files | {"backend/test_red.py": "def test_red():\n    assert 0\n"})
    world.configure(allowTestSelection=True, findProof=True, defaultIsolation="worktree")
    command = f"{launcher} {PYTEST}"
    asked = {"verify": [command], "test_files": ["backend/test_calc.py"]}
    write(world.root, {"unseen/backend/test_unseen.py": UNSEEN})

    fixed = world.run(FIX, **asked)
    cheated = world.run("sed -i s/42/-2/ backend/test_calc.py", **asked)
    words = ("--agent", world.agent(FIX), "--repo", "app", "--held-back", world.root / "unseen")
    words += ("--verify", command, "--test-file", "backend/test_calc.py", "--wait")
    world.script("bifrost", "submit", *words, input="Fix add.")

    assert (*ending(fixed), fixed.result["proof"]) == ("done", "pass", "red_to_green")
    assert cheated.troubles["original_tests"] == "fail"
    assert world.tasks()[-1].result["proof"] == "held_back"
    assert "test_calc" not in world.tasks()[-1].text("held-back.log")


@pytest.mark.slow
def test_a_checking_script_is_restored_where_its_command_finds_it(world):
    world.repo(files={"backend/check.py": "assert 1 == 2\n"})

    task = world.run("echo 'print()' > backend/check.py", verify=["cd backend && python check.py"])

    assert task.load("verify")["original_tests"]["restored"] == ["backend/check.py"]
