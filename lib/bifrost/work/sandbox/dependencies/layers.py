"""Laying a folder where a task's programs look for it, and keeping what a set-up made of it."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bifrost.base.files import moved, remove_tree
from bifrost.base.system.files import is_link
from bifrost.process import sandbox
from bifrost.process.sandbox.policy import Rule, Rules
from bifrost.work.sandbox import copying
from bifrost.work.sandbox.dependencies import relocation
from bifrost.work.sandbox.ledger import Layer
from bifrost.work.sandbox.places import Places

# Up to this a copy costs less than a mount, and can be removed or renamed as any folder can.
_SMALL_BYTES = 8 << 20


def should_share(at: Places, source: Path) -> bool:
    worth_it = at.mounts and not copying.is_within(source, _SMALL_BYTES)
    return worth_it and sandbox.can_layer(source, at.layered.parent)


def lay(at: Places, layers: Sequence[Layer]) -> None:
    """Throw away all that was written in these places, and start them from their sources."""
    remove_tree(at.layered)
    for path in filter(None, (_in_the_checkout(at, layer) for layer in layers)):
        remove_tree(path)
        if is_link(path) or path.is_file():
            path.unlink()
    at.layered.mkdir(parents=True)
    laid = {each.place: [each.place, [], []] for each in layers if each.read_only}
    for layer, written in _writable_sides(at, layers):
        if written.is_relative_to(at.layered):
            written.mkdir()
            beneath = layer.sources if layer.shared else ()
            laid[layer.place] = [str(written), list(beneath), list(layer.origin[:1])]
            if mount_point := _in_the_checkout(at, layer):
                mount_point.mkdir()
        if layer.sources:
            _fill(at, layer, written)
    (at.layered / "laid").write_text(json.dumps(laid))


def _fill(at: Places, layer: Layer, written: Path) -> None:
    sources = [*map(Path, layer.sources)]
    if not layer.shared:
        # Its links are left to `relocate`.
        copying.copy(sources[0], written, links=(written, written))
    if layer.origin:
        moves = list(zip(map(Path, layer.origin), _places_of(at, layer), strict=True))
        relocation.relocate(sources[0], written, layer.placed, moves)
    for source in sources:
        for name in relocation.matching(source, layer.stamps):
            relocation.vacated(written / name).touch()


def keep(at: Places, layers: Sequence[Layer], store: Path) -> list[Layer]:
    """The layers as they are now, moved to where no program can write them."""
    remove_tree(store)
    store.mkdir(parents=True)
    kept = {layer.place: layer for layer in layers}
    for number, (layer, written) in enumerate(_writable_sides(at, layers)):
        saved = store / str(number)
        origin = [*map(str, _places_of(at, layer))]
        if is_link(written) or not written.is_dir():
            kept[layer.place] = replace(layer, sources=(), shared=False)
            continue
        shutil.move(written, saved)
        below = layer.sources if layer.shared else ()
        shared = layer.shared or should_share(at, saved)
        sources = [*below, str(saved)]
        kept[layer.place] = replace(layer, sources=sources, shared=shared, origin=origin)
    return list(kept.values())


def additions(at: Places, layers: Sequence[Layer]) -> set[Path]:
    """The packages that were put in the layers since they were laid, by their places."""
    return {
        layer.place / name
        for layer, written in _writable_sides(at, layers)
        if not is_link(written)
        for name in relocation.matching(written, layer.packages)
        if not holds(layer, name)
    }


def _writable_sides(at: Places, layers: Sequence[Layer]) -> Iterator[tuple[Layer, Path]]:
    for number, layer in enumerate(layers):
        place, private = Path(layer.place), at.layered / str(number)
        real = _in_the_checkout(at, layer)
        if layer.read_only:
            continue
        if place.is_relative_to(at.folder):
            if real:
                yield layer, private if layer.shared else real
        elif not at.sandboxed or (not at.mounts and place.is_relative_to(at.top)):
            yield from [(layer, real)] if real else []
        elif not place.is_relative_to(at.top) or (layer.sources and (real or place.exists())):
            yield layer, private


def _in_the_checkout(at: Places, layer: Layer) -> Path | None:
    place = Path(layer.place)
    if at.files == at.repo or not place.is_relative_to(at.top):
        return None
    if not place.is_relative_to(at.folder) and at.files != at.folder:
        return None
    path = moved(place, [(at.folder, at.files)])
    # The task may have removed the folder above it, or put a link there that leads anywhere.
    is_sound = path.parent.is_dir() and Path(os.path.realpath(path.parent)) == path.parent
    return path if is_sound else None


def _places_of(at: Places, layer: Layer) -> tuple[Path, Path, Path]:
    moves = [(at.folder, at.cwd), (at.top, at.seen_top)]
    return moved(Path(layer.place), moves), at.cwd, at.seen_top


def over(at: Places, table: Rules) -> Rules:
    """The sandbox's rules with these layers among them. What was hidden stays hidden."""
    result = dict(table)
    if not (at.layered / "laid").exists():
        return result
    hidden = {p: m for p, m in table.items() if not m.writable and m.source != p}
    laid = json.loads((at.layered / "laid").read_bytes())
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
