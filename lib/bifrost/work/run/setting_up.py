"""Running a project's set-up, and noting what it read and made."""

import glob
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path, PurePosixPath

from bifrost.base.clock import Countdown
from bifrost.base.commands import folder_of, split_command
from bifrost.base.files import moved, sha256_of
from bifrost.base.system import programs
from bifrost.base.text import tail_of
from bifrost.evidence import access_times, git_settings, laying
from bifrost.evidence.git import GitError
from bifrost.evidence.walk import Listing, differing, parents_of, walk, without_implied_folders
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.work.run import registries
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import copying, ledger, refusals
from bifrost.work.sandbox.dependencies import layers, projects
from bifrost.work.sandbox.dependencies.projects import Manifest
from bifrost.work.sandbox.ledger import Layer, Stage
from bifrost.work.sandbox.site import Site
from bifrost.work.sandbox.toolchains.needs import Project, Toolchain
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome

LOG = "setup.log"
_CLOSED = " Only the set-up of your own commit, with no uncommitted work, may reach any host."
_PRECOMPILING_SECONDS = 10
Manifests = Mapping[str, Manifest]


@dataclass(frozen=True)
class Step:
    argv: Sequence[str]
    # From the top of the checkout.
    root: str
    # Whether the tests mean nothing without it.
    essential: bool = True
    is_the_recipes: bool = False
    # For one that only saves time later: when to stop it and go on.
    most_seconds: float = math.inf


def name_of(site: Site, path: Path) -> str:
    return moved(path, [(site.files, site.folder)]).relative_to(site.top).as_posix()


def manifests(site: Site) -> Manifests:
    """Those of the projects that may be set up, by name."""
    files = site.files
    above = projects.upwards(site.folder, site.top)[1:]
    inside = projects.folders_in(files, site.config.spool_dir)
    found = [manifest for folder in inside for manifest in folder.manifests(files, above)]
    found += [each for path in above for each in projects.ListedFolder(path).manifests(site.top)]
    roots = site.ledger.roots
    return {name_of(site, each.path): each for each in found if name_of(site, each.root) in roots}


def declared(found: Manifests) -> dict[str, str]:
    return {name: manifest.digest for name, manifest in found.items()}


def of_the_recipe(site: Site) -> list[Step]:
    return [
        Step(split_command(each), name_of(site, site.folder / folder_of(each)), is_the_recipes=True)
        for each in site.settings.setup_commands
    ]


def installing(site: Site, found: Iterable[Manifest]) -> Iterator[Step]:
    for needs, project, root in _projects(site, found):
        yield from (Step(argv, root) for argv in needs.install(project))
        if site.sandboxed and (site.keeps_secrets or not site.config.verify_network):
            yield from (Step(argv, root, False) for argv in needs.fetch(project))


def settling(site: Site, found: Manifests) -> list[Step]:
    each_one = _projects(site, found.values())
    return [Step(argv, at, False) for needs, each, at in each_one for argv in needs.settle(each)]


def precompiling(site: Site, found: Manifests) -> Iterator[Step]:
    for needs, project, root in _projects(site, found.values()):
        for argv in needs.precompile(project):
            yield Step(argv, root, essential=False, most_seconds=_PRECOMPILING_SECONDS)


def _projects(site: Site, found: Iterable[Manifest]) -> Iterator[tuple[Toolchain, Project, str]]:
    """Each once, with the name of its folder."""
    commands = site.ledger.verify_commands
    for manifest in {(id(each.needs), each.root): each for each in found}.values():
        root = name_of(site, manifest.root)
        yield manifest.needs, Project(manifest.root, site.users_top / root, commands), root


def run(site: Site, supervisor: Supervisor, steps: Sequence[Step]) -> Outcome | None:
    logs = (site.scratch / "setup.stdout", site.scratch / "setup.stderr")
    for step in steps:
        spelled = programs.spelled(step.argv)
        supervisor.enter("preparing", spelled)
        for log in logs:
            log.unlink(missing_ok=True)
        command = site.setup_command(
            step.argv, site.top / step.root, logs, served=step.is_the_recipes
        )
        ended = supervisor.run(replace(command, is_finished=_after(step.most_seconds)))
        output = "".join(tail_of(path, MAX_LOG_BYTES) for path in logs)
        if reached := ended.hosts("reached"):
            output += f"[bifrost: it reached {', '.join(reached)}]\n"
            if site.is_open:
                learned = registries.learn(site, reached)
                ledger.update(site.scratch, registries=site.ledger.registries + learned)
        with (site.scratch / LOG).open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"$ {spelled}\n{output}")
        if ended.stop:
            return outcome.stopped(ended.stop, round(site.time_limit))
        if ended.code != 0 and step.essential:
            said = tail_of(logs[1], 600) or tail_of(logs[0], 600)
            cause = ended.start_error or f"exit code {ended.code}: {said}"
            error = f"The setup command `{spelled}` failed ({cause.strip()})."
            error += refusals.explained(site, said, ended.hosts("refused"))
            error += _CLOSED * bool(ended.hosts("refused") and not site.is_open)
            error += " Check the repo's setupCommands." * step.is_the_recipes
            return Outcome("failed", "setup_failed", error)
    return None


