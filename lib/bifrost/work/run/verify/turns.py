"""Keeping parallel tasks from failing each other's tests, where they share this machine's ports."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bifrost.base.files import name_for
from bifrost.spool import locks, stored
from bifrost.spool.layout import Spool
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox.site import Site


@contextmanager
def take(site: Site, supervisor: Supervisor) -> Iterator[None]:
    """A sandbox with mounts has a network of its own, but for the ports that the owner named."""
    names = [f"port-{port}" for port in sorted({*site.settings.sandbox_ports})]
    with ExitStack() as held:
        for name in [f"tests-{name_for(site.repo)}"] * (not site.mounts) + names * site.sandboxed:
            with supervisor.not_counting():
                held.enter_context(locks.lock(Spool(site.config.spool_dir), name))
        yield


def has_company(site: Site) -> bool:
    """Whether another task may be running tests out of turn: as its agent, or in another repo."""
    if site.mounts:
        return False
    others = (t for t in Spool(site.config.spool_dir).tasks("running") if t.id != site.task_id)
    states = filter(None, (task.load_if_sound(stored.STATUS) for task in others))
    return any(
        state["phase"] == "executing_agent" or state["resolved_repo_path"] != str(site.repo)
        for state in states
    )
