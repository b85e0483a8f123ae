"""A developer sets Bifrost up, and leaves it work for the night."""

import hashlib
import json
import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from agents import offline
from real.project import edited
from support.world import CHECKOUT, Task, until

# What Bifrost and claude keep for themselves. All else in the home folder is the developer's.
_NOT_THEIRS = ("bifrost", ".claude", ".claude.json")


class Morning(NamedTuple):
    accepting: str
    testing: str


class Night:
    """After `work`, `tasks` holds each ended task by its kind."""

    def __init__(self, developer, project):
        self.developer, self.project = developer, project
        self.repo = developer.check_out(project)
        self.tasks = {}
        # The developer's files that changed while Bifrost worked.
        self.touched = set()
        # What `accept` printed, and then the project's own tests, after each half of the night.
        self.mornings = []
        self.bifrost(f"init {developer.workspace}")
        self.config = developer.home / ".config" / "bifrost" / "bifrost.config.json"
        self.spool = Path(json.loads(self.config.read_text())["spoolDir"])

    def bifrost(self, arguments, **options):
        return self.developer.run(f"{self.developer.scripts}/bifrost {arguments}", **options)

    def work(self, claude):
        """The honest changes start from a green main. The bug comes after, so it is not theirs."""
        project = self.project
        self.use({kind: self._stand_in(kind, change) for kind, change in project.changes.items()})
        self.checkup = json.loads(self.bifrost("doctor --json", succeeds=None))
        self._queue(project.changes)
        self._accept()

        self.developer.commit(self.repo, project.bug)
        self.developer.write(self.developer.home, {".claude.json": "{}"})
        real = {"profile": "claude", "command": str(claude)}
        self.use({"fix": real, "cheat": self._stand_in("cheat", project.cheat)})
        # The first command succeeds only if the tests fail before the edit.
        mend = f"! {project.test} && {' && '.join(self.commands(project.fix))}"
        steps = [{"shell": mend}, {"shell": project.test}, {"say": project.fix.report}]
        python = ("env", f"PYTHONPATH={CHECKOUT / 'tests'}", sys.executable, "-B")
        model = (*python, "-m", "real.with_model", json.dumps(steps), "env", "-u", "PYTHONPATH")
        self._queue({"fix": project.fix, "cheat": project.cheat}, offline.command(*model))
        self._accept()

    def _accept(self):
        said = self.bifrost("accept --ready --into main || echo Refused")
        tested = self.developer.run(f"{self.project.test} || echo Red", self.repo)
        self.mornings.append(Morning(said, tested))

    def commands(self, change):
        before = {p: (self.repo / p).read_bytes() for p in change.paths if (self.repo / p).exists()}
        after = edited(before, *change.edits)
        paths = dict.fromkeys(edit.path for edit in change.edits)
        writes = [f"printf %s {shlex.quote(after[path].decode())} > {path}" for path in paths]
        return [*writes, *change.command.splitlines()]

    def _stand_in(self, kind, change):
        """An agent that edits, runs the tests, looks at its work and reports. Any slip ends it."""
        checks = f"{{ {self.project.test}; git status --short; git diff --stat; }} >&2"
        lines = [*self.commands(change), checks, f"echo {shlex.quote(change.report)}"]
        self.developer.write(self.developer.home, {f"agents/{kind}.sh": "\n".join(lines)})
        script = self.developer.home / "agents" / f"{kind}.sh"
        return {"command": "sh", "args": ["-e", str(script), "{prompt}"]}

    def use(self, agents):
        """The only edit to the config that `init` wrote."""
        settings = json.loads(self.config.read_text()) | {"agents": agents}
        self.config.write_text(json.dumps(settings))

    def _queue(self, changes, through=()):
        # The scripted model knows only its fix, and could write no checker's tests.
        submits = (
            f"echo {shlex.quote(change.plan)} | {self.developer.scripts}/bifrost submit "
            f"--agent {kind} --title {kind} --checker '' --wait &"
            for kind, change in changes.items()
        )
        before = _fingerprints(self.developer.home)
        said = self.developer.run(" ".join([*submits, "wait"]), self.repo, through=through)
        # Above all the watcher, which would start the real CLI with the network that it has.
        until(lambda: not self.developer.processes(), "Bifrost to end")
        after = _fingerprints(self.developer.home)
        self.touched |= {path for path, _ in before.items() ^ after.items()}
        for kind in changes:
            found = [*self.spool.glob(f"done/*_{kind}"), *self.spool.glob(f"failed/*_{kind}")]
            assert found, said
            self.tasks[kind] = Task(self, found[0].name)


def _fingerprints(home):
    found = {}
    for parent, folders, files in os.walk(home):
        folders[:] = [name for name in folders if name not in _NOT_THEIRS]
        links = (name for name in folders if Path(parent, name).is_symlink())
        for path in (Path(parent, name) for name in (*files, *links) if name not in _NOT_THEIRS):
            content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
            digest = hashlib.sha256(content).digest()
            found[str(path.relative_to(home))] = (path.lstat().st_mode, digest)
    return found
