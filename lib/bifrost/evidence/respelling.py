"""A change's paths where they are spelt otherwise, as between git and a disk that folds names.

Git on a Mac has "café" composed where the disk has it decomposed, and overlooks a new case.
"""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from bifrost.base.errors import Blocked
from bifrost.base.spelling import folded, folds_case, twins
from bifrost.evidence.walk import parents_of


def matched(
    paths: Iterable[str], there: Callable[[str], str], trees: Callable[[], Iterable[Iterable[str]]]
) -> dict[str, str]:
    """Each path as `there` spells it, but for the names that the change itself tells apart.

    `trees` gives the names of all files before the change, and after it.
    """
    found = {path: there(path) for path in paths}
    if all(path == theirs for path, theirs in found.items()):
        return found
    before, after = map(_with_folders, trees())
    exact = twins(name.rstrip("/") for name in before | after).keys()
    # Two spellings of a folder that both stay are one folder on such a disk.
    shared = twins(name[:-1] for name in after if name.endswith("/"))
    for path, theirs in found.items():
        own = path.split("/")
        places = (folded("/".join(own[: depth + 1])) for depth in range(len(own)))
        names = zip(places, own, theirs.split("/"), strict=True)
        found[path] = "/".join(a if at in exact and at not in shared else b for at, a, b in names)
    return found


def as_in(files: Iterable[str]) -> Callable[[str], str]:
    """How a tree with these files spells a path, or the folders above a new one."""
    names = _with_folders(files)
    by_fold = {folded(name): name for name in sorted(names)}

    def spelt(path: str) -> str:
        for start in (path, *reversed(parents_of(path))):
            if known := start if start in names else by_fold.get(folded(start)):
                return known + path.removeprefix(start)
        return path

    return spelt


def refuse_twins(files: Callable[[], Iterable[str]], new: Collection[str], *disks: Path) -> None:
    """`files` is what a folder would hold with the `new` ones."""
    for group in twins(files()).values() if any(map(folds_case, disks)) else ():
        if any(name in new for name in group):
            raise Blocked(
                "conflict",
                f"Nothing was changed, since this disk takes {' and '.join(group)} for one file.",
                "Rename or remove one of them, and retry the task.",
            )


def _with_folders(files: Iterable[str]) -> set[str]:
    return {name for path in files for name in (*parents_of(path), path)}
