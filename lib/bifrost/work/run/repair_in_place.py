"""A repair of a task in the user's own folder.

It is made in a copy. Only so can it be told from the user's edits meanwhile, and taken back alone.
"""

import os
import time
from dataclasses import replace

from bifrost.base.text import listed
from bifrost.evidence import laying
from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.recorder import Recorder
from bifrost.evidence.walk import differing, settle, walk
from bifrost.process import tree
from bifrost.work.run import agent_run, coding, origin
from bifrost.work.run.checkout import FromSnapshot, NotTried
from bifrost.work.run.kind import EarlierAttempt, Run
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome

_MOVED = "Your change is now in a copy at the path named above. Use no path from before."


def make(run: Run, recorder: Recorder, earlier: EarlierAttempt) -> tuple[Outcome, list[Edit]]:
    """Returns how it ended, and what it wrote in the user's folder."""
    store, now = recorder.store, recorder.current_tree
    try:
        with FromSnapshot(run.site, store, now, now, time.time()).checkout(run.supervisor) as site:
            if site.cwd != run.site.cwd:
                earlier = replace(earlier, what_failed=f"{earlier.what_failed}\n{_MOVED}")
            there = replace(run, site=site)
            snapshotter, before = origin.first_snapshot(site, store)
            settle(before.listing.values())
            job = coding.prepare(there, earlier)
            recorder.checkpoint()
            result = agent_run.run_agent(there, job)
            tree.kill_descendants()
            listing = walk(site.files)
            after = snapshotter.next(before, listing, differing(before.listing, listing))
    except NotTried as error:
        return Outcome("failed", "agent_failed", f"It was not started: {error}."), []
    deltas = (d for d in store.deltas(before.tree, after.tree) if d.path not in after.left_out)
    edits = [Edit(d.path, d.before, d.after) for d in deltas if result == outcome.DONE]
    folder = Folder(run.site.folder, store)
    if edited := [edit.path for edit in edits if folder.at(edit.path) != edit.old]:
        return Outcome("failed", "agent_failed", f"You edited {listed(edited)} meanwhile."), []
    write(folder, edits)
    return result, edits


def write(folder: Folder, edits: list[Edit]) -> None:
    """A file that is not as expected is the user's, and stays."""
    edits = [edit for edit in edits if folder.at(edit.path) == edit.old]
    alike = (
        edit.path for edit in edits if edit.old and edit.new and edit.old.mode == edit.new.mode
    )
    kept = {path: mode for path in alike if (mode := folder.permissions(path))}
    laying.lay(folder.root, folder.store, {edit.path: edit.new for edit in edits})
    for path, mode in kept.items():
        os.chmod(folder.place(path), mode)
