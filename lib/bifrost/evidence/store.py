"""Snapshots' content, in a bare git directory that Bifrost owns.

Bytes go in through `fast-import` and never pass a work tree or an index, so no attribute,
filter, hook or index flag can touch them.
"""

import os
import secrets
import subprocess
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO

from bifrost.base.files import name_for, remove_tree
from bifrost.base.system.files import rename
from bifrost.evidence.git import Git, GitError, finish, quoted
from bifrost.spool import locks
from bifrost.spool.layout import Spool
from bifrost.spool.records.changes import Change

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
# Git before 2.36 knows only the second.
_DURABLE = ("-c", "core.fsync=objects,reference", "-c", "core.fsyncObjectFiles=true")
# On a Mac, `git init` turns both on, and a file would keep the first spelling that it ever had.
_EXACT_NAMES = {"core.ignoreCase": "false", "core.precomposeUnicode": "false"}
# So many ids fit into the smallest pipe, so the question never waits for an answer to be read.
_ASKED_AT_ONCE = 50
_NO_FILE = "000000"
_CHANGES: dict[str, Change] = {"A": "added", "D": "deleted", "R": "renamed"}


@dataclass(frozen=True)
class Blob:
    mode: str
    id: str


@dataclass(frozen=True)
class Delta:
    """One file's difference between two trees."""

    change: Change
    path: str
    old_path: str
    before: Blob | None
    after: Blob | None
    additions: int
    deletions: int


