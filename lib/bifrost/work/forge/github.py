"""GitHub, through `gh api`. Only its GraphQL says when a text was edited, or a thread resolved."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, urlencode

from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.work.forge.project import Comment, Issue, Project, Pull

_WRITTEN = "author { login } authorAssociation body createdAt lastEditedAt"
_PAGE, _MORE = "first: 100, after: $endCursor", "pageInfo { hasNextPage endCursor }"
_ISSUE = f"""id url title state {_WRITTEN}
  timelineItems({_PAGE}, itemTypes: [ISSUE_COMMENT, LABELED_EVENT, RENAMED_TITLE_EVENT]) {{
    {_MORE} nodes {{ __typename
      ... on IssueComment {{ {_WRITTEN} isMinimized }}
      ... on LabeledEvent {{ createdAt actor {{ __typename login }} label {{ name }} }}
      ... on RenamedTitleEvent {{ createdAt }} }} }}"""
_REVIEW = f"""
  reviews(last: 100, states: [COMMENTED, CHANGES_REQUESTED]) {{ nodes {{ {_WRITTEN} }} }}
  comments(last: 100) {{ nodes {{ {_WRITTEN} isMinimized }} }}
  reviewThreads({_PAGE}) {{ {_MORE} nodes {{ isResolved path line originalLine
    comments(first: 100) {{ nodes {{ {_WRITTEN} isMinimized }} }} }} }}"""
_CHECKS = f"""statusCheckRollup {{ contexts({_PAGE}) {{ {_MORE} nodes {{
  ... on CheckRun {{ name conclusion summary databaseId }}
  ... on StatusContext {{ name: context state summary: description }} }} }} }}"""
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")


class GitHub(Project):
    program = "gh"

    def form(self, source: Project, branch: str, base: str) -> str:
        head = branch if source == self else _head(source, branch)
        return f"https://{self.host}/{self.path}/compare/{quote(f'{base}...{head}', '/:')}?expand=1"

    def pulls(self, source: Project, branch: str) -> list[Pull]:
        query = urlencode({"head": _head(source, branch), "state": "all"})
        return [*map(_pull, self.get(f"repos/{self.path}/pulls?{query}"))]

    def open(self, source: Project, branch: str, base: str, title: str, body: str) -> Pull:
        asked = {"head": _head(source, branch), "base": base, "title": title, "body": body}
        return _pull(self.send("POST", f"repos/{self.path}/pulls", asked))

    def describe(self, number: int, body: str) -> None:
        self.send("PATCH", f"repos/{self.path}/pulls/{number}", {"body": body})

    def labelled(self, label: str) -> dict[int, str]:
        found = self.get(f"repos/{self.path}/issues?{urlencode({'labels': label})}&state=open")
        return {each["number"]: each["node_id"] for each in found if "pull_request" not in each}

    def issue(self, number: int) -> Issue:
        first = (pages := self._query("issue", number, _ISSUE))[0]
        edits = [*filter(None, (page["lastEditedAt"] for page in pages))]
        is_open, report = first["state"] == "OPEN", _comment(first)
        issue = Issue(first["id"], first["url"], first["title"], is_open, report, [], edits, {})
        for event in (node for page in pages for node in page["timelineItems"]["nodes"]):
            if event["__typename"] == "LabeledEvent":
                # A bot may label by what the issue says.
                actor = by["login"] if (by := event["actor"]) and by["__typename"] == "User" else ""
                issue.labels[event["label"]["name"].lower()] = event["createdAt"], actor
            elif event["__typename"] == "RenamedTitleEvent":
                issue.edits.append(event["createdAt"])
            else:
                issue.comments.append(_comment(event))
        return issue

    def review(self, number: int) -> Iterator[Comment]:
        first = (pages := self._query("pullRequest", number, _REVIEW))[0]
        yield from map(_comment, first["reviews"]["nodes"] + first["comments"]["nodes"])
        for thread in (node for page in pages for node in page["reviewThreads"]["nodes"]):
            line = thread["line"] or thread["originalLine"]
            for each in () if thread["isResolved"] else thread["comments"]["nodes"]:
                yield _comment(each)._replace(place=thread["path"] + f":{line}" * bool(line))

    def failed_checks(self, number: int) -> Iterator[tuple[str, str]]:
        rollups = (p["statusCheckRollup"] for p in self._query("pullRequest", number, _CHECKS))
        for check in (node for each in filter(None, rollups) for node in each["contexts"]["nodes"]):
            if check.get("conclusion", check.get("state")) in _FAILED:
                log = self._log(check["databaseId"]) if "databaseId" in check else ""
                # What follows the last error is the job's clean-up.
                before, mark, rest = log.rpartition("##[error]")
                log = before + rest.partition("\n")[0] if mark else log
                yield check["name"], log or check["summary"] or ""

    def _log(self, job: int) -> str:
        """Only a job of GitHub Actions has one."""
        # A new gh prints no colours without this option, and an old one does not know it.
        for options in (["--allow-escape-sequences"], []):
            with suppress(BifrostError):
                return self.text(f"repos/{self.path}/actions/jobs/{job}/logs", *options)
        return ""

    def _query(self, kind: str, number: int, fields: str) -> list[Json]:
        """A page each."""
        owner, _, name = self.path.partition("/")
        query = f"""query($owner: String!, $name: String!, $endCursor: String) {{
          repository(owner: $owner, name: $name) {{ {kind}(number: {number}) {{ {fields} }} }} }}"""
        given = ("-f", f"owner={owner}", "-f", f"name={name}", "-f", f"query={query}")
        return [p["data"]["repository"][kind] for p in self.get("graphql", "--paginate", *given)]


def _head(source: Project, branch: str) -> str:
    return f"{source.path.partition('/')[0]}:{branch}"


def _pull(reply: Json) -> Pull:
    state = "merged" if reply.get("merged_at") else reply["state"]
    return Pull(reply["number"], reply["html_url"], state, reply.get("body") or "")


def _comment(node: Json) -> Comment:
    is_trusted = node["authorAssociation"] in ("OWNER", "MEMBER", "COLLABORATOR")
    text, at = "" if node.get("isMinimized") else node["body"], node["createdAt"]
    author = node["author"]["login"] if node["author"] else ""
    return Comment(author, is_trusted, text, node["lastEditedAt"] or at)
