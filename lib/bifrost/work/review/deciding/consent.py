"""What a push would do beyond publishing a task's change, which the user must agree to."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bifrost.base.errors import Blocked
from bifrost.base.text import counted, listed
from bifrost.evidence import placement
from bifrost.evidence.roles import is_ci_file
from bifrost.work.forge.remotes import Remote
from bifrost.work.review.deciding import trees
from bifrost.work.review.deciding.step import Step
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.loaded import Tasks

NEEDED = "needs_consent"
_CI = re.compile(r"\.(github/actions|gitlab/ci|(gitea|forgejo)/workflows|buildkite)/|Jenkinsfile")


def refuse_steered(steps: Sequence[Step]) -> None:
    changes = (c for s in steps if s.recorded.in_place for c in s.recorded.changed["git_changes"])
    if names := [change["name"] for change in changes if change["kind"] == "steering"]:
        message = f"The task changed {listed(names)}, so git could run a program of its choosing."
        raise Blocked("git_settings_changed", message, "Look at that, and push by hand.")


def require(repo: UsersRepo, remote: Remote, own: Mapping[str, Step], tips: Iterable[str]) -> None:
    """`own` holds the tasks' commits, and `tips` those of the remote's branches."""
    asked = [*own, *(f"^{tip}" for tip in {*tips} - repo.missing(tips))]
    rows = repo.ask("rev-list", "--format=oneline", "--stdin", feed="\n".join(asked).encode())
    new = {line.partition(" ")[0]: line.partition(" ")[2] for line in rows.split("\n") if line}
    concerns = []
    if theirs := [f'"{subject}"' for commit, subject in new.items() if commit not in own]:
        count = counted(len(theirs), "commit")
        concerns.append(f"It would also push {count} of yours to {remote.name}: {listed(theirs)}.")
    sides = ((repo.tree_of(repo.commit_named(f"{c}^")), c) for c in own if c in new)
    paths = {path for side in sides for path in trees.differing(repo, *side)}
    if ci := sorted(path for path in paths if is_ci_file(path) or _CI.match(path)):
        concerns.append(f"It changes {listed(ci)}, which CI may run with the project's secrets.")
    for task in (step.recorded.task for commit, step in own.items() if commit in new):
        found = Tasks(task.spool).get(task.id).reasons
        concerns += [check["detail"] for check in found if check["name"] == "secret_added"]
    hook = remote.top / remote.git("rev-parse", "--git-path", "hooks/pre-push").strip()
    if hook.is_file() and any(placement.is_in_the_folder(s.recorded.task) for s in own.values()):
        concerns.append("Your pre-push hook would run with the task's change in your folder.")
    if concerns:
        raise Blocked(
            NEEDED, " ".join(concerns), "Nothing was changed. `accept --pr --yes` pushes anyway."
        )
