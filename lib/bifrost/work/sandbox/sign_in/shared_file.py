"""Keeping the user's sign-in file and a sandbox's copy of it in step, grant by grant."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bifrost.base.files import read_small, replacing
from bifrost.base.system.files import sync_file
from bifrost.work.sandbox.sign_in import keychain
from bifrost.work.sandbox.sign_in.grants import Grant, grants_in


class _ChangedMeanwhileError(OSError):
    """The CLI wrote the file after we had read it."""


@dataclass
class SharedFile:
    real: str
    copy: str
    # For each grant, the version that both sides last held.
    agreed: dict[str, str] = field(default_factory=dict)
    # Refresh tokens that the sandbox has spent, and those that were replaced outside it.
    spent: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    # The item of the keychain that takes the place of the user's file.
    item: str = ""

    def _read_real(self) -> bytes:
        return keychain.read(self.item) if self.item else read_small(self.real)

    def versions(self) -> dict[str, str]:
        """Of the grants that the user's file holds now."""
        grants = grants_in(_parsed(self._read_real()))
        return {place: grant.version for place, grant in grants.items() if not grant.is_blank}

    def reconcile(self) -> None:
        """Carry each new token to the other side. A blank, or a sign-out, stays where it is."""
        real, copy = Path(os.path.realpath(self.real)), Path(self.copy)
        real_bytes, copy_bytes = self._read_real(), read_small(copy, follow_links=False)
        document = _parsed(real_bytes)
        outside, inside = grants_in(document), grants_in(_parsed(copy_bytes))
        outward = [p for p in outside if p in inside and self._is_newer(p, inside[p], outside[p])]
        spent = _superseded(outward, outside, inside)
        for place in outward:
            outside[place].renew(inside[place])
        good = {place: grant.version for place, grant in outside.items() if not grant.is_blank}
        news = [p for p in good if good[p] != self.agreed.get(p)]
        if outward:
            if self.item:
                keychain.write(self.item, json.dumps(document).encode())
            else:
                _replace(real, document, only_if=real_bytes)
            self.spent += spent
            self.agreed |= {place: good[place] for place in outward}
        if any(place not in inside or inside[place].version != good[place] for place in news):
            _replace(copy, document, only_if=copy_bytes)
            self.replaced += _superseded([p for p in news if p in inside], inside, outside)
        self.agreed |= good

    def _is_newer(self, place: str, ours: Grant, theirs: Grant) -> bool:
        if place not in self.agreed or ours.version == theirs.version:
            return False
        if ours.refresh_version in (*self.spent, *self.replaced) or not ours.is_refresh_of(theirs):
            return False
        # A CLI that saves one grant writes the others back as it had read them.
        if theirs.refresh_version in self.spent:
            return True
        # One that lost a race for the refresh leaves a blank.
        unchanged = theirs.is_blank or theirs.version == self.agreed[place]
        return unchanged and ours.version != self.agreed[place]


def _superseded(places: list[str], old: dict[str, Grant], new: dict[str, Grant]) -> list[str]:
    """Not every provider changes the refresh token."""
    pairs = ((old[place].refresh_version, new[place].refresh_version) for place in places)
    return [before for before, after in pairs if before != after]


def _parsed(content: bytes) -> object:
    """None for a file that is gone, or half written."""
    with suppress(ValueError, RecursionError):
        return json.loads(content)
    return None


def _replace(path: Path, document: object, *, only_if: bytes) -> None:
    with replacing(path) as file:
        file.write(json.dumps(document, indent=2).encode())
        file.flush()
        # The slow part comes first, so that next to no time lies between the look and the rename.
        sync_file(file.fileno())
        if read_small(path, follow_links=False) != only_if:
            raise _ChangedMeanwhileError