def _after(seconds: float) -> Callable[[], bool]:
    limit = Countdown(seconds)
    return lambda: limit.is_over


class Watch:
    """Make one just before a set-up."""

    def __init__(self, site: Site) -> None:
        if site.sandboxed:
            site.look_around()  # Now, or what it reads would count as read by the set-up.
        self._site = site
        self._before = self._listing()
        self._files = access_times.reset(site.files, filterfalse(_is_a_folder, self._before))
        self._folders = access_times.reset(site.files, ["", *filter(_is_a_folder, self._before)])

    def _listing(self) -> Listing:
        """By size and modification time, since setting an access time moves the ctime."""
        site = self._site
        laid = [moved(p, [(site.folder, site.files)]) for p in site.dependency_folders]
        listing = walk(site.files, [site.files / ".git", *laid])
        return {name: (*mark[:3], 0, mark[4]) for name, mark in listing.items()}

    def end(self) -> bool:
        """Returns whether it wrote nothing but what git ignores."""
        site, ignored = self._site, []
        self._read = set(access_times.were_read(site.files, [*self._files, *self._folders]))
        after = self._listing()
        written = without_implied_folders(differing(self._before, after))
        if files := [*filterfalse(_is_a_folder, written)]:
            with suppress(GitError):
                git = git_settings.as_user(site.folder)
                ignored = git.fields("check-ignore", "-z", "--stdin", paths=files, ok=(0, 1))
        self._made = [name for name in (*ignored, *filter(_is_a_folder, written)) if name in after]
        return len(ignored) == len(files)

    def stage(self, laid: Sequence[Layer], store: Path, found: Manifests) -> Stage:
        """After `end`, move what it made to where no run can write it."""
        site, has_a_recipe = self._site, bool(self._site.settings.setup_commands)
        # Of a manifest, a plain install goes only by what it declares.
        plain = {each.path for each in found.values() if not has_a_recipe}
        names = self._read.intersection(self._files).difference(self._made)
        read = {n: sha256_of(site.files / n) or "" for n in names if site.files / n not in plain}
        kept = layers.keep(site, laid, store)
        copying.copy(site.files, store / "ignored", self._made, links=(site.files, site.files))
        stage = Stage(declared(found), kept, read if self._files else None, str(store / "ignored"))
        patterns = {*map(self._pattern, read)} - {*map(glob.escape, read)} if has_a_recipe else ()
        return replace(stage, listed={each: stage.matching(site.files, each) for each in patterns})

    def _pattern(self, name: str) -> str:
        """What else it might have read: the like of this file, in the folders that it listed."""
        *folders, file = name.split("/")
        above, parts = ["", *parents_of(name)], []
        for place, part in zip(above[:-1], folders, strict=True):
            # Many a tool lists the top, where the dependencies lie too.
            parts.append("*" if place and place in self._read else glob.escape(part))
        suffix = PurePosixPath(file).suffix if above[-1] in self._read else ""
        return "/".join([*parts, f"*{glob.escape(suffix)}" if suffix else glob.escape(file)])


def _is_a_folder(name: str) -> bool:
    return name.endswith("/")


def _made_by(stage: Stage) -> list[str]:
    return [name for name, _ in copying.entries(Path(stage.made))] if stage.made else []


def lay(site: Site, stage: Stage, laid: Sequence[Layer]) -> None:
    layers.lay(site, laid)
    if names := _made_by(stage):
        made = Path(stage.made or "")
        for name in filterfalse(_is_a_folder, names):
            if _mark(made / name) != _mark(site.files / name):
                laying.remove(site.files, name)
        copying.copy(made, site.files, names, links=(site.files, site.files))


def take_out(site: Site, stage: Stage) -> None:
    """The files that its set-up left among the source."""
    for name in filterfalse(_is_a_folder, names := _made_by(stage)):
        laying.remove(site.files, name)
    laying.remove_empty(site.files, filter(_is_a_folder, names))


def _mark(path: Path) -> object:
    with suppress(OSError):
        return path.lstat().st_size, path.lstat().st_mtime_ns
    return None
