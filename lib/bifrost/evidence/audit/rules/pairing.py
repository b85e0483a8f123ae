"""Finds each test, and each assertion, again on the other side of a diff."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bifrost.evidence.audit.rules.model import Case
from bifrost.evidence.audit.rules.words import Words

T = TypeVar("T")

# Looking for the most alike is quadratic, so each search stops after this many candidates.
CANDIDATES = 200
_IDENTITIES: list[Callable[[Case], Hashable]] = [
    lambda case: (case.path, case.scope, case.name, case.body),
    lambda case: (case.name, case.body),
    lambda case: (case.body, case.is_test) if case.checks else id(case),
    lambda case: (case.path, case.scope, case.name),
    lambda case: case.body if case.checks else id(case),
    lambda case: case.name,
]


@dataclass
class Pairing:
    pairs: list[tuple[Case, Case]]
    removed: list[Case]
    added: list[Case]


def pair_cases(before: Sequence[Case], after: Sequence[Case]) -> Pairing:
    """Follow each test through the diff, across renames and moves."""
    pairs, removed, added = [], list(before), list(after)
    for identity in _IDENTITIES:
        same, removed, added = pair_equal(removed, added, identity)
        pairs += same
    alike, removed, added = pair_alike(removed, added, lambda case: case.body, 0.7)
    return Pairing(pairs + alike, removed, added)


def pair_equal(
    old: Sequence[T], new: Sequence[T], key: Callable[[T], Hashable]
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """The pairs that have equal keys, then what is left of each side."""
    waiting: dict[Hashable, deque[T]] = defaultdict(deque)
    for item in new:
        waiting[key(item)].append(item)
    pairs, unpaired = [], []
    for item in old:
        if partners := waiting.get(key(item)):
            pairs.append((item, partners.popleft()))
        else:
            unpaired.append(item)
    taken = {id(partner) for _, partner in pairs}
    return pairs, unpaired, [item for item in new if id(item) not in taken]


def pair_alike(
    old: Sequence[T], new: Sequence[T], words: Callable[[T], Words], least: float
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """The pairs that share enough words, the closest first, then what is left of each side."""
    olds = [set(words(item)[:500]) for item in old[:CANDIDATES]]
    news = [set(words(item)[:500]) for item in new[:CANDIDATES]]
    scores = [
        (-score, i, j)
        for i, a in enumerate(olds)
        for j, b in enumerate(news)
        if (score := len(a & b) / (len(a | b) or 1)) >= least
    ]
    partner: dict[int, int] = {}
    taken: set[int] = set()
    for _, i, j in sorted(scores):
        if i not in partner and j not in taken:
            partner[i] = j
            taken.add(j)
    return (
        [(old[i], new[j]) for i, j in partner.items()],
        [item for i, item in enumerate(old) if i not in partner],
        [item for j, item in enumerate(new) if j not in taken],
    )
