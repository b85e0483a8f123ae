"""Which project on which kind of host a remote is. Finding out uses no network."""

import os
import re
from contextlib import suppress
from pathlib import Path

from bifrost.base.errors import BifrostError, Blocked
from bifrost.evidence import repository
from bifrost.work.forge import remotes
from bifrost.work.forge.github import GitHub
from bifrost.work.forge.gitlab import GitLab
from bifrost.work.forge.project import Project
from bifrost.work.forge.remotes import Remote

_URL = re.compile(
    r"(?:(?P<web>https?://)|[\w+]+://)?(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d+/|:/?|/)"
    r"(?P<path>\w[\w.-]*(?:/[\w.-]+?)+?)(?:\.git)?/?"
)
_KINDS: list[tuple[type[Project], str, str]] = [
    (GitHub, r"github\.com|.+\.ghe\.com", "GH_HOST"),
    (GitLab, r"gitlab\.com", "GITLAB_HOST"),
]


def project_of(remote: Remote) -> Project | None:
    # `insteadOf` may make an address of a short form, or a mirror's of the address.
    for url in (remote.url, remote.git("remote", "get-url", "--", remote.name).strip()):
        if ":" in url and (found := _URL.fullmatch(url)):
            host = (found["host"] if found["web"] else _behind(found["host"], remote.top)).lower()
            for kind, public, variable in _KINDS:
                project = kind(remote.top, host, found["path"])
                named = os.environ.get(variable, "").split("://")[-1].rstrip("/")
                # A token in the environment goes to whichever host is named, so none is guessed.
                if re.fullmatch(public, host) or host == named or _is_signed_in(project):
                    return project
    return None


def required(repo: Path, branch: str | None = None) -> Project:
    if (found := repository.locate(repo)) is None:
        raise Blocked("not_a_repository", f"{repo} is in no git repository.", "Give --repo.")
    branch = branch or found.git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
    remote, _ = remotes.of(found.top, branch)
    if (project := project_of(remote)) is None or not project.has_a_cli:
        program = project.program if project else "gh or glab"
        message = f"No {program} is installed and signed in to the host of {remote.name}."
        raise Blocked("no_forge", message, "Install it, and run its `auth login`.")
    return project


def _behind(alias: str, top: Path) -> str:
    """People with two accounts give the host another name in their ssh config."""
    with suppress(BifrostError):
        if found := re.search(r"^hostname (\S+)", remotes.run(["ssh", "-G", alias], top), re.M):
            return re.sub(r"^(ssh|altssh)\.", "", found[1])
    return alias


def _is_signed_in(project: Project) -> bool:
    with suppress(BifrostError):  # For any host, glab would answer with $USER.
        argv = [project.program, "config", "get", "user", "--host", project.host]
        return bool(remotes.run(argv, project.top, unset="USER").strip())
    return False
