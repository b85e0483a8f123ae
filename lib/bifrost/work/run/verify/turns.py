"""Keeping parallel tasks from failing each other's tests, which may share a port or a database."""

from bifrost.base.files import name_for
from bifrost.spool import locks, stored
from bifrost.spool.layout import Spool
from bifrost.spool.locks import Lock
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox.site import Site


def take(site: Site, supervisor: Supervisor) -> Lock:
    """Wait until no other task runs this repo's verify commands."""
    with supervisor.not_counting():
        return locks.lock(Spool(site.config.spool_dir), f"tests-{name_for(site.repo)}")


def has_company(site: Site) -> bool:
    """Whether another task may be running tests out of turn: as its agent, or in another repo."""
    others = (t for t in Spool(site.config.spool_dir).tasks("running") if t.id != site.task_id)
    states = filter(None, (task.load_if_sound(stored.STATUS) for task in others))
    return any(
        state["phase"] == "executing_agent" or state["resolved_repo_path"] != str(site.repo)
        for state in states
    )
