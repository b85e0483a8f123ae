"""Rules for a run that must leave nothing behind, since its tests are a secret."""

from collections.abc import Collection
from pathlib import Path

from bifrost.process import sandbox
from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import HIDDEN, Rule, Rules


def sealed(rules: Rules, throwaway: Collection[Path], desk: Path | None) -> Rules:
    """Writes outside the `throwaway` folders go to `desk`, or where that cannot be, fail."""
    result = dict(rules)
    for number, (path, rule) in enumerate(rules.items()):
        source = rule.source
        if rule.writable and source and not any(map(source.is_relative_to, throwaway)):
            result[path] = Rule(source)
            if desk and source.is_dir() and sandbox.can_layer(source, desk):
                (desk / str(number)).mkdir(exist_ok=True)
                result[path] = Rule(desk / str(number), True, (*rule.beneath, source))
    return result


def hiding(rules: Rules, folder: Path) -> Rules:
    kept = {path: rule for path, rule in rules.items() if not path.is_relative_to(folder)}
    return kept | {folder: HIDDEN} if folder.is_dir() and policy.is_shown(folder, kept) else kept
