"""A repo's remotes, reached by the user's own programs, with their settings and their sign-in."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.errors import Blocked
from bifrost.base.system import programs
from bifrost.base.text import end_of, without_colours
from bifrost.evidence import git_settings

_TIMEOUT_SECONDS = 600
# They would point git at another repository, or put colours into JSON.
_UNSET = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GH_FORCE_TTY", "CLICOLOR_FORCE")


def run(
    argv: Sequence[str], cwd: Path, feed: str = "", errors: int = subprocess.PIPE, unset: str = ""
) -> str:
    env = {name: value for name, value in os.environ.items() if name not in (*_UNSET, unset)}
    try:
        done = subprocess.run(
            [programs.executable(argv[0]), *argv[1:]],
            cwd=cwd,
            env=env,
            input=feed.encode(),
            stdout=subprocess.PIPE,
            stderr=errors,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Blocked("forge_failed", f"{argv[0]} failed: {error}.", "Try again.") from None
    if done.returncode == 0:
        return done.stdout.decode(errors="replace")
    # Only the reply says why a request was invalid.
    outputs = done.stderr or b"", done.stdout if feed or not done.stderr else b""
    said = " ".join(without_colours(b" ".join(outputs).decode(errors="replace")).split())
    remedy = "Once that is mended, try again."
    if "rate limit" in said.lower() or "HTTP 429" in said:
        remedy = "Wait for the rate limit to end, and try again."
    elif "HTTP 401" in said:
        remedy = f"Sign in with `{argv[0]} auth login`, and try again."
    message = f"`{argv[0]} {argv[1]}` failed: {end_of(said, 800).removesuffix('.')}."
    raise Blocked("forge_failed", message, remedy)


@dataclass(frozen=True)
class Remote:
    top: Path
    name: str
    # As the config spells it, which may be a short form.
    url: str

    def git(self, command: str, *words: str, errors: int = subprocess.PIPE) -> str:
        return run(["git", command, *words], self.top, errors=errors)

    def branches(self) -> tuple[dict[str, str], str]:
        """The tip of each branch, as it is now, and the name of the default one."""
        listing = self.git("ls-remote", "--symref", "--", self.name, "HEAD", "refs/heads/*")
        rows = [line.replace("refs/heads/", "", 1).split() for line in listing.splitlines()]
        default = next((row[1] for row in rows if row[::2] == ["ref:", "HEAD"]), "")
        return {row[1]: row[0] for row in rows if len(row) == 2 and row[1] != "HEAD"}, default

    def fetch(self, branch: str) -> None:
        self.git("fetch", "--no-tags", "--no-recurse-submodules", "--", self.name, _ref(branch))

    def push(self, commit: str, branch: str) -> str:
        """Never by force. Returns all that git and the remote said."""
        alone = ("--no-follow-tags", "--recurse-submodules=no", "--", self.name)
        return self.git("push", *alone, f"{commit}:{_ref(branch)}", errors=subprocess.STDOUT)


def of(top: Path, branch: str | None) -> tuple[Remote, Remote]:
    """The remote that has the issues and pull requests, and the one to push to: it, or a fork."""
    said = {setting.key: setting.value for setting in git_settings.of(top)}
    keys = (key for key in said if key.startswith("remote.") and key.endswith(".url"))
    known = {key[7:-4]: Remote(top, key[7:-4], said[key]) for key in keys}
    # The name `upstream` is not enough: a private copy of a public project has one too.
    chosen = [name for name in known if said.get(f"remote.{name}.gh-resolved") == "base"]
    follows = said.get(f"branch.{branch}.remote") or (branch or "").partition("/")[0]
    usual = [follows, "origin", *([*known] if len(known) == 1 else ())]
    pushes = [said.get(f"branch.{branch}.pushremote"), said.get("remote.pushdefault"), "origin"]
    if not (target := next((known[name] for name in (*chosen, *usual) if name in known), None)):
        remedy = "Add one with `git remote add origin URL`."
        raise Blocked("no_remote", f"{top} has no remote named origin.", remedy)
    # As `gh repo fork` leaves it, the branch follows the project, and origin is the user's fork.
    pushes = pushes if target.name == "upstream" else pushes[:2]
    return target, next((known[name] for name in pushes if name in known), target)


def _ref(branch: str) -> str:
    return f"refs/heads/{branch}"
