"""A policy for a backend that can only allow and deny.

Each private folder stays where it really lies, variables lead there, and links stand for mounts.
"""

import os
from pathlib import Path

from bifrost.base.files import remove_tree, sha256_of
from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import HIDDEN, THROWAWAY, Rule, Rules


def with_folders(rules: Rules, scratch: Path) -> Rules:
    """Each throwaway place gets an empty folder."""
    remove_tree(scratch / "throwaway")
    result = dict(rules)
    for number, path in enumerate(path for path, rule in rules.items() if rule == THROWAWAY):
        (folder := scratch / "throwaway" / str(number)).mkdir(parents=True)
        result[path] = Rule(folder, writable=True)
    return result


def found_at(text: str, rules: Rules) -> str:
    """Where a program finds what a mount would show at this path. Other text stays as it is."""
    if not text.startswith("/") or text.startswith("//"):
        return text
    path = Path(os.path.realpath(text))
    place, rule = policy.nearest(path, rules)
    is_elsewhere = rule.source and rule.source != place
    return str(policy.origins(path, rules)[0]) if is_elsewhere else text


def link_up(rules: Rules, ours: Path) -> None:
    """In each private folder under `ours`, put a link where a mount would be."""
    for path, rule in sorted(rules.items()):
        place, around = policy.nearest(path.parent, rules)
        if not (around.source and around.source != place and around.source.is_relative_to(ours)):
            continue
        slot = around.source / path.relative_to(place)
        if slot == rule.source:
            continue
        # An earlier program may have left anything on the way, or in its place.
        for step in (*reversed(slot.parents[: len(path.relative_to(place).parts) - 1]), slot):
            if step.is_symlink() or not step.is_dir():
                step.unlink(missing_ok=True)
        remove_tree(slot)
        if target := rule.source or (rule.link and found_at(str(path.parent / rule.link), rules)):
            slot.parent.mkdir(parents=True, exist_ok=True)
            slot.symlink_to(target)


def in_place(rules: Rules) -> Rules:
    """Rules that show each path as itself. What had a stand-in is hidden, unless they are alike."""
    sources, own = {}, {}
    for path, rule in rules.items():
        own[path] = rule
        if rule.source and rule.source != path:
            sources[rule.source] = Rule(rule.source, rule.writable)
            is_a_copy = not rule.writable and path.is_file() and not path.is_symlink()
            is_alike = is_a_copy and sha256_of(path) == sha256_of(rule.source)
            own[path] = Rule(path) if is_alike else HIDDEN
    return sources | own
