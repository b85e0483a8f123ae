"""Git as Bifrost runs it."""

from bifrost.evidence.git import Git
from support.world import until


def test_a_git_that_is_stopped_leaves_no_lock_on_the_users_index(world):
    repo = world.repo()
    lock = repo / ".git/index.lock"

    with Git(repo).talk("update-index", "--stdin"):
        until(lock.exists, "git to take its lock")

    assert not lock.exists()
