"""Running a project's set-up, and noting what it read and made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.commands import folder_of, split_command
from bifrost.base.files import sha256_of
from bifrost.base.system import programs
from bifrost.base.text import tail_of
from bifrost.evidence import access_times, git_settings, laying
from bifrost.evidence.git import GitError
from bifrost.evidence.walk import Listing, differing, walk
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.work.run import registries
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import copying, refusals
from bifrost.work.sandbox.dependencies import ledger, projects, relocation
from bifrost.work.sandbox.dependencies.layers import Layer
from bifrost.work.sandbox.dependencies.ledger import Ledger, Stage
from bifrost.work.sandbox.dependencies.projects import Manifest
from bifrost.work.sandbox.site import Site
from bifrost.work.sandbox.toolchains.needs import Needs, Project
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome

LOG = "setup.log"
_CLOSED = " Only the set-up of your own commit, with no uncommitted work, may reach any host."
Manifests = Mapping[str, Manifest]


@dataclass(frozen=True)
class Step:
    argv: Sequence[str]
    # From the top of the checkout.
    root: str
    # Whether the tests mean nothing without it.
    essential: bool = True
    is_the_recipes: bool = False


def name_of(site: Site, path: Path) -> str:
    return relocation.moved(path, [(site.files, site.folder)]).relative_to(site.top).as_posix()


def manifests(site: Site, known: Ledger) -> Manifests:
    """Those of the projects that may be set up, by name."""
    files = site.files
    above = projects.upwards(site.folder, site.top)[1:]
    inside = projects.folders_in(files, site.config.spool_dir)
    found = [manifest for folder in inside for manifest in folder.manifests(files, above)]
    found += [each for path in above for each in projects.ListedFolder(path).manifests(site.top)]
    return {
        name_of(site, each.path): each for each in found if name_of(site, each.root) in known.roots
    }


def declared(found: Manifests) -> dict[str, str]:
    return {name: manifest.digest for name, manifest in found.items()}


def of_the_recipe(site: Site) -> list[Step]:
    return [
        Step(split_command(each), name_of(site, site.folder / folder_of(each)), is_the_recipes=True)
        for each in site.settings.setup_commands
    ]


def installing(site: Site, known: Ledger, found: Iterable[Manifest]) -> Iterator[Step]:
    for needs, project, root in _projects(site, known, found):
        yield from (Step(argv, root) for argv in needs.install(project))
        if site.sandboxed and (site.keeps_secrets or not site.config.verify_network):
            yield from (Step(argv, root, False) for argv in needs.fetch(project))


def settling(site: Site, known: Ledger, found: Manifests) -> list[Step]:
    each_one = _projects(site, known, found.values())
    return [Step(argv, at, False) for needs, each, at in each_one for argv in needs.settle(each)]


def _projects(
    site: Site, known: Ledger, found: Iterable[Manifest]
) -> Iterator[tuple[Needs, Project, str]]:
    """Each once, with the name of its folder."""
    for manifest in {(id(each.needs), each.root): each for each in found}.values():
        root = name_of(site, manifest.root)
        yield (
            manifest.needs,
            Project(manifest.root, site.users_top / root, known.verify_commands),
            root,
        )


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
        ended = supervisor.run(command)
        output = "".join(tail_of(path, MAX_LOG_BYTES) for path in logs)
        if reached := ended.hosts("reached"):
            output += f"[bifrost: it reached {', '.join(reached)}]\n"
            if site.is_open and (known := ledger.load(site.scratch)):
                known.registries += registries.learn(site, reached)
                known.save(site.scratch)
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


class Watch:
    """Make one just before a set-up."""

    def __init__(self, site: Site) -> None:
        self._watched = access_times.reset(site.files, self._files(site))
        self._site, self._before = site, self._files(site)

    @staticmethod
    def _files(site: Site) -> Listing:
        laid = [relocation.moved(p, [(site.folder, site.files)]) for p in site.dependency_folders]
        listing = walk(site.files, [site.files / ".git", *laid]).items()
        return {name: mark for name, mark in listing if not name.endswith("/")}

    def written(self) -> tuple[list[str], bool]:
        """The ignored files that it wrote, and whether it left all others alone."""
        site, ignored = self._site, []
        names = differing(self._before, self._files(site))
        with suppress(GitError):
            git = git_settings.as_user(site.folder)
            ignored = (
                git.fields("check-ignore", "-z", "--stdin", paths=names, ok=(0, 1)) if names else []
            )
        return ignored, len(ignored) == len(names)

    def stage(self, found: Manifests, layers: Sequence[Layer], store: Path) -> Stage:
        """Move what it made to where no run can write it."""
        site, (made, _) = self._site, self.written()
        # Of a manifest, a plain install goes only by what it declares.
        known = {each.path for each in found.values() if not site.settings.setup_commands}
        names = access_times.were_read(site.files, set(self._watched).difference(made))
        paths = {name: site.files / name for name in names if site.files / name not in known}
        read = {name: sha256_of(path) or "" for name, path in paths.items()}
        kept = site.view.keep(layers, store)
        copying.copy(site.files, store / "ignored", made, links=(site.files, site.files))
        return Stage(declared(found), kept, read if self._watched else None, str(store / "ignored"))


def lay(site: Site, stage: Stage, layers: Sequence[Layer] | None = None) -> None:
    site.view.lay(stage.layers if layers is None else layers)
    if stage.made:
        names = [name for name, _ in copying.entries(Path(stage.made)) if not name.endswith("/")]
        for name in names:
            if _mark(Path(stage.made, name)) != _mark(site.files / name):
                laying.remove(site.files, name)
        copying.copy(Path(stage.made), site.files, names, links=(site.files, site.files))


def _mark(path: Path) -> object:
    with suppress(OSError):
        return path.lstat().st_size, path.lstat().st_mtime_ns
    return None
