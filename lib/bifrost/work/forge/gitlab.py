"""GitLab, through `glab api`. A merge request is a `Pull`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote, urlencode

from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.work.forge.project import Comment, Issue, Project, Pull

_REPORTER = 20
# An access token or a service account is a member too.
_BOT = re.compile(r"(project|group)_\d+_bot|service_account_")
# GitLab keeps no other record of an edit than these notes of its own.
_EDITS = ("changed the description", "changed title", "<p>changed title")


class GitLab(Project):
    program = "glab"

    def form(self, source: Project, branch: str, base: str) -> str:
        asked = {"merge_request[source_branch]": branch, "merge_request[target_branch]": base}
        return f"https://{self.host}/{source.path}/-/merge_requests/new?{urlencode(asked)}"

    def pulls(self, source: Project, branch: str) -> list[Pull]:
        found = self.get(f"{_at(self)}/merge_requests?{urlencode({'source_branch': branch})}")
        # A branch of a stranger's fork may have the same name.
        own = self.get(_at(source))[0]["id"] if found else None
        return [_pull(each) for each in found if each["source_project_id"] == own]

    def open(self, source: Project, branch: str, base: str, title: str, body: str) -> Pull:
        asked = {"source_branch": branch, "target_branch": base, "title": title}
        asked |= {"description": body, "target_project_id": self.get(_at(self))[0]["id"]}
        return _pull(self.send("POST", f"{_at(source)}/merge_requests", asked))

    def describe(self, number: int, body: str) -> None:
        self.send("PUT", f"{_at(self)}/merge_requests/{number}", {"description": body})

    def labelled(self, label: str) -> dict[int, str]:
        found = self.get(f"{_at(self)}/issues?{urlencode({'labels': label})}&state=opened")
        return {each["iid"]: str(each["id"]) for each in found}

    def issue(self, number: int) -> Issue:
        (found,) = self.get(place := f"{_at(self)}/issues/{number}")
        notes = self.get(f"{place}/notes?sort=asc")
        edits = [n["updated_at"] for n in notes if n["system"] and n["body"].startswith(_EDITS)]
        labels = {
            event["label"]["name"].lower(): (event["created_at"], _person(event["user"]))
            for event in self.get(f"{place}/resource_label_events")
            if event["action"] == "add" and event["label"]
        }
        report = self._comment({**found, "body": found["description"] or ""})
        is_open, comments = found["state"] == "opened", [*map(self._comment, notes)]
        named = str(found["id"]), found["web_url"], found["title"]
        return Issue(*named, is_open, report, comments, edits, labels, found["confidential"])

    def review(self, number: int) -> Iterator[Comment]:
        for note in self.get(f"{_at(self)}/merge_requests/{number}/notes?sort=asc"):
            at = note.get("position") or {}
            place = (at.get("new_path"), at.get("new_line") or at.get("old_line"))
            if not note.get("resolved"):
                yield self._comment(note)._replace(place=":".join(map(str, filter(None, place))))

    def failed_checks(self, number: int) -> Iterator[tuple[str, str]]:
        if last := self.get(f"{_at(self)}/merge_requests/{number}")[0].get("head_pipeline"):
            at = f"projects/{last['project_id']}"
            for job in self.get(f"{at}/pipelines/{last['id']}/jobs?scope=failed"):
                log = ""
                with suppress(BifrostError):  # It may have been erased.
                    log = self.text(f"{at}/jobs/{job['id']}/trace")
                yield from [(job["name"], log)] * (not job["allow_failure"])

    @cached_property
    def _collaborators(self) -> set[str]:
        members = self.get(f"{_at(self)}/members/all?per_page=100")
        return {_person(each) for each in members if each["access_level"] >= _REPORTER}

    def _comment(self, note: Json) -> Comment:
        # An internal note could reach a public merge request through the agent.
        text = "" if note.get("system") or note.get("internal") else note["body"]
        author = note["author"]["username"]
        return Comment(author, author in self._collaborators, text, note["updated_at"])


def _at(project: Project) -> str:
    return f"projects/{quote(project.path, safe='')}"


def _person(account: Json | None) -> str:
    return "" if not account or _BOT.match(account["username"]) else str(account["username"])


def _pull(reply: Json) -> Pull:
    state = reply["state"] if reply["state"] in ("merged", "closed") else "open"
    return Pull(reply["iid"], reply["web_url"], state, reply.get("description") or "")
