"""Names on a disk that folds case or Unicode forms, as those of macOS and Windows do.

Such a disk keeps the spelling that a file was given, and finds the file by any other.
"""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path


def folded(name: str) -> str:
    """One spelling for all that a disk may take for the same name."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def twins(names: Iterable[str]) -> dict[str, list[str]]:
    """The names that fold together with another, by what they fold to."""
    return {key: sorted(group) for key, group in _grouped({*names}).items() if len(group) > 1}


def _grouped(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[folded(name)].append(name)
    return groups


def has_an_alias(folder: str | Path, name: str) -> bool:
    """Whether another spelling of this name leads to something. It takes no listing."""
    # Windows does not take "SS" for "ß", so the ASCII letters are also swapped by themselves.
    others = {name.swapcase(), os.fsdecode(os.fsencode(name).swapcase())}
    others |= {unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)}
    return any(os.path.lexists(f"{folder}/{other}") for other in others - {name})


def folds_case(folder: Path) -> bool:
    with suppress(OSError):
        names = set(os.listdir(folder))
        sample = next((n for n in names if n.isascii() and n.swapcase() not in names), None)
        return sample is not None and has_an_alias(folder, sample)
    return False


class Spellings:
    """How the paths under a folder are spelt on the disk. It lists each folder once at most."""

    def __init__(self, root: str | Path) -> None:
        self._root = root
        self._known = {"": ""}
        self._listed = cache(_by_folded_name)

    def of(self, path: str) -> str:
        """What does not exist keeps the spelling that it is given."""
        if path not in self._known:
            above, _, name = path.rpartition("/")
            above = self.of(above)
            folder = os.path.join(self._root, above)
            if has_an_alias(folder, name) and os.path.lexists(f"{folder}/{name}"):
                found = self._listed(folder).get(folded(name), [name])
                name = name if name in found else found[0]
            self._known[path] = f"{above}/{name}" if above else name
        return self._known[path]


def _by_folded_name(folder: str) -> dict[str, list[str]]:
    with suppress(OSError):
        return _grouped(os.listdir(folder))
    return {}


def real_path(path: str | Path) -> Path:
    """With no links, and spelt as the disk has it. `os.path.realpath` does that only on Windows."""
    real = Path(os.path.realpath(path))
    return Path(real.anchor, Spellings(real.anchor).of("/".join(real.parts[1:])))
