"""Readying a checkout's dependencies, for the agent and again for each verdict, and dropping them.

What is verified is the base, the patch, and dependencies that the agent did not touch or that the
project's own set-up made from the patched manifests.
"""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bifrost.base.errors import BifrostError
from bifrost.base.files import sha256_of
from bifrost.base.system.files import is_link, rename
from bifrost.evidence import laying
from bifrost.process.log import CappedLog
from bifrost.spool.layout import Task
from bifrost.work.run import registries, setting_up
from bifrost.work.run.environments import Shelf
from bifrost.work.run.setting_up import LOG, Manifests, Step, Watch
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import copying, digest, ledger, pins
from bifrost.work.sandbox.dependencies import layers
from bifrost.work.sandbox.dependencies.survey import Survey
from bifrost.work.sandbox.ledger import Layer, Stage
from bifrost.work.sandbox.machine import Machine
from bifrost.work.sandbox.site import Site
from bifrost.work.task.outcome import Outcome


def survey(site: Site, verify_commands: Sequence[str] = ()) -> list[Path]:
    """Look at what the user has. Returns the task's dependency folders, which are not source."""
    known = Survey(site, verify_commands).take()
    if site.sandboxed:
        seed = Machine.of(site.config, site.repo, site.scratch, known.installed + known.caches).seed
        known.stages[0].layers.append(Layer(str(Path.home().resolve()), [str(seed)]))
    known.save(site.scratch)
    return site.dependency_folders


def find_registries(site: Site, supervisor: Supervisor, trust: registries.Trust) -> None:
    if site.sandboxed:
        found = registries.find(site, supervisor, site.ledger.questions, trust)
        ledger.update(site.scratch, registries=found)


def start(
    site: Site,
    supervisor: Supervisor,
    is_the_users: Callable[[], bool] = lambda: False,
    *,
    may_fail: bool = False,
) -> Outcome | None:
    """Give a surveyed task what it starts with. Returns why it cannot go on, if it cannot.

    `is_the_users` says whether the checkout holds nothing but a commit of the user's own. With
    `may_fail`, the task goes on even if the recipe's set-up fails.
    """
    known = site.ledger
    # Only those whose folder is in the checkout.
    names = [name.rstrip("/") for name in known.companions if (site.top / name).parent.is_dir()]
    for name in (name for name in names if not is_link(site.users_top / name)):
        if not os.path.lexists(site.top / name):
            copying.copy(site.users_top, site.top, copying.with_contents(site.users_top, name))
    seed = known.stages[0]
    if not site.isolated:
        layers.lay(site, seed.layers)
        return None
    pins.bring(site.config, site.users_top, site.top)
    found, recipe = setting_up.manifests(site), setting_up.of_the_recipe(site)
    wanted = _to_install(found, seed, recipe)
    installs = [*setting_up.installing(site, wanted.values())]
    declared = setting_up.declared(found)
    stage: Stage | Outcome = Stage(declared, seed.layers)
    if installs or recipe:
        with Shelf.opened(site, supervisor, seed.layers, [*installs, *recipe]) as shelf:
            kept = shelf and shelf.find(declared)
            opened = replace(site, is_open=not kept and site.sandboxed and is_the_users())
            stage = kept or _first_set_up(opened, supervisor, installs, shelf, may_fail)
    if isinstance(stage, Outcome):
        return stage
    ledger.update(
        site.scratch,
        stages=[stage, replace(seed, is_set_up=False)],
        is_seeded=wanted.keys() <= seed.declared.keys(),
        set_up_on=digest.of_files(site) if recipe and stage.read is None else "",
    )
    setting_up.lay(site, stage, stage.layers)
    return setting_up.run(site, supervisor, setting_up.settling(site, found))


def _to_install(found: Manifests, seed: Stage, recipe: Sequence[Step]) -> Manifests:
    """The recipe says how a project gets an environment that the user's folder lacks."""
    return {name: each for name, each in found.items() if not recipe or name in seed.declared}


def _first_set_up(
    site: Site, supervisor: Supervisor, installs: list[Step], shelf: Shelf | None, may_fail: bool
) -> Stage | Outcome:
    seeds, troubles = site.ledger.stages[0].layers, []
    layers.lay(site, seeds)
    watch = Watch(site)
    # The task may be to mend an install, or may not need it.
    for steps, is_needed in ((installs, False), (setting_up.of_the_recipe(site), not may_fail)):
        if failure := setting_up.run(site, supervisor, steps):
            if is_needed or failure.reason != "setup_failed":
                return failure
            troubles.append((steps is installs, failure.error or ""))
            layers.lay(site, seeds)
    ledger.update(site.scratch, trouble=" ".join(error for _, error in troubles))
    shelf = shelf if watch.end() and site.is_open and not troubles else None
    found = setting_up.manifests(site)
    if shelf:  # Many runs will use it, and none can keep what it compiles.
        with supervisor.with_its_own_time(site.time_limit):
            if stop := setting_up.run(site, supervisor, [*setting_up.precompiling(site, found)]):
                return stop
    place = shelf.new_place() if shelf else ledger.store_in(site.scratch) / "stage-0"
    stage = watch.stage(seeds, place, found)
    if shelf and stage.read is not None:
        shelf.put(stage, place)
    return replace(stage, is_set_up=all(is_an_install for is_an_install, _ in troubles))


