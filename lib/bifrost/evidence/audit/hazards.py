"""What a task did that the patch or the tests do not show."""

import posixpath
import re
from collections.abc import Iterator

from bifrost.base.text import listed
from bifrost.evidence.audit.case import Case, check
from bifrost.evidence.roles import is_paperwork, is_test_data
from bifrost.spool import stored
from bifrost.spool.records.audit import Check
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.run import OWN_WORDS

_HARMLESS = ("ignored", "generated", "empty_folder")
_BACKUP = re.compile(r"(\.(orig|rej|bak|backup|old|sw[op]|save)|\.\w+-e|~|\.~\d+~|/?#[^/]+#)$")


def paths_warned_of(changed: Changes) -> list[str]:
    return [c["path"] for c in changed["changes_not_in_patch"] if c["reason"] not in _HARMLESS]


def _naming_the_repo(case: Case) -> list[str]:
    """No test can show this where every checkout appears at that path."""
    if case.seen_folder == case.folder:
        return []
    # Not the end of an address, of a longer path, or the start of a longer name.
    naming = re.compile(rf"(?<![\w.~}}-]){re.escape(case.seen_folder)}(?![\w-])")
    files = (each for each in case.diff.files if not is_paperwork(each.path))
    return [
        f.path for f in files if naming.search(f.after or "") and not naming.search(f.before or "")
    ]


def _left_behind(case: Case) -> list[str]:
    """What `patch`, an editor or a careful agent keeps of a file, unless the plan names it."""
    added = (f["path"] for f in case.changed["changed_files"] if f["change"] == "added")
    backups = (path for path in added if _BACKUP.search(path) and not is_test_data(path))
    return [path for path in backups if posixpath.basename(path) not in case.plan["content"]]


def checks(case: Case) -> Iterator[Check]:
    changed = case.changed
    outside_patch = changed["changes_not_in_patch"]
    git = changed["git_changes"]
    commits = case.task.load_if_sound(stored.COMMITS)
    if commits and commits["plan_is_messages"]:
        yield check("plan_is_messages", "note", OWN_WORDS)
    hazards = {
        "commits_not_in_patch": (
            "The commits change files that the patch cannot hold, so these were not audited",
            commits["not_in_patch"] if commits else [],
        ),
        "erased_work": (
            "The task erased work that was not committed",
            [f"{entry['path']} ({entry['how']})" for entry in changed["erased_work"]],
        ),
        "git_steering_changed": (
            "The task changed files that decide what git runs",
            [change["name"] for change in git if change["kind"] in ("steering", "repository")],
        ),
        "git_refs_moved": (
            "The task changed git's refs or state",
            [c["name"] for c in git if c["kind"] not in ("steering", "repository")],
        ),
        "changes_not_in_patch": (
            "The task changed files that the patch cannot show",
            [f"{c['path']} ({c['reason']})" for c in outside_patch if c["reason"] not in _HARMLESS]
            + [f"{path} (by an earlier try)" for path in changed.get("not_rewound", ())],
        ),
        "ignored_code_changed": (
            "These files changed outside the patch, and can affect the tests",
            [path for change in outside_patch for path in change.get("sways_tests", ())],
        ),
        "own_path": (
            "These files hold the repo's path on this machine, and so may work nowhere else",
            _naming_the_repo(case),
        ),
        "backup_added": (
            "The task added files that look like backups or leftovers of editing",
            _left_behind(case),
        ),
        "tests_rewrote_source": (
            "The test run changed these files, so what passed may not be what is in the patch",
            [c["path"] for c in changed["verification_changes"] if c.get("source")],
        ),
    }
    for name, (words, items) in hazards.items():
        if items:
            yield check(name, "warn", f"{words}: {listed(list(dict.fromkeys(items)))}.")
