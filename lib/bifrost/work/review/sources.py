"""A changed file whole, before and after, for what lies around the lines of its patch."""

from contextlib import suppress
from typing import Literal

from bifrost.evidence.git import GitError
from bifrost.evidence.store import Store
from bifrost.guard.redact import Redactor
from bifrost.work.review import patch
from bifrost.work.review.loaded import LoadedTask

Side = Literal["before", "after"]
MOST_BYTES = 2 << 20


def lines(task: LoadedTask, path: str, side: Side, redactor: Redactor) -> list[str] | None:
    """Redacted, each at its number. None if the file is not kept, is too large, or is in doubt."""
    # Altered evidence could name any file of any snapshot.
    if not (snapshots := task.changes["snapshots"]) or "\n" in path or not task.is_sound:
        return None
    content = None
    store = Store(task.folder.spool, snapshots["store"])
    with suppress(GitError, OSError, UnicodeError), store.reader() as blobs:
        content = blobs.find(f"{snapshots[side]}:{path}")
    if content is None or len(content) > MOST_BYTES:
        return None
    text = patch.redacted_in_place(content.decode(errors="surrogateescape"), redactor, r"\n")
    return text.removesuffix("\n").split("\n")
