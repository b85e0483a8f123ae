"""Testing the commits of an accept."""

from collections.abc import Callable, Sequence

from bifrost.spool.locks import Lock
from bifrost.spool.records.decision import Tested
from bifrost.work.review.deciding import landing
from bifrost.work.review.deciding.commits import Made
from bifrost.work.review.deciding.users_repo import UsersRepo


def of(
    repo: UsersRepo,
    made: Sequence[Made],
    onto: str,
    held: Lock,
    say: Callable[[str], None],
    force: bool,
) -> list[tuple[Tested, list[str]]]:
    tasks = [each.step.recorded for each in made if each.commit != each.parent]
    if not tasks or not made[-1].commit:
        return [("as_verified", [])] * len(made)
    candidate = landing.Candidate(tasks, made[-1].commit, made[0].parent, onto)
    return [landing.check(repo, candidate, force, say)] * len(made)
