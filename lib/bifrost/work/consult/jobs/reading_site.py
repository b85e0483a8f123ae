"""Where a model reads: a folder that holds a disclosure, in a sandbox that shows no repo."""

from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import HIDDEN, THROWAWAY, Rules
from bifrost.work.sandbox.site import Site


@dataclass(frozen=True)
class ReadingSite(Site):
    """A site whose `repo` and `folder` are the copy."""

    # The user's repository and its git folders, which may lie among the system's.
    originals: tuple[Path, ...] = ()
    # Where the agent keeps conversations. It finds these folders empty, and they do not last.
    forgotten: tuple[Path, ...] = ()

    def rules(self, extra: Rules) -> Rules:
        private = (self.config.workspace, *self.originals)
        granted = super().rules({})
        rules = {
            # What sandboxAllow opens in a repo, or for writing, is meant for its tasks.
            path: replace(rule, writable=False) if rule.source == path else rule
            for path, rule in granted.items()
            if not (rule.source == path and self._is_in(path, private))
        }
        rules |= {path: HIDDEN for path in private if policy.is_shown(path, rules)}
        return {**rules, **extra, **dict.fromkeys(self.forgotten, THROWAWAY)}

    def _is_in(self, path: Path, private: tuple[Path, ...]) -> bool:
        is_ours = path in self.machine.rules or path.is_relative_to(self.config.spool_dir)
        return not is_ours and any(map(path.is_relative_to, private))
