"""Sealed entries about an ended task, whose own folder can no longer be written.

Each is history/ID/NUMBER.KIND.json, written once. Its HMAC covers the task's id and the file's
name, so it cannot be moved to another task or another place in the order.
"""

import hmac
import os
from collections.abc import Iterator, Mapping
from typing import TypeVar, cast

from bifrost.base import clock, documents
from bifrost.base.errors import InvalidFile
from bifrost.base.files import sync_folders
from bifrost.evidence import seal
from bifrost.spool import locks
from bifrost.spool.layout import Document, Task, schema_of
from bifrost.spool.records.history import Entry

_Entry = TypeVar("_Entry", bound=Entry)


def names(task: Task) -> list[str]:
    """The entries' file names, oldest first."""
    try:
        return sorted(name for name in os.listdir(task.history) if name[:6].isdigit())
    except (FileNotFoundError, NotADirectoryError):
        return []


def is_kind(name: str, kind: Document[_Entry]) -> bool:
    return name.partition(".")[2] == kind.name


def append(task: Task, kind: Document[_Entry], entry: _Entry) -> None:
    seal.ensure_key(task.spool)
    with locks.lock(task.spool, "history"):
        task.history.mkdir(mode=0o700, parents=True, exist_ok=True)
        number = max((int(name[:6]) for name in names(task)), default=0) + 1
        name, at = f"{number:06}.{kind.name}", clock.now()
        signed = {"at": at, "hmac_sha256": _signature(task, name, entry, at)}
        documents.save(task.history / name, {**entry, "seal": signed})
    sync_folders(task.history, task.history.parent, task.spool.root)


def read(task: Task, name: str, kind: Document[_Entry]) -> _Entry | None:
    """An entry, or None if it is damaged or was not sealed here."""
    try:
        return cast(_Entry, _checked(task, name, keyed=True))
    except InvalidFile:
        return None


def entries(task: Task, kind: Document[_Entry]) -> list[_Entry]:
    """The sound entries of one kind, oldest first."""
    found = (read(task, name, kind) for name in names(task) if is_kind(name, kind))
    return [entry for entry in found if entry]


def problems(task: Task, *, keyed: bool = True) -> Iterator[str]:
    for number, name in enumerate(names(task), 1):
        try:
            _checked(task, name, keyed=keyed)
        except InvalidFile as error:
            yield error.message
        if int(name[:6]) != number:
            yield f"An entry before {task.history / name} was removed or added."
            return


def _checked(task: Task, name: str, *, keyed: bool) -> Entry:
    path = task.history / name
    try:
        entry = cast(Entry, documents.load(path, schema_of(name)))
        signed = entry.get("seal", {"at": "", "hmac_sha256": ""})
        expected = _signature(task, name, entry, signed["at"]) if keyed else None
    except OSError as error:
        raise InvalidFile(f"{path} cannot be checked: {error.strerror}.") from None
    given = signed["hmac_sha256"]
    if expected and not (given.isascii() and hmac.compare_digest(expected, given)):
        raise InvalidFile(f"{path} was altered, or was not sealed with this spool's key.")
    return entry


def _signature(task: Task, name: str, entry: Mapping[str, object], at: str) -> str:
    body = {key: value for key, value in entry.items() if key not in ("seal", "format")}
    return seal.signature([task.id, name, at, body], seal.key_path(task.spool))
