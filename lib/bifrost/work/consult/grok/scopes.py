"""What each review scope discloses. The preview and the review both come from here."""

from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.spool.records.consult import ReviewScope
from bifrost.work.consult.grok.arguments import Arguments
from bifrost.work.consult.grok.git_reader import Difference, GitReader
from bifrost.work.consult.jobs.disclosure import Change, Disclosure

SCOPES: tuple[ReviewScope, ...] = ("working-tree", "branch", "repo")
_REPO_BYTES = 16 << 20


def chosen(arguments: Arguments) -> tuple[ReviewScope, str | None]:
    """The scope, and the commit that a branch is compared with."""
    scope, base_ref = arguments.get("scope", SCOPES[0]), arguments.get("base_ref")
    if scope == "repo" and base_ref:
        raise BifrostError("base_ref has no meaning for the scope repo.", "Leave one of them out.")
    if scope == "branch" and not base_ref:
        raise BifrostError("base_ref is required for the scope branch.", "Give one, such as main.")
    return "branch" if base_ref else scope, base_ref


def target(scope: str, base_ref: str | None) -> str:
    labels = {"working-tree": "uncommitted changes", "repo": "the whole repository"}
    return labels.get(scope, f"{base_ref}...HEAD")


def gather(config: Config, folder: Path, scope: str, base_ref: str | None) -> Disclosure:
    reader = GitReader(config, folder)
    if scope == "repo":
        return _repo(reader, Disclosure(config, reader.root, _REPO_BYTES))
    disclosure = Disclosure(config, reader.root)
    if base_ref:
        return _branch(reader, disclosure, base_ref)
    return _working_tree(reader, disclosure)


def _guard(disclosure: Disclosure, entries: dict[str, Difference]) -> None:
    disclosure.guard_renames(
        deleted=(path for path, e in entries.items() if e.missing or (e.old and not e.new)),
        added=(path for path, entry in entries.items() if not entry.old),
    )


def _working_tree(reader: GitReader, disclosure: Disclosure) -> Disclosure:
    found = reader.uncommitted()
    _guard(disclosure, found)
    entries = {path: found[path] for path in disclosure.admitted(sorted(found))}
    stored = reader.stored(blob for entry in entries.values() for blob in (entry.old, entry.new))
    staged = (Change(p, stored[e.old], stored[e.new]) for p, e in entries.items() if e.old != e.new)
    disclosure.add_diff("Staged changes", staged)
    edits = (Change(p, stored[e.new], reader.on_disk(p)) for p, e in entries.items() if e.edited)
    disclosure.add_diff("Unstaged changes", edits)
    untracked = {}
    for path, entry in entries.items():
        if version := reader.on_disk(path):
            disclosure.add_file(path, version, quoted=True)
            if entry.untracked:
                untracked[path] = f"{version.size} bytes"
    disclosure.add_names("Untracked files", untracked)
    return disclosure


def _branch(reader: GitReader, disclosure: Disclosure, base_ref: str) -> Disclosure:
    found = reader.committed_since(reader.merge_base(base_ref))
    _guard(disclosure, found)
    entries = {path: found[path] for path in disclosure.admitted(found)}
    stored = reader.stored(blob for entry in entries.values() for blob in (entry.old, entry.new))
    changes = [Change(path, stored[e.old], stored[e.new]) for path, e in entries.items()]
    disclosure.add_diff("Changes on the branch", changes)
    for change in changes:
        if change.after:
            disclosure.add_file(change.path, change.after, quoted=True)
    return disclosure


def _repo(reader: GitReader, disclosure: Disclosure) -> Disclosure:
    _guard(disclosure, reader.uncommitted())
    # If not all fit, those nearest the top say most about the whole.
    for path in sorted(disclosure.admitted(reader.paths()), key=lambda path: path.count("/")):
        if version := reader.on_disk(path):
            disclosure.add_file(path, version, quoted=False)
    return disclosure
