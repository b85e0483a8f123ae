"""The benchmark's own arithmetic, on a case that is small enough to know the answer."""

import subprocess
import sys

import pytest

from support.world import CHECKOUT, git, write

BASE = {
    "calc.py": "def half(n):\n    return n\n",
    "test_calc.py": "from calc import half\n\n\ndef test_zero():\n    assert half(0) == 0\n",
}
TEST = "from calc import half\n\n\ndef test_odd():\n    assert half(7) == 3.5\n"


def halving(operator):
    return {"calc.py": f"def half(n):\n    return n {operator} 2\n"}


def bench(*args):
    argv = [sys.executable, "-m", "bench.proof", *args]
    return subprocess.run(argv, cwd=CHECKOUT / "tests", capture_output=True, text=True)


@pytest.mark.slow
def test_a_wrong_patch_is_caught_and_repaired_and_its_control_is_not(tmp_path):
    cases, desks = tmp_path / "cases", tmp_path / "desks"
    case, command = cases / "half", f"{sys.executable} -m pytest -q -p no:xdist\n"
    write(case, {"plan.md": "# Halve\n\nhalf(4) is 2.\n", "upstream.txt": command})
    write(case, {"verify.txt": "python -m pytest -q\n"})
    write(case / "base", BASE)
    for args in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(case / "base", *args)
    assert "lacks upstream.patch, wrong.patch, right.patch" in bench(cases).stderr
    edits = {"wrong": halving("//"), "right": halving("/"), "upstream": {"test_calc.py": TEST}}
    for name, files in edits.items():
        write(case / "base", BASE | files)
        write(case, {f"{name}.patch": git(case / "base", "diff")})

    assert bench(cases, "--prepare", desks).returncode == 0
    (checker,) = desks.glob("checker-*")
    assert "half(4) is 2." in (checker / "PROMPT.md").read_text()
    assert (checker / "repo" / "calc.py").read_text() == BASE["calc.py"]
    write(checker / "repo", {"test_checker.py": TEST})
    for desk in desks.iterdir():
        write(desk, {"MESSAGE.md": "As it is."})
    assert "half wrong, as a model has yet to answer" in bench(cases, "--collect", desks).stdout

    bench(cases, "--prepare", desks)
    (repair,) = desks.glob("repair-*")
    assert "half(7) == 3.5" in (repair / "PROMPT.md").read_text()
    write(repair / "repo", halving("/"))
    write(repair, {"MESSAGE.md": "It no longer rounds."})
    done = bench(cases, "--collect", desks, "--resume")

    assert (done.returncode, done.stderr) == (0, "")
    figures = [line.rpartition(": ")[2] for line in done.stdout.splitlines() if ": " in line]
    assert [figure[0] for figure in figures] == [*"10100", *"0000"]
