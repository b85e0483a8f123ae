"""The seal in result.json: each artifact's hash, signed with a key outside the task folders."""

import hashlib
import hmac
import json
import os
import secrets
from pathlib import Path

from bifrost.base.documents import FORMAT
from bifrost.base.errors import InvalidFile
from bifrost.base.files import PARTIAL_PREFIX, sha256_of, sync_folders, write_text
from bifrost.spool import locks, stored
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.result import Result, UnsealedResult

RESULT = stored.RESULT.name


def key_path(spool: Spool) -> Path:
    return spool.root / "seal.key"


def ensure_key(spool: Spool) -> Path:
    path = key_path(spool)
    if not path.exists():
        with locks.lock(spool, "seal-key"):
            if not path.exists():
                write_text(path, secrets.token_hex(32) + "\n")
                sync_folders(spool.root)
    return path


def signature(facts: object, key: Path) -> str:
    message = json.dumps(facts, sort_keys=True).encode()
    return hmac.new(key.read_bytes(), message, hashlib.sha256).hexdigest()


def _signature(result: Result, key: Path) -> str:
    return signature({**result, "seal": result["seal"]["sha256"]}, key)


def artifact_names(task: Task) -> list[str]:
    # Dot files are what editors and file managers leave when a person looks in.
    return sorted(n for n in os.listdir(task.path) if n != RESULT and not n.startswith("."))


def write_result(task: Task, result: UnsealedResult) -> None:
    """Write result.json over all that is in the task's folder. Nothing is written after it."""
    for partial in task.path.glob(f"{PARTIAL_PREFIX}*"):
        partial.unlink()
    hashes = {name: sha256_of(task.path / name) for name in artifact_names(task)}
    sealed: Result = {
        "format": FORMAT,
        **result,
        "artifacts": [*hashes, RESULT],
        "sealed_history": True,
        "seal": {"sha256": hashes, "hmac_sha256": ""},
    }
    sealed["seal"]["hmac_sha256"] = _signature(sealed, ensure_key(task.spool))
    task.save(stored.RESULT, sealed)


def problems(task: Task, *, keyed: bool = True) -> list[str]:
    """How a task's evidence differs from what was sealed. Without `keyed`, by hashes alone."""
    try:
        result = task.load(stored.RESULT)
    except InvalidFile as error:
        return [error.message]
    hashes = result["seal"]["sha256"]
    present = artifact_names(task)
    found = [f"{name} was removed after sealing." for name in hashes if name not in present]
    for name in present:
        if name not in hashes:
            found.append(f"{name} was added after sealing.")
        elif sha256_of(task.path / name) != hashes[name]:
            found.append(f"{name} was altered after sealing.")
    if result["task_id"] != task.id:
        found.append(f"{RESULT} belongs to another task, {result['task_id']}.")
    if task.ended and (result["status"] == "done") != (task.state == "done"):
        found.append(f"The task lies in {task.state}/, but ended as {result['status']}.")
    return found + (_signature_problems(task, result) if keyed else [])


def predates_history(task: Task) -> bool:
    """Whether the task was truly sealed by a release that kept no sealed history."""
    result = task.load_if_sound(stored.RESULT)
    if result is None or result.get("sealed_history") or result["task_id"] != task.id:
        return False
    return not _signature_problems(task, result)


def _signature_problems(task: Task, result: Result) -> list[str]:
    try:
        expected = _signature(result, key_path(task.spool))
    except OSError as error:
        return [f"The seal cannot be checked: {error.filename}: {error.strerror}."]
    if hmac.compare_digest(expected.encode(), result["seal"]["hmac_sha256"].encode()):
        return []
    return [f"{RESULT} was altered after sealing, or was not sealed with this spool's key."]
