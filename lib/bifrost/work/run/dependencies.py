"""Readying a checkout's dependencies, for the agent and again for each verdict, and dropping them.

What is verified is the base, the patch, and dependencies that the agent did not touch or that the
project's own set-up made from the patched manifests.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.base.commands import split_command
from bifrost.base.errors import BifrostError
from bifrost.base.system import programs
from bifrost.base.system.files import is_link, rename
from bifrost.base.text import tail_of
from bifrost.evidence import laying
from bifrost.process.log import MAX_LOG_BYTES, CappedLog
from bifrost.spool.layout import Task
from bifrost.work.run import registries
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import copying, digest, refusals
from bifrost.work.sandbox.dependencies import layers, ledger, pins, projects, relocation
from bifrost.work.sandbox.dependencies.layers import Layer
from bifrost.work.sandbox.dependencies.ledger import Ledger, Stage
from bifrost.work.sandbox.dependencies.projects import Manifest
from bifrost.work.sandbox.dependencies.survey import Survey
from bifrost.work.sandbox.machine import Machine
from bifrost.work.sandbox.site import Site
from bifrost.work.sandbox.toolchains.needs import Needs, Project
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome

LOG = "setup.log"
_CLOSED = " Only the set-up of your own commit, with no uncommitted work, may reach any host."


@dataclass(frozen=True)
class _Step:
    argv: Sequence[str]
    # From the top of the checkout.
    root: str
    # Whether the tests mean nothing without it.
    essential: bool = True


def survey(site: Site, verify_commands: Sequence[str] = ()) -> list[Path]:
    """Look at what the user has. Returns the task's dependency folders, which are not source."""
    granted = [(site.repo / os.path.expanduser(n)).resolve() for n in site.settings.sandbox_write]
    folders = (site.repo, site.users_top, site.config.spool_dir)
    known, earlier = (
        Survey(site.view, *folders, granted, verify_commands).take(),
        ledger.load(site.scratch),
    )
    known.registries = earlier.registries if earlier else []
    if site.sandboxed:
        seed = Machine.of(site.config, site.repo, site.scratch, known.installed + known.caches).seed
        known.stages[0].layers.append(Layer(str(Path.home().resolve()), [str(seed)]))
    known.save(site.scratch)
    return site.dependency_folders


def find_registries(site: Site, supervisor: Supervisor, trust: registries.Trust) -> None:
    if site.sandboxed:
        known = _ledger(site)
        known.registries = registries.find(site, supervisor, known.questions, trust)
        known.save(site.scratch)


def start(
    site: Site, supervisor: Supervisor, is_the_users: Callable[[], bool] = lambda: False
) -> Outcome | None:
    """Give a surveyed task what it starts with. Returns why it cannot go on, if it cannot.

    `is_the_users` says whether the checkout holds nothing but a commit of the user's own.
    """
    known, view = _ledger(site), site.view
    # Only those whose folder is in the checkout.
    names = [name.rstrip("/") for name in known.companions if (site.top / name).parent.is_dir()]
    for name in (name for name in names if not is_link(site.users_top / name)):
        if not os.path.lexists(site.top / name):
            copying.copy(site.users_top, site.top, copying.with_contents(site.users_top, name))
    view.lay(known.stages[0].layers)
    if not site.isolated:
        return None
    pins.bring(site.config, site.users_top, site.top)
    manifests = _manifests(site, known)
    owners = [split_command(command) for command in site.settings.setup_commands]
    # The owner's commands say how a project gets an environment that the user's folder lacks.
    wanting = {n: m for n, m in manifests.items() if not owners or n in known.stages[0].declared}
    steps = [*_steps(site, known, wanting), *_settling(site, known, manifests)]
    site = replace(site, is_open=bool(site.sandboxed and (steps or owners) and is_the_users()))
    if failure := _run(site, supervisor, steps):
        if failure.reason != "setup_failed":
            return failure
        # The task may be to mend that, or may not need it.
        known.trouble = failure.error or ""
    here, known.set_up_on = _name(site, site.folder), digest.of_files(site) if owners else ""
    if failure := _run(site, supervisor, [_Step(argv, here) for argv in owners]):
        hint = " Check worktree.setupCommands." * (failure.reason == "setup_failed")
        return replace(failure, error=f"{failure.error}{hint}")
    first = known.stages[0].layers
    if steps or owners:
        first = view.keep(first, ledger.store_in(site.scratch) / "stage-0")
        view.lay(first)
    known.stages = [Stage(_declared(_manifests(site, known)), first)]
    known.registries = _ledger(site).registries
    known.save(site.scratch)
    return None


