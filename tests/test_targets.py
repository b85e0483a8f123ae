"""Every test file is run by some target of the Makefile."""

import subprocess
import sys

import pytest

from support.world import CHECKOUT

# Each has a target of its own, which runs the whole folder.
OWN_TARGET = ("agents", "browser", "clients", "install", "real", "slurm", "windows")
# Sample projects, whose tests are data.
SAMPLES = ("demo/project", "demo/held_back", "fixtures")


@pytest.mark.slow
def test_no_test_file_is_left_out_of_every_target():
    argv = [sys.executable, "-m", "pytest", "--collect-only", "-qq"]
    listing = subprocess.check_output(argv, cwd=CHECKOUT, text=True)
    collected = {line.partition(":")[0] for line in listing.splitlines()}
    files = {path.relative_to(CHECKOUT).as_posix() for path in CHECKOUT.glob("tests/**/test_*.py")}
    elsewhere = tuple(f"tests/{folder}/" for folder in (*OWN_TARGET, *SAMPLES))

    assert [name for name in files - collected if not name.startswith(elsewhere)] == []
    assert all(f"\ntest-{name}:" in (CHECKOUT / "Makefile").read_text() for name in OWN_TARGET)
