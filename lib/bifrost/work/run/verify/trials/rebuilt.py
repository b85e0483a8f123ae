"""Whether a changed file went unread only because the user's folder held a build of it.

A worktree loses the agent's builds before any test runs. The user's own folder cannot.
"""

from bifrost.evidence import laying, roles
from bifrost.spool.records.verification import Verification, unread_in
from bifrost.work.run.checkout import NotTried
from bifrost.work.run.verify import reads
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.sides import Sides


def run(sides: Sides, case: Case, _: Verification) -> None:
    found = case.watch.found
    unread = unread_in(found)
    product = {*filter(roles.is_product_code, found["watched"])} or {*found["watched"]}
    is_grave = any(map(roles.needs_compiling, unread)) or product <= {*unread}
    if sides.site.isolated or not unread or not is_grave:
        return
    again = reads.Watch(unread)
    try:
        with case.trial(case.change, "control", "none") as trial:
            laying.make_newest(trial.site.files, unread)
            runs = [again.run(trial, command, "control") for command in case.commands]
    except NotTried:
        found["watched"] = [path for path in found["watched"] if path not in unread]
        found["unwatched"] += unread
        return
    # If they fail there, the run that passed may have tested a stale build.
    if not any(map(case.faults, runs)):
        found["watched"] = [p for p in found["watched"] if p not in again.found["unwatched"]]
        found["unwatched"] += again.found["unwatched"]
        for command, paths in again.found["by_command"].items():
            found["by_command"][command] += paths