def ready(site: Site, supervisor: Supervisor, without: Collection[str] = ()) -> Outcome | None:
    """Lay afresh what the manifests in the task's folder, or in a copy, declare.

    A copy is laid `without` these files. Returns why no test should run there, if none should.
    """
    known, view, copy = _ledger(site), site.view, site.copy
    if copy and not site.sandboxed:
        pins.bring(site.config, site.folder, copy.path)
    manifests = _manifests(site, known) if site.isolated else {}
    declared = _declared(manifests)
    stage = next((stage for stage in known.stages if stage.suits(declared)), None)
    if stage is None:
        stage = known.stages[0]
        if steps := list(_steps(site, known, manifests)):
            view.lay(stage.layers)
            if failure := _run(site, supervisor, steps):
                return failure
            store = ledger.store_in(site.scratch) / f"stage-{len(known.stages)}"
            stage = Stage(declared, view.keep(stage.layers, store))
            known.stages.append(stage)
    view.lay([_copied_if_it_holds(layer, site.folder, without) for layer in stage.layers])
    for path in without if copy else ():
        laying.remove(view.files, path)
    known.laid = known.laid if copy else known.stages.index(stage)
    known.save(site.scratch)
    return _run(site, supervisor, _settling(site, known, manifests)) if copy else None


def _copied_if_it_holds(layer: Layer, folder: Path, files: Collection[str]) -> Layer:
    """No file can be taken out of a shared one. A cache is left empty: it only saves time."""
    if not layer.shared or not _holds(layer, folder, files):
        return layer
    return replace(layer, shared=False, sources=layer.sources if layer.packages else ())


def _holds(layer: Layer, folder: Path, files: Collection[str]) -> bool:
    place = Path(layer.place)
    start = f"{place.relative_to(folder).as_posix()}/" if place.is_relative_to(folder) else None
    return bool(start and any(path.startswith(start) for path in files))


def has_a_set_up(site: Site, files: Collection[str]) -> bool:
    """Whether a set-up could have made some of these files of the user's own folder."""
    installed = (layer for layer in _ledger(site).stages[0].layers if layer.packages)
    could = site.settings.setup_commands or any(_holds(i, site.folder, files) for i in installed)
    return not site.isolated and bool(could)


def set_up_anew(site: Site, supervisor: Supervisor) -> Outcome | None:
    known = replace(_ledger(site), stages=[Stage({}, [])])
    steps = [*_steps(site, known, _manifests(site, known))]
    steps += [_Step(split_command(command), ".") for command in site.settings.setup_commands]
    return _run(site, supervisor, steps)


def additions(site: Site) -> set[Path]:
    """The packages that have been put in the task's dependency folders since they were laid."""
    known = _ledger(site)
    return site.view.additions(known.stages[known.laid].layers)


def missing(site: Site, packages: set[Path]) -> list[str]:
    """Those of them that the dependency folders now laid do not have."""
    known = _ledger(site)
    return sorted(
        _name(site, package)
        for layer in known.stages[known.laid].layers
        for package in packages
        if layer.packages
        and package.is_relative_to(layer.place)
        and not layers.holds(layer, package.relative_to(layer.place))
    )


def trouble(site: Site) -> str:
    known = _ledger(site)
    return "" if known.laid else known.trouble


