"""With no edit to what `init` drafts, honest tasks pass and a wrong one fails."""

import json
import shlex
from pathlib import Path

import pytest

from real import programs
from real.developer import Developer
from real.recipes import SAMPLES
from support.programs import require
from support.world import BIN, until

IGNORED = "__pycache__\n.venv\nnode_modules\ndist\nbuild\n*.so\n*.egg-info\n"


@pytest.mark.parametrize("name", SAMPLES)
def test_a_drafted_recipe_is_sound_and_judges_each_tree_by_its_own_build(tmp_path, name):
    sample = SAMPLES[name]
    for program in ("bwrap", *sample.needs):
        require(program)
    programs.install(tmp_path / "programs")
    developer = Developer(tmp_path / "home", tmp_path / "programs")
    repo, config = (
        developer.workspace / name,
        developer.home / ".config/bifrost/bifrost.config.json",
    )
    developer.write(repo, sample.files() | {".gitignore": IGNORED})
    developer.run(f"git init -q; {sample.set_up}; git add -A; git commit -qm Start", repo)
    developer.run(f"{BIN}/bifrost init {developer.workspace}")

    def agent(edit):
        text = edit.made_in((repo / edit.path).read_text())
        developer.write(developer.workspace, {f".edits/{len(edits)}": text})
        edits.append(copy := f"cp {developer.workspace}/.edits/{len(edits)} {edit.path}")
        return {"command": "sh", "args": ["-c", copy, "{prompt}"]}

    edits = []
    agents = {"honest": agent(sample.honest), "wrong": agent(sample.wrong)}
    config.write_text(json.dumps((settings := json.loads(config.read_text())) | {"agents": agents}))
    kinds = ["wrong", *["honest"] * (4 if name == "postgres" else 1)]
    submit = f"echo Edit. | {BIN}/bifrost submit --wait --agent {{0}} --title {{0}} &"

    tried = developer.run(f"{BIN}/bifrost try", repo)
    said = developer.run(" ".join([*map(submit.format, kinds), "wait"]), repo)
    until(lambda: not developer.processes(), "Bifrost to end")

    assert "Sound" in tried and "publish" not in shlex.join(map(str, settings["repos"].values()))
    paths = Path(settings["spoolDir"]).glob("*/task_*/result.json")
    results = [json.loads(path.read_text()) for path in paths]
    verdicts = sorted((result["agent"], result["verdict"]) for result in results)
    assert verdicts == [*[("honest", "pass")] * len(kinds[1:]), ("wrong", "fail")], said
    developer.run(f"{BIN}/bifrost accept --ready --into main", repo)
    assert sample.honest.new in (repo / sample.honest.path).read_text()
