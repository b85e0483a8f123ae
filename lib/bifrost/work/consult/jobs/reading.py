"""A job's run that only reads: lay out a copy, ask the model, and confirm that nothing changed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.base.config import Agent
from bifrost.base.files import remove_tree
from bifrost.evidence import changes, repository
from bifrost.evidence.scope import Surroundings
from bifrost.evidence.walk import settle
from bifrost.process import tree
from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import HIDDEN, THROWAWAY, Rules
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.work.agents import registry
from bifrost.work.consult.jobs import read_rules
from bifrost.work.consult.jobs.disclosure import Disclosure
from bifrost.work.run import agent_run
from bifrost.work.run.kind import Run
from bifrost.work.sandbox import trust
from bifrost.work.sandbox.site import Site, unconfined
from bifrost.work.task.outcome import Outcome

_EMPTY_GIT = ("objects", "refs")


@dataclass(frozen=True)
class ReadingSite(Site):
    """Its `repo` and `folder` are the copy, and its sandbox shows no repo."""

    # The user's repository and its git folders, which may lie among the system's.
    originals: tuple[Path, ...] = ()
    # Where the agent keeps conversations. It finds these folders empty, and they do not last.
    forgotten: tuple[Path, ...] = ()

    def rules(self, extra: Rules) -> Rules:
        private = (self.config.workspace, *self.originals)
        granted = super().rules({})
        rules = {
            # What sandboxAllow opens in a repo, or for writing, is meant for its tasks.
            path: replace(rule, writable=False) if rule.source == path else rule
            for path, rule in granted.items()
            if not (rule.source == path and self._is_in(path, private))
        }
        rules |= {path: HIDDEN for path in private if policy.is_shown(path, rules)}
        return {**rules, **extra, **dict.fromkeys(self.forgotten, THROWAWAY)}

    def _is_in(self, path: Path, private: tuple[Path, ...]) -> bool:
        is_ours = path in self.machine.rules or path.is_relative_to(self.config.spool_dir)
        return not is_ours and any(map(path.is_relative_to, private))


def usual_folder(task: Task) -> Path:
    return task.scratch / "room"


def plan_site(usual: Site, agent: Agent, folder: Path, *, keeps_conversation: bool) -> Site:
    """In place of a task's `usual` site, one that shows `folder` and little else."""
    found = repository.locate(usual.repo)
    # Whatever the config says: this sandbox runs no tests, so there is nothing for it to break.
    obstacle = trust.obstacle(usual.config)
    env = usual.environment(agent)
    states = () if keeps_conversation else registry.needs_of(agent).state
    return ReadingSite(
        usual.config,
        usual.task_id,
        repo=folder,
        folder=folder,
        scratch=usual.scratch,
        confinement="none" if obstacle else trust.backend(usual.config).NAME,
        time_limit=usual.time_limit,
        warnings=[unconfined(obstacle)] if obstacle else [],
        originals=(found.top, found.git_dir, found.common_dir) if found else (),
        forgotten=tuple(s.place(env) / name for s in states for name in s.conversations),
    )


def attempt(run: Run, disclosure: Disclosure, ask: Callable[[], Outcome]) -> Outcome:
    task, folder = run.task, run.site.folder
    try:
        task.save(stored.DISCLOSURE, disclosure.summary())
        _furnish(folder, disclosure)
        watched = [Surroundings(folder, (), (), ())]
        if not run.site.sandboxed and (found := repository.locate(run.request.repo)):
            config = run.config
            watched.append(Surroundings(found.top, (config.spool_dir,), config.ignore_paths, ()))
        before = [place.look() for place in watched]
        settle(mark for listing in before for mark in listing.values())
        result = ask()
        tree.kill_descendants()
        in_copy, *in_repo = (
            place.changes(listing, place.look())
            for place, listing in zip(watched, before, strict=True)
        )
    finally:
        remove_tree(folder)
    for name in ("diff.patch", "git.diff"):
        task.write(name, "")
    changed: Changes = {
        **changes.no_changes(),
        "diff_available": True,
        # opencode notes its project's id in .git, and this one is ours.
        "out_of_scope_changes": [c for c in in_copy if not c["path"].startswith(".git/")],
        # The user may be working there meanwhile, so a change is reported, not blamed.
        "unattributed_changes": in_repo[0] if in_repo else [],
    }
    task.save(stored.CHANGES, changed)
    return result


def ask_agent(run: Run, agent: Agent, orders: str, disclosure: Disclosure) -> Outcome:
    if agent.profile == "grok":
        agent = replace(agent, args=(*agent.args, *read_rules.around(run.site.folder)))
    job = agent_run.prepare(run, agent, with_material(orders, disclosure), None, read_only=True)
    # The material is not kept; disclosure.json says what it held.
    run.task.write("prompt.md", orders)
    return agent_run.run_agent(run, job)


def with_material(orders: str, disclosure: Disclosure) -> str:
    if disclosure.material and disclosure.is_inline:
        return f"{orders}\n<material>\n{disclosure.material}\n</material>\n"
    return orders


def _furnish(folder: Path, disclosure: Disclosure) -> None:
    remove_tree(folder)
    folder.mkdir(mode=0o700)
    # A repository of its own, or an agent would read the rules and status of one around it.
    for name in _EMPTY_GIT:
        (folder / ".git" / name).mkdir(parents=True)
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    disclosure.lay_out(folder)