def ready(site: Site, supervisor: Supervisor, without: Collection[str] = ()) -> Outcome | None:
    """Lay afresh what the files in the task's folder, or in a copy, call for.

    A copy is laid `without` these files. Returns why no test should run there, if none should.
    """
    known, copy = site.ledger, site.copy
    if copy and not site.mounts:
        pins.bring(site.config, site.folder, copy.path)
    found = setting_up.manifests(site) if site.isolated else {}
    declared = setting_up.declared(found)
    suitable = (stage for stage in known.stages if stage.suits(declared, site.files))
    stage = next(suitable, None) or _set_up_again(site, supervisor, found)
    if isinstance(stage, Outcome):
        return stage
    stages = known.stages + [stage] * (stage not in known.stages)
    setting_up.lay(
        site, stage, [_copied_if_it_holds(x, site.folder, without) for x in stage.layers]
    )
    for path in without if copy else ():
        laying.remove(site.files, path)
    ledger.update(site.scratch, stages=stages, laid=known.laid if copy else stages.index(stage))
    return setting_up.run(site, supervisor, setting_up.settling(site, found))


def _set_up_again(site: Site, supervisor: Supervisor, found: Manifests) -> Stage | Outcome:
    """For this task alone, since its tree is not the user's."""
    known = site.ledger
    first, seed = known.stages[:2]
    changed = [each for name, each in found.items() if each.digest != first.declared.get(name)]
    reads_as_before = first.is_set_up and first.reads_as(site.files)
    recipe = setting_up.of_the_recipe(site) if first.read is None or not reads_as_before else []
    again = [*_to_install(found, seed, recipe).values()]
    installs = setting_up.installing(site, [*changed, *again] if recipe else changed or again)
    # An install that only read a changed file may have no need of it, and the network may be down.
    is_essential = bool(changed and not recipe)
    steps = [*(replace(s, essential=s.essential and is_essential) for s in installs), *recipe]
    start = first.layers
    if recipe:
        # It starts anew, since it may take what it made before for done. The caches stay warm.
        caches = {os.path.realpath(each) for each in known.caches}
        start = [a if a.place in caches else b for a, b in zip(start, seed.layers, strict=True)]
        for stage in known.stages:
            setting_up.take_out(site, stage)
    layers.lay(site, start)
    watch = Watch(site)
    if failure := setting_up.run(site, supervisor, steps):
        return failure
    watch.end()
    stage = watch.stage(start, ledger.store_in(site.scratch) / f"stage-{len(known.stages)}", found)
    names = {*(first.read or ()), *(stage.read or ())}
    return replace(stage, read={name: sha256_of(site.files / name) or "" for name in names})


def read_by_the_set_up(site: Site) -> Collection[str]:
    return site.ledger.current.read or ()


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
    installed = (layer for layer in site.ledger.stages[0].layers if layer.packages)
    could = site.settings.setup_commands or any(_holds(i, site.folder, files) for i in installed)
    return not site.isolated and bool(could)


def set_up_anew(site: Site, supervisor: Supervisor) -> Outcome | None:
    installs = setting_up.installing(site, setting_up.manifests(site).values())
    return setting_up.run(site, supervisor, [*installs, *setting_up.of_the_recipe(site)])


def additions(site: Site) -> set[Path]:
    """The packages that have been put in the task's dependency folders since they were laid."""
    return layers.additions(site, site.ledger.current.layers)


def missing(site: Site, packages: set[Path]) -> list[str]:
    """Those of them that the dependency folders now laid do not have."""
    return sorted(
        package.relative_to(site.top).as_posix()
        for layer in site.ledger.current.layers
        for package in packages
        if layer.packages
        and package.is_relative_to(layer.place)
        and not layers.holds(layer, package.relative_to(layer.place))
    )


def trouble(site: Site) -> str:
    return "" if site.ledger.laid else site.ledger.trouble


def require_usable(site: Site) -> None:
    if (why := trouble(site)) and not site.ledger.is_seeded:
        raise BifrostError(why)


def drop(worktree: Path, scratch: Path) -> None:
    """Move the dependency folders out of a worktree, to go when `scratch` does."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        for number, place in enumerate(ledger.load(scratch).places):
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
            require_usable(site)
        yield
    finally:
        if site.isolated:
            drop(site.top, site.scratch)


def keep_log(task: Task) -> None:
    if (task.scratch / LOG).exists():
        with CappedLog(task.path / LOG) as log:
            log.write((task.scratch / LOG).read_bytes())
