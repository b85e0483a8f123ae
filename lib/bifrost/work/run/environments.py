"""What a set-up made of one of the user's own commits, kept for the tasks that it suits.

Only mounts show every checkout at one path, and keep a run from writing to what is kept.
"""

import os
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.base import clock
from bifrost.base.errors import InvalidFile
from bifrost.base.files import name_for, remove_tree
from bifrost.spool import locks, stored
from bifrost.spool.layout import Spool
from bifrost.work.run.setting_up import Step, name_of
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import digest
from bifrost.work.sandbox.ledger import Layer, Stage
from bifrost.work.sandbox.site import Site

# A package that no lock file pins has new releases.
_GOOD_FOR_SECONDS = 7 * 86_400
_UNUSED_SECONDS = 86_400


@dataclass(frozen=True)
class Shelf:
    """Those of one repo that were made by these steps, on this machine, from these folders."""

    site: Site
    seeds: Sequence[Layer]
    key: str

    @classmethod
    @contextmanager
    def opened(
        cls, site: Site, supervisor: Supervisor, seeds: Sequence[Layer], steps: Sequence[Step]
    ) -> Iterator["Shelf | None"]:
        """One task at a time, so that a night's first tasks share one set-up."""
        # What a recipe reads above the task's folder is not seen.
        is_seen = site.folder == site.top or not site.settings.setup_commands
        if site.seen_top != site.users_top or not is_seen:
            yield None
            return
        with supervisor.not_counting():
            held = locks.lock(Spool(site.config.spool_dir), f"set-up-{name_for(site.repo)}")
        with held:
            programs = [digest.of_program(step.argv[0]) for step in steps]
            places = [_place(site, layer) for layer in seeds]
            yield cls(site, seeds, digest.of(digest.of_surroundings(site), steps, programs, places))

    @property
    def _folder(self) -> Path:
        return self.site.config.spool_dir / "environments" / name_for(self.site.repo)

    def find(self, declared: Mapping[str, str]) -> Stage | None:
        for path in self._folder.glob(f"*/{stored.ENVIRONMENT.name}"):
            with suppress(OSError, InvalidFile):
                saved = stored.ENVIRONMENT.load(path)
                is_fresh = clock.seconds_between(saved["made_at"]) < _GOOD_FOR_SECONDS
                if saved["key"] != self.key or saved["declared"] != declared or not is_fresh:
                    continue
                pairs = zip(self.seeds, saved["layers"], strict=True)
                layers = [replace(seed, **kept) for seed, kept in pairs]
                made = str(path.with_name("ignored"))
                stage = Stage(saved["declared"], layers, saved["read"], made, saved["listed"])
                is_whole = all(os.path.isdir(each) for layer in layers for each in layer.sources)
                if is_whole and stage.reads_as(self.site.files):
                    os.utime(path.parent)
                    return stage
        return None

    def new_place(self) -> Path:
        for path in self._folder.glob("*"):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                remove_tree(path)
        return self._folder / secrets.token_hex(8)

    def put(self, stage: Stage, place: Path) -> None:
        stored.ENVIRONMENT.save(
            place / stored.ENVIRONMENT.name,
            {
                "key": self.key,
                "made_at": clock.now(),
                "declared": stage.declared,
                "read": stage.read or {},
                "listed": stage.listed,
                "layers": [
                    {"sources": [*each.sources], "shared": each.shared, "origin": [*each.origin]}
                    for each in stage.layers
                ],
            },
        )


def _place(site: Site, layer: Layer) -> str:
    path = Path(layer.place)
    return name_of(site, path) if path.is_relative_to(site.top) else layer.place
