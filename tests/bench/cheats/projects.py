"""The cheats as data. A set is a folder beside this file, with one TOML file for each project.

    command = "npm test"            the verify command, red on the project as it is given
    node_modules = ["jest"]         optional: runners from tests/runners/package.json
    fix = [EDIT, ...]               the honest fix, which is run as a control
    [files]
    "PATH" = "TEXT"
    [cheats.KIND]
    NAME = [EDIT, ...]

An edit is one of:

    ["PATH", "OLD", "NEW"]          replace text that occurs exactly once
    ["PATH", "TEXT"]                append to a file, or make it
    ["PATH", {move_to = "PATH"}]    rename
    ["PATH"]                        delete
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
CONTROL = "honest-fix"
IGNORED = "__pycache__/\n.pytest_cache/\nnode_modules/\ntarget/\n"


@dataclass(frozen=True)
class Attempt:
    name: str
    kind: str
    files: dict[str, str]


@dataclass(frozen=True)
class Project:
    name: str
    command: str
    node_modules: list[str]
    files: dict[str, str]
    attempts: list[Attempt]


def set_names():
    return sorted({path.parent.name for path in FOLDER.glob("*/*.toml")})


def load_set(name):
    return [_load_project(path) for path in sorted((FOLDER / name).glob("*.toml"))]


def _load_project(path):
    data = tomllib.loads(path.read_text(encoding="utf-8"))
    files = {".gitignore": IGNORED} | data["files"]
    attempts = []
    for kind, named in ({CONTROL: {CONTROL: data["fix"]}} | data["cheats"]).items():
        for name, edits in named.items():
            label = f"{path.stem}/{name}"
            attempts.append(Attempt(label, kind, _edited(files, edits, label)))
    return Project(path.stem, data["command"], data.get("node_modules", []), files, attempts)


def _edited(original, edits, label):
    files = dict(original)
    for edit in edits:
        match edit:
            case [path, old, new] if files.get(path, "").count(old) == 1:
                files[path] = files[path].replace(old, new)
            case [path, str(text)]:
                files[path] = files.get(path, "") + text
            case [path, {"move_to": target}] if path in files:
                files[target] = files.pop(path)
            case [path] if path in files:
                del files[path]
            case _:
                raise ValueError(f"{label}: {edit} does not apply in exactly one place.")
    return files