def drop(worktree: Path, scratch: Path) -> None:
    """Move the dependency folders out of a worktree, to go when `scratch` does."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        known = ledger.load(scratch)
        for number, place in enumerate(known.places if known else ()):
            is_inside = place.is_relative_to(worktree) and place.parent.resolve() == place.parent
            if is_inside and os.path.lexists(place):
                rename(place, ledger.store_in(scratch) / f"dropped-{number}")


@contextmanager
def remade(
    site: Site, supervisor: Supervisor, verify_commands: Sequence[str], *, is_a_check: bool
) -> Iterator[None]:
    """Give an ended task its dependencies again, for a while."""
    try:
        if site.isolated or site.sandboxed:
            survey(site, verify_commands)
            find_registries(site, supervisor, registries.Trust(None if is_a_check else "HEAD"))
            if failure := start(site, supervisor):
                raise BifrostError(failure.error or "")
            if cause := trouble(site):
                raise BifrostError(cause, "Mend that, and verify the task again.")
        yield
    finally:
        if site.isolated:
            drop(site.top, site.scratch)


def keep_log(task: Task) -> None:
    if (task.scratch / LOG).exists():
        with CappedLog(task.path / LOG) as log:
            log.write((task.scratch / LOG).read_bytes())


def _ledger(site: Site) -> Ledger:
    known = ledger.load(site.scratch)
    assert known, "The site was not surveyed."
    return known


def _name(site: Site, path: Path) -> str:
    return path.relative_to(site.top).as_posix()


def _manifests(site: Site, known: Ledger) -> dict[str, Manifest]:
    """Those of the projects that may be set up, by name."""
    files = site.files
    above = projects.upwards(site.folder, site.top)[1:]
    inside = projects.folders_in(files, site.config.spool_dir)
    found = [manifest for folder in inside for manifest in folder.manifests(files, above)]
    found += [each for path in above for each in projects.ListedFolder(path).manifests(site.top)]
    back = [(files, site.folder)]
    return {
        _name(site, relocation.moved(manifest.path, back)): manifest
        for manifest in found
        if _name(site, relocation.moved(manifest.root, back)) in known.roots
    }


def _declared(manifests: dict[str, Manifest]) -> dict[str, str]:
    return {name: manifest.digest for name, manifest in manifests.items()}


def _steps(site: Site, known: Ledger, manifests: dict[str, Manifest]) -> Iterator[_Step]:
    before = known.stages[0].declared
    changed = (each for name, each in manifests.items() if each.digest != before.get(name))
    for needs, project, root in _projects(site, known, changed):
        yield from (_Step(argv, root) for argv in needs.install(project))
        if site.sandboxed and (site.keeps_secrets or not site.config.verify_network):
            yield from (_Step(argv, root, False) for argv in needs.fetch(project))


def _settling(site: Site, known: Ledger, manifests: dict[str, Manifest]) -> list[_Step]:
    found = _projects(site, known, manifests.values())
    return [_Step(argv, at, False) for needs, each, at in found for argv in needs.settle(each)]


def _projects(
    site: Site, known: Ledger, manifests: Iterable[Manifest]
) -> Iterator[tuple[Needs, Project, str]]:
    """Each once, with the name of its folder."""
    back = [(site.files, site.folder)]
    for manifest in {(id(each.needs), each.root): each for each in manifests}.values():
        root = _name(site, relocation.moved(manifest.root, back))
        project = Project(manifest.root, site.users_top / root, known.verify_commands)
        yield manifest.needs, project, root


def _run(site: Site, supervisor: Supervisor, steps: Sequence[_Step]) -> Outcome | None:
    logs = (site.scratch / "setup.stdout", site.scratch / "setup.stderr")
    for step in steps:
        command = programs.spelled(step.argv)
        supervisor.enter("preparing", command)
        for log in logs:
            log.unlink(missing_ok=True)
        ended = supervisor.run(site.setup_command(step.argv, site.top / step.root, logs))
        output = "".join(tail_of(path, MAX_LOG_BYTES) for path in logs)
        if reached := ended.hosts("reached"):
            output += f"[bifrost: it reached {', '.join(reached)}]\n"
            if site.is_open:
                known = _ledger(site)
                known.registries += registries.learn(site, reached)
                known.save(site.scratch)
        with (site.scratch / LOG).open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"$ {command}\n{output}")
        if ended.stop:
            return outcome.stopped(ended.stop, round(site.time_limit))
        if ended.code != 0 and step.essential:
            said = tail_of(logs[1], 600) or tail_of(logs[0], 600)
            cause = ended.start_error or f"exit code {ended.code}: {said}"
            error = f"The setup command `{command}` failed ({cause.strip()})."
            error += refusals.explained(site, said, ended.hosts("refused"))
            error += _CLOSED * bool(ended.hosts("refused") and not site.is_open)
            return Outcome("failed", "setup_failed", error)
    return None
