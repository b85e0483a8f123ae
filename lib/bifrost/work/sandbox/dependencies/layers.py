"""Laying a folder where a task's programs look for it, and keeping what a set-up made of it."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.base.files import remove_tree
from bifrost.base.system.files import is_link
from bifrost.process import sandbox
from bifrost.process.sandbox.policy import Rule, Rules
from bifrost.work.sandbox import copying
from bifrost.work.sandbox.dependencies import relocation

# Up to this a copy costs less than a mount, and can be removed or renamed as any folder can.
_SMALL_BYTES = 8 << 20


@dataclass(frozen=True)
class Layer:
    # Where the task's programs find it.
    place: str
    # What it starts from, the lowest first. With none, it is not there or is empty.
    sources: Sequence[str] = ()
    # Whether the sources are read where they lie, under an overlay, and not copied.
    shared: bool = False
    # Where it, the task's folder and the checkout lay when it was filled.
    origin: Sequence[str] = ()
    # Patterns, as in a toolchain's Folder.
    placed: Sequence[str] = ()
    packages: Sequence[str] = ()
    stamps: Sequence[str] = ()
    # For a cache that is too large to copy, where no overlay can be made.
    read_only: bool = False


@dataclass(frozen=True)
class View:
    """The task's folder, or a scratch copy of it, with its own writable side of each layer."""

    folder: Path
    top: Path
    # Where the folder's files really lie, and where its programs see them.
    files: Path
    seen: Path
    seen_top: Path
    sandboxed: bool
    # Whether the files are the user's own, whose dependency folders are then used as they are.
    is_the_users: bool
    own: Path

    def should_share(self, source: Path) -> bool:
        worth_it = self.sandboxed and not copying.is_within(source, _SMALL_BYTES)
        return worth_it and sandbox.can_layer(source, self.own.parent)

    def lay(self, layers: Sequence[Layer]) -> None:
        """Throw away all that was written in these places, and start them from their sources."""
        self.clear(layers)
        self.own.mkdir(parents=True)
        laid = {each.place: [each.place, [], []] for each in layers if each.read_only}
        for layer, written in self._writable_sides(layers):
            if written.is_relative_to(self.own):
                written.mkdir()
                beneath = layer.sources if layer.shared else ()
                laid[layer.place] = [str(written), list(beneath), list(layer.origin[:1])]
                if mount_point := self._in_the_checkout(layer):
                    mount_point.mkdir()
            if layer.sources:
                self._fill(layer, written)
        (self.own / "laid").write_text(json.dumps(laid))

    def _fill(self, layer: Layer, written: Path) -> None:
        sources = [*map(Path, layer.sources)]
        if not layer.shared:
            # Its links are left to `relocate`.
            copying.copy(sources[0], written, links=(written, written))
        if layer.origin:
            moves = list(zip(map(Path, layer.origin), self._places_of(layer), strict=True))
            relocation.relocate(sources[0], written, layer.placed, moves)
        for source in sources:
            for name in relocation.matching(source, layer.stamps):
                relocation.vacated(written / name).touch()

    def clear(self, layers: Sequence[Layer]) -> None:
        remove_tree(self.own)
        for path in filter(None, map(self._in_the_checkout, layers)):
            if is_link(path) or path.is_file():
                path.unlink()
            remove_tree(path)

    def keep(self, layers: Sequence[Layer], store: Path) -> list[Layer]:
        """The layers as they are now, moved to where no program can write them."""
        remove_tree(store)
        store.mkdir(parents=True)
        kept = {layer.place: layer for layer in layers}
        for number, (layer, written) in enumerate(self._writable_sides(layers)):
            saved = store / str(number)
            origin = [*map(str, self._places_of(layer))]
            if is_link(written) or not written.is_dir():
                kept[layer.place] = replace(layer, sources=(), shared=False)
                continue
            shutil.move(written, saved)
            below = layer.sources if layer.shared else ()
            shared = layer.shared or self.should_share(saved)
            sources = [*below, str(saved)]
            kept[layer.place] = replace(layer, sources=sources, shared=shared, origin=origin)
        return list(kept.values())

    def additions(self, layers: Sequence[Layer]) -> set[Path]:
        """The packages that were put in the layers since they were laid, by their places."""
        return {
            layer.place / name
            for layer, written in self._writable_sides(layers)
            if not is_link(written)
            for name in relocation.matching(written, layer.packages)
            if not holds(layer, name)
        }

    def _writable_sides(self, layers: Sequence[Layer]) -> Iterator[tuple[Layer, Path]]:
        for number, layer in enumerate(layers):
            place, private = Path(layer.place), self.own / str(number)
            real = self._in_the_checkout(layer)
            if layer.read_only:
                continue
            if place.is_relative_to(self.folder):
                if real:
                    yield layer, private if layer.shared else real
            elif not self.sandboxed:
                yield from [(layer, real)] if real else []
            elif not place.is_relative_to(self.top) or (layer.sources and (real or place.exists())):
                yield layer, private

    def _in_the_checkout(self, layer: Layer) -> Path | None:
        place = Path(layer.place)
        if self.is_the_users or not place.is_relative_to(self.top):
            return None
        if not place.is_relative_to(self.folder) and self.files != self.folder:
            return None
        path = relocation.moved(place, [(self.folder, self.files)])
        # The task may have removed the folder above it, or put a link there that leads anywhere.
        is_sound = path.parent.is_dir() and Path(os.path.realpath(path.parent)) == path.parent
        return path if is_sound else None

    def _places_of(self, layer: Layer) -> tuple[Path, Path, Path]:
        moves = [(self.folder, self.seen), (self.top, self.seen_top)]
        return relocation.moved(Path(layer.place), moves), self.seen, self.seen_top

    def over(self, table: Rules) -> Rules:
        """The sandbox's rules with these layers among them. What was hidden stays hidden."""
        result = dict(table)
        if not (self.own / "laid").exists():
            return result
        hidden = {p: m for p, m in table.items() if not m.writable and m.source != p}
        laid = json.loads((self.own / "laid").read_bytes())
        for name, (written, beneath, origins) in laid.items():
            place = Path(name)
            for origin in map(Path, origins):
                secrets = (path for path in hidden if origin in path.parents)
                result |= {place / path.relative_to(origin): hidden[path] for path in secrets}
            if place not in hidden:
                result[place] = Rule(Path(written), written != name, tuple(map(Path, beneath)))
        return result


def holds(layer: Layer, name: Path) -> bool:
    return any(os.path.lexists(source / name) for source in layer.sources)
