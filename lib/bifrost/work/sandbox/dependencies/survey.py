"""Finding what the user has that a task needs: dependency folders, caches and settings."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bifrost.evidence.repository import ignored_in, tracked
from bifrost.work.sandbox import copying, pins, toolchains
from bifrost.work.sandbox.dependencies import layers, projects
from bifrost.work.sandbox.dependencies.projects import ListedFolder, Manifest
from bifrost.work.sandbox.ledger import Layer, Ledger, Stage
from bifrost.work.sandbox.places import Places
from bifrost.work.sandbox.toolchains.needs import Cache, Folder, Toolchain

_TMP = Path("/tmp")
# Of what only saves time, no more than this is copied.
_WORTH_COPYING_BYTES = 256 << 20


@dataclass(frozen=True)
class Survey:
    at: Places
    verify_commands: Sequence[str]

    def take(self) -> Ledger:
        folders = self._folders()
        manifests = [each for folder in folders for each in folder.manifests(self.at.users_top)]
        places = self._places(folders, manifests)
        installed = [p for p, kind in places.items() if kind.role == "installed" and p.is_dir()]
        # A Python project may have an environment and no manifest.
        used = [(m.needs, m.root) for m in manifests]
        used += [(n, p.parent) for p in installed for n in toolchains.ALL if places[p] in n.folders]
        used = list({(id(needs), root): (needs, root) for needs, root in used}.values())
        roots = {self.at.repo, *(path.parent for path in installed)}
        served = [m for m in manifests if _is_served(m, installed, places)]
        laid = [self._layer(path, kind) for path, kind in places.items()]
        ledger = Ledger(
            [Stage({self._name(m.path): m.digest for m in served}, laid)],
            verify_commands=list(self.verify_commands),
            roots=sorted(map(self._name, roots)),
            installed=sorted(map(str, installed)),
            companions=self._companions([needs for needs, _ in used]) if self.at.isolated else [],
            registries=self.at.ledger.registries,
        )
        for needs, root in reversed(used):
            ledger.variables.update(needs.apart(os.environ, root))
            ledger.offline.update(needs.offline)
        if self.at.sandboxed:
            laid += [Layer(str(_TMP.resolve())), *self._caches(used, ledger)]
            asked = (needs.ask(root) for needs, root in used)
            ledger.questions.extend(sorted({*filter(None, asked)}))
        return ledger

    def _folders(self) -> list[ListedFolder]:
        starts = dict.fromkeys((self.at.repo, self.at.users_top))
        inside = (
            folder
            for start in starts
            for folder in projects.folders_in(start, self.at.config.spool_dir)
        )
        above = map(ListedFolder, projects.upwards(self.at.repo, self.at.users_top))
        return list({folder.path: folder for folder in (*inside, *above)}.values())

    def _name(self, path: Path) -> str:
        return path.relative_to(self.at.users_top).as_posix()

    def _places(self, folders: list[ListedFolder], manifests: list[Manifest]) -> dict[Path, Folder]:
        """Those that do not exist yet too, since the task may make them."""
        kinds = (kind for kind in projects.KINDS if kind.role == "installed")
        found = {self.at.repo / (k.named_in(self.verify_commands) or k.name): k for k in kinds}
        for manifest in manifests:
            for kind in manifest.needs.folders:
                found.setdefault(manifest.path.parent / kind.name, kind)
        found |= {path: kind for folder in folders for path, kind in folder.marked.items()}
        names = [*map(self._name, found)]
        # What git tracks is source, whatever it is called.
        source = {
            folder
            for start in range(0, len(names), 100)
            for name in tracked(self.at.users_top, "--", *names[start : start + 100])
            for folder in projects.upwards(self.at.users_top / name, self.at.users_top)
        }
        return {
            path: kind
            for path, kind in found.items()
            if path not in source
            and not self.at.config.spool_dir.is_relative_to(path)
            and _fits(path, kind)
        }

    def _companions(self, used: Sequence[Toolchain]) -> list[str]:
        ignored = ignored_in(self.at.users_top)
        named = ((path, Path(path).name) for path in ignored)
        return [p for p, name in named if pins.is_pin(name) or projects.is_companion(name, used)]

    def _layer(self, path: Path, kind: Folder) -> Layer:
        source = path.resolve()
        comes = source.is_dir() and kind.role != "output" and self.at.files != self.at.repo
        shared = comes and layers.should_share(self.at, source)
        comes = comes and (shared or kind.role == "installed" or self._is_cheap(source))
        return Layer(
            str(self.at.top / self._name(path)),
            sources=[str(source)] * comes,
            shared=shared,
            origin=[*map(str, (source, self.at.repo, self.at.users_top))],
            placed=kind.placed,
            packages=kind.packages,
            stamps=kind.stamps(path.parent),
        )

    def _is_cheap(self, source: Path) -> bool:
        is_small = copying.is_within(source, _WORTH_COPYING_BYTES)
        return is_small or copying.can_clone(source, self.at.layered.parent)

    def _caches(self, used: list[tuple[Toolchain, Path]], ledger: Ledger) -> Iterator[Layer]:
        """Also sets the variables that lead the tools to them."""
        caches = {c.name: c for needs, at in reversed(used) for c in needs.caches(os.environ, at)}
        # What the owner lets the sandbox write needs no layer.
        granted = map(os.path.expanduser, self.at.settings.sandbox_write)
        laid = [(self.at.repo / name).resolve() for name in granted]
        for cache in caches.values():
            real, at = cache.path.resolve(), cache.path
            if not any(map(real.is_relative_to, laid)):
                if not self._can_cover(real):
                    at = _TMP / ".cache" / cache.name
                else:
                    laid.append(real)
                    ledger.caches.append(str(at))
                    yield self._cache_layer(cache, real)
            ledger.variables.update(cache.variables(at))

    def _can_cover(self, cache: Path) -> bool:
        ours = (self.at.config.spool_dir, self.at.users_top)
        apart = not any(p.is_relative_to(cache) or cache.is_relative_to(p) for p in ours)
        return apart and cache.is_dir()

    def _cache_layer(self, cache: Cache, real: Path) -> Layer:
        shared = layers.should_share(self.at, real)
        if shared or self._is_cheap(real):
            return Layer(str(real), [str(real)], shared)
        return (
            Layer(str(real), [str(real)], read_only=True)
            if cache.serves_read_only
            else Layer(str(real))
        )


def _fits(path: Path, kind: Folder) -> bool:
    """An earlier task may have left a link there, aimed at what it wants a copy of."""
    if not path.is_symlink():
        return not path.is_file()
    real = Path(os.path.realpath(path))
    return real.name == kind.name or bool(kind.marker and (real / kind.marker).is_file())


def _is_served(manifest: Manifest, installed: list[Path], places: dict[Path, Folder]) -> bool:
    """Whether the user has installed what the manifest declares."""
    here = (places[path] for path in installed if path.parent == manifest.root)
    has_folder = any(kind in manifest.needs.folders for kind in here)
    return has_folder and manifest.needs.serves(manifest.root)
