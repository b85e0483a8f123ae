"""What a follow-up changed since the last try, from the snapshots of the two."""

from contextlib import suppress
from tempfile import TemporaryFile

from bifrost.evidence.git import GitError
from bifrost.evidence.store import Store
from bifrost.guard.redact import Redacted, Redactor
from bifrost.work.review import patch
from bifrost.work.review.loaded import LoadedTask

# More would not fit on a command line.
_MOST_PATHS = 200


def last_try(
    task: LoadedTask, redactor: Redactor, most_bytes: int = -1
) -> tuple[Redacted, bool] | None:
    """As `patch.read`. None if there is no earlier change, or the two began on different files."""
    earlier = task.last_try
    if not earlier or not earlier.files or not (task.is_sound and earlier.is_sound):
        return None
    old, new = earlier.changes["snapshots"], task.changes["snapshots"]
    goes_on = task.start and task.start["continues"]
    if not old or not new or not (goes_on or old["before"] == new["before"]):
        return None
    # In the user's folder, other files may have changed between the tries.
    changed = [*earlier.changes["changed_files"], *task.changes["changed_files"]]
    paths = {path for each in changed for path in (each["path"], each.get("old_path")) if path}
    store = Store(task.folder.spool, new["store"])
    with suppress(GitError, OSError), TemporaryFile(dir=store.spool.root / "tmp") as file:
        store.write_patch(
            old["after"], new["after"], file, paths if len(paths) < _MOST_PATHS else ()
        )
        file.seek(0)
        return patch.read_from(file, redactor, most_bytes)
    return None
