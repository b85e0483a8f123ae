"""What a new user gets from the last commit: a clone, a wheel, and pip's install from git."""

import os
import subprocess
import sys
import tarfile
import zipfile

import pytest

from support.world import CHECKOUT, git, write

PRIVATE = (
    *("bifrost.config.json", "safe-bifrost.config.json", ".env", "watch.log", "docs/notes.log"),
    *("lib/bifrost/.env", "lib/bifrost/bifrost.config.json", "spool/done/task_1/result.json"),
)


def run(*argv, cwd, **variables):
    done = subprocess.run(argv, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "a checkout"
    git(CHECKOUT, "clone", "-q", ".", folder)
    return folder


@pytest.fixture(scope="module")
def dist(clone):
    write(clone, dict.fromkeys(PRIVATE, "{}"))
    run("make", "dist", cwd=clone)
    for name in PRIVATE:
        (clone / name).unlink()
    return clone / "dist"


def assert_the_loop_ran(output):
    assert "+    return round(sum(prices) * (100 - discount_percent) / 100)" in output
    assert [line.split()[1] for line in output.splitlines() if "Verdict:" in line] == [
        "pass.",
        "fail.",
        "pass.",
    ]
    assert "Caught and mended" in output and "299 != 300" in output
    assert (output.count("  Accepted"), output.count("  Rejected")) == (2, 1)


def test_make_demo_sets_a_fresh_clone_up_and_runs_the_loop(clone, tmp_path):
    assert_the_loop_ran(run("make", "demo", cwd=clone))
    assert "spool.example" in run("make", "verify", cwd=clone, XDG_CONFIG_HOME=str(tmp_path))
    assert git(clone, "status", "--short") == ""


def test_the_packages_hold_no_config_env_file_log_or_spool(dist):
    (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as zipped, tarfile.open(sdist) as tarred:
        names = [*zipped.namelist(), *tarred.getnames()]

    assert "bifrost/schemas/result.schema.json" in names
    assert [n for n in names if n.endswith((".env", ".log", ".config.json", "/result.json"))] == []


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_same_loop(clone, dist, tmp_path, source):
    package = next(dist.glob("*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    scripts = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(
        scripts / "pip",
        "install",
        "-q",
        "-c",
        CHECKOUT / "requirements.lock",
        package,
        cwd=tmp_path,
    )

    demo = (sys.executable, "-m", "demo.demo", "--bin", scripts, "--folder", tmp_path / "demo")
    assert_the_loop_ran(run(*demo, cwd=CHECKOUT / "tests"))
    config = tmp_path / "demo/bifrost.config.json"
    assert "0 damaged" in run(scripts / "bifrost-verify", "--spool", "--config", config, cwd="/")
    shipped = {path.relative_to(clone / "lib") for path in (clone / "lib").rglob("*.*")}
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    assert [p for p in shipped if p.suffix != ".pyc" and not (packages / p).exists()] == []
