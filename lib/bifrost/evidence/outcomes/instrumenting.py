"""Make a command's test runners name each test, wherever in the command they start."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from bifrost.evidence.outcomes import commands
from bifrost.evidence.outcomes.files import read_text
from bifrost.evidence.outcomes.probes import node_preload, pytest_plugin


def instrument(
    argv: Sequence[str], env: Mapping[str, str], cwd: Path, report_dir: Path
) -> tuple[list[str], dict[str, str]]:
    """The argv and the whole environment to run.

    `report_dir` is an empty folder outside the repository, which the command must be able to
    read and write at the same path.
    """
    report_dir = report_dir.absolute()
    script = commands.package_script(argv, cwd)
    added = {pytest_plugin.REPORT_DIR: str(report_dir)}
    added |= _for_pytest(env, report_dir) | _for_go(env)
    added["NEXTEST_STATUS_LEVEL"] = "skip"  # And all above it, so that each test is named.
    # Node's permission model would refuse to load the probe.
    if not re.search(r"--(experimental-)?permission", " ".join([*argv, script])):
        added |= _for_node(env, report_dir)
    # `env PYTHONPATH=src pytest` would drop the probe, and pytest's own summary cuts each message.
    probe = f"{os.pathsep}{report_dir / 'python'}"
    argv = [word + probe * bool(re.fullmatch(r"PYTHONPATH=\S+", word)) for word in argv]
    return [*_to_the_end(argv), *_extra_arguments(argv, script, report_dir)], {**env, **added}


def _to_the_end(argv: Sequence[str]) -> Sequence[str]:
    """Left alone cargo stops at a failure, so that an old one would hide every later test."""
    runner = commands.runner_of(argv)
    if runner not in ("cargo", "nextest") or re.search("fail-fast|max-fail|--n?ff", " ".join(argv)):
        return argv
    after = argv.index("test") + 1 if runner == "cargo" else argv.index("nextest") + 2
    return [*argv[:after], "--no-fail-fast", *argv[after:]]


def _for_pytest(env: Mapping[str, str], report_dir: Path) -> dict[str, str]:
    # An entry point, because `-p` would stop pytest wherever a script replaces PYTHONPATH.
    folder = report_dir / "python"
    package = folder / "bifrost_probe-1.dist-info"
    package.mkdir(parents=True, exist_ok=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: bifrost-probe\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[pytest11]\nbifrost_probe = bifrost_probe\n")
    (folder / "bifrost_probe.py").write_bytes(Path(pytest_plugin.__file__).read_bytes())
    return {
        "PYTHONPATH": _joined(os.pathsep, env.get("PYTHONPATH"), str(folder)),
        "PYTEST_ADDOPTS": _joined(" ", env.get("PYTEST_ADDOPTS"), pytest_plugin.FALLBACK_OPTION),
    }


def _for_node(env: Mapping[str, str], report_dir: Path) -> dict[str, str]:
    preload = report_dir / "probe.cjs"
    preload.write_text(node_preload.SOURCE, encoding="utf-8")
    reporter = node_preload.VITEST_REPORTER.replace("FOLDER", json.dumps(str(report_dir)))
    (report_dir / "reporter.mjs").write_text(reporter, encoding="utf-8")
    option = f"--require {json.dumps(str(preload), ensure_ascii=False)}"
    return {"NODE_OPTIONS": _joined(" ", env.get("NODE_OPTIONS"), option)}


def _for_go(env: Mapping[str, str]) -> dict[str, str]:
    # Unlike -v and -json, -test.v means nothing to go's other commands.
    return {"GOFLAGS": _joined(" ", env.get("GOFLAGS") or _saved_go_flags(env), "-test.v")}


def _saved_go_flags(env: Mapping[str, str]) -> str:
    """What `go env -w` stored. The variable hides it, and its build tags choose tests."""
    home = Path(env.get("HOME", ""))
    if sys.platform == "darwin":
        config = home / "Library/Application Support"
    else:
        config = Path(env.get("APPDATA") or env.get("XDG_CONFIG_HOME") or home / ".config")
    saved = read_text(Path(env.get("GOENV") or config / "go/env"), 2**16)
    found = re.search(r"^GOFLAGS=(.*)", saved, re.MULTILINE)
    return found[1].strip() if found else ""


def _extra_arguments(argv: Sequence[str], script: str, report_dir: Path) -> list[str]:
    """Arguments for the runners that the environment cannot reach."""
    if commands.runner_of(argv) == "unittest":
        return [] if "--" in argv else ["-v"]
    words = commands.plain_call(script)
    if not words or commands.program(argv[0]) != "npm" or "--" in [*argv, *words]:
        return []
    runner = commands.runner_of(words)
    if runner == "unittest":
        return ["--", "-v"]
    # Jest's recipe for ES modules replaces NODE_OPTIONS, and the probe with it.
    if runner == "jest" and "NODE_OPTIONS=" in script and not re.search("--json|--output", script):
        return ["--", "--json", f"--outputFile={report_dir / 'script.jest'}"]
    return []


def _joined(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))