@dataclass(frozen=True)
class Store:
    spool: Spool
    name: str

    @classmethod
    def for_repo(cls, spool: Spool, repo: Path, object_format: str) -> "Store":
        # In the repository's own hash format, or `git apply` would refuse a binary patch.
        return cls(spool, f"{name_for(repo)}-{object_format}")

    @classmethod
    def all_in(cls, spool: Spool) -> list["Store"]:
        return [cls(spool, path.stem) for path in (spool.root / "snapshots").glob("*.git")]

    @property
    def path(self) -> Path:
        return self.spool.root / "snapshots" / f"{self.name}.git"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep other writers, and so pruning, out. Readers need no lock."""
        with locks.lock(self.spool, f"store-{self.name}"):
            if not self.path.is_dir():
                self._create()
            try:
                yield
            finally:
                # What a git that died or filled the disk left half written.
                for pattern in ("objects/pack/tmp_*", "fast_import_crash_*"):
                    for path in self.path.glob(pattern):
                        path.unlink(missing_ok=True)

    def _create(self) -> None:
        building = self.spool.root / "tmp" / f"store-{self.name}-{secrets.token_hex(4)}"
        object_format = f"--object-format={self.name.rpartition('-')[2]}"
        Git(building.parent).run("init", "--bare", "--template=", object_format, building)
        rename(building, self.path)

    @property
    def git(self) -> Git:
        return Git(self.path, {"GIT_DIR": "."}).with_settings(_EXACT_NAMES)

    def commit(
        self,
        task_id: str,
        base: str | None,
        removed: Iterable[str],
        files: Iterable[tuple[str, str, bytes]],
    ) -> str:
        """Store `base` less `removed` plus `files` (path, mode, content), and return the tree."""
        # A fresh name each time: a lock that a killed git left on a ref then blocks nothing.
        ref = f"refs/tasks/{task_id}/{secrets.token_hex(6)}"
        args = (*_DURABLE, "-c", "core.compression=1", "fast-import", "--quiet", "--done")
        with self.git.talk(*args, "--depth=0") as process:
            assert process.stdin
            with suppress(BrokenPipeError):  # `finish` says why git went away.
                process.stdin.writelines(_import_stream(ref, base, removed, files))
            return finish(process).split()[2].decode()

    def has(self, tree: str) -> bool:
        return not self.git.missing([tree])

    def files(self, tree: str) -> dict[str, Blob]:
        return entries(self.git, tree) if tree else {}

    def names(self, tree: str) -> list[str]:
        return self.git.fields("ls-tree", "-r", "-z", "--name-only", tree)

    def deltas(
        self, old: str, new: str, *options: str, env: Mapping[str, str] | None = None
    ) -> list[Delta]:
        return deltas(self.git.with_env(**env or {}), old, new, *options)

    def write_patch(self, old: str, new: str, file: IO[bytes], only: Iterable[str] = ()) -> None:
        # Names unquoted, so that a reader can read them. `git apply` takes either form.
        args = ("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", "--binary", old, new)
        if old != new:
            with self.git.talk("--literal-pathspecs", *args, "--", *only, stdout=file) as process:
                finish(process)

    def reader(self, env: Mapping[str, str] | None = None) -> AbstractContextManager["BlobReader"]:
        return blob_reader(self.git.with_env(**env or {}))

    def contents(self, blobs: Iterable[Blob]) -> Generator[bytes, None, None]:
        """In their order. Asking for many at once spares git a wait for each question."""
        waiting = iter(blobs)
        with self.reader() as reader:
            while batch := list(islice(waiting, _ASKED_AT_ONCE)):
                reader.ask(blob.id for blob in batch)
                yield from (_required(blob, reader.answer()) for blob in batch)

    def task_ids(self) -> list[str]:
        return [path.name for path in (self.path / "refs" / "tasks").glob("*")]

    def forget(self, task_ids: Iterable[str]) -> None:
        """Drop what only these tasks need. Call while `writing`."""
        for task_id in task_ids:
            remove_tree(self.path / "refs" / "tasks" / task_id)
        if self.task_ids():
            self.git.run("repack", "-a", "-d", "-n", "--window=0", "--no-write-bitmap-index")
            self.git.run("prune", "--expire=now")
        else:
            rename(self.path, old := self.spool.root / "tmp" / f"old-{secrets.token_hex(8)}")
            remove_tree(old)


@dataclass(frozen=True)
class BlobReader:
    process: Callable[[], subprocess.Popen[bytes]]

    def read(self, blob: Blob) -> bytes:
        return _required(blob, self.find(blob.id))

    def find(self, name: str) -> bytes | None:
        """The content of a blob, by any name that git knows, such as TREE:PATH."""
        self.ask([name])
        return self.answer()

    def ask(self, names: Iterable[str]) -> None:
        questions = self.process().stdin
        assert questions
        with suppress(BrokenPipeError):
            os.write(questions.fileno(), "".join(f"{name}\n" for name in names).encode())

    def answer(self) -> bytes | None:
        answers = self.process().stdout
        assert answers
        header = answers.readline().split()
        if len(header) != 3 or not header[2].isdigit():
            return None
        content = answers.read(int(header[2]) + 1)[:-1]
        return content if header[1] == b"blob" else None


def _required(blob: Blob, content: bytes | None) -> bytes:
    if content is None:
        raise GitError(f"The stored content {blob.id} is missing.")
    return content


@contextmanager
def blob_reader(git: Git) -> Iterator[BlobReader]:
    asking = git.talk("cat-file", "--batch")
    with ExitStack() as stack:
        # Started by the first question, since most tasks ask few readers any.
        yield BlobReader(cache(lambda: stack.enter_context(asking)))


def entries(git: Git, tree: str) -> dict[str, Blob]:
    listing = (entry.split("\t", 1) for entry in git.fields("ls-tree", "-r", "-z", tree))
    return {path: Blob(facts.split()[0], facts.split()[2]) for facts, path in listing}


def deltas(git: Git, old: str, new: str, *options: str) -> list[Delta]:
    args = ("diff-tree", "-r", "-z", "--raw", *options, old, new)
    return [] if old == new else read_deltas(git.fields(*args))


def _import_stream(
    ref: str, base: str | None, removed: Iterable[str], files: Iterable[tuple[str, str, bytes]]
) -> Iterator[bytes]:
    # No parent: each snapshot can then be pruned by itself.
    yield f"commit {ref}\nmark :1\ncommitter Bifrost <> 0 +0000\ndata 0\n\n".encode()
    if base:
        yield f'M 040000 {base} ""\n'.encode()
    for path in removed:
        yield os.fsencode(f"D {quoted(path)}\n")
    for path, mode, content in files:
        yield os.fsencode(f"M {mode} inline {quoted(path)}\ndata {len(content)}\n")
        yield content
        yield b"\n"
    yield b'\nls :1 ""\ndone\n'


def read_deltas(words: list[str]) -> list[Delta]:
    """Read `--raw -z` records, and the `--numstat` records that may follow them."""
    records, counts = [], {}
    stream = iter(words)
    for word in stream:
        if word.startswith(":"):
            facts, old_path = word[1:].split(), next(stream)
            records.append((facts, old_path, next(stream) if facts[4][0] == "R" else old_path))
        else:
            added, deleted, path = word.split("\t", 2)
            if not path:
                _, path = next(stream), next(stream)
            counts[path] = (0, 0) if added == "-" else (int(added), int(deleted))
    return [
        Delta(
            _CHANGES.get(status[0], "modified"),
            path,
            old_path,
            None if old_mode == _NO_FILE else Blob(old_mode, old_id),
            None if new_mode == _NO_FILE else Blob(new_mode, new_id),
            *counts.get(path, (0, 0)),
        )
        for (old_mode, new_mode, old_id, new_id, status), old_path, path in records
    ]
