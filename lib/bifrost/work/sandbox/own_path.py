"""Showing a worktree at its repo's own path, where installs, builds and conversations expect it."""

import os
from pathlib import Path

from bifrost.base.files import moved, name_for, read_small
from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import Rule, Rules


def shown(rules: Rules, top: Path, users_top: Path, scratch: Path) -> Rules:
    """The user's folder moves aside, since git and LFS borrow objects from it."""
    aside = top.with_name(f"{top.name}.original")
    whole = {users_top: Rule(users_top)} if policy.is_shown(users_top, rules) else {}
    whole |= rules
    for git in (path for path in rules if path.name == ".git" and top in path.parents):
        for lenders in (git / "objects/info/alternates", *git.glob("modules/**/info/alternates")):
            if lenders.resolve() == lenders and (text := read_small(lenders)):
                copy = scratch / f"lenders-{name_for(lenders)}"
                copy.write_bytes(text.replace(bytes(users_top) + b"/", bytes(aside) + b"/"))
                whole[lenders] = Rule(copy)
    moves = [(top, users_top), (users_top, aside)]
    result = {moved(path, moves): rule for path, rule in whole.items()}
    return result | {top: Rule(link=os.fspath(users_top))}
