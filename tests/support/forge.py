"""A code host for the real gh and glab: a bare repository, and a stand-in for its API on loopback.

The stand-in is also both programs' proxy, so that no request of theirs can leave the machine.
"""

import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support.programs import require
from support.world import CHECKOUT, git, write

PAGE = 2
BOT = "project_1_bot_f00d"
COLLABORATORS = ("owner", "maintainer")
MEMBERS = (*COLLABORATORS, BOT)
QUIET = {
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "false",
    "GLAB_CHECK_UPDATE": "false",
    "GLAB_SEND_TELEMETRY": "false",
}


def at(minute):
    return f"2026-03-01T10:{minute:02}:00Z"


@dataclass
class Note:
    author: str
    text: str
    minute: int = 1
    edited: int | None = None
    path: str | None = None
    line: int | None = None
    resolved: bool = False
    hidden: bool = False


@dataclass
class Issue:
    title: str
    text: str
    author: str = "stranger"
    # By name: the minute at which it was put on, and by whom.
    labels: dict = field(default_factory=dict)
    notes: list = field(default_factory=list)
    edited: int | None = None
    renamed: int | None = None
    is_open: bool = True
    confidential: bool = False


@dataclass
class Pull:
    number: int
    head: str
    base: str
    title: str
    body: str
    source: str = "shop/app"
    state: str = "open"
    notes: list = field(default_factory=list)
    # By name: the log of a check that failed, or None for one that passed.
    checks: dict = field(default_factory=dict)


class Forge(ThreadingHTTPServer):
    program = host = None

    def __init__(self, world, repo):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.world, self.repo = world, repo
        self.issues, self.pulls, self.requests = {}, [], []
        # By a pattern for "METHOD path": what happens to the next such request.
        self.faults = {}
        self.bare = self.add_remote("origin", "shop/app")
        git(repo, "push", "-qu", "origin", "main")
        address = f"127.0.0.1:{self.server_port}"
        write(world.home, self.settings(address))
        for path in (world.home / ".config").rglob("*.yml"):
            path.chmod(0o600)
        self.cli = require(str(CHECKOUT / ".cache" / self.program / "bin"))
        world.env |= QUIET | dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://{address}")
        world.env["PATH"] = f"{self.cli}{os.pathsep}{world.env['PATH']}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add_remote(self, name, path):
        bare, url = self.world.root / f"{name}.git", f"git@{self.host}:{path}.git"
        git(self.world.root, "init", "-q", "--bare", "-b", "main", bare)
        git(self.repo, "remote", "add", name, url)
        git(self.repo, "config", f"url.{bare}.insteadOf", url)
        return bare

    def git(self, *words):
        return git(self.bare, *words).strip()

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)").split()

    def commit(self, branch, files, message="A colleague's work"):
        """As a colleague pushes."""
        clone = self.world.root / "colleague"
        if not clone.exists():
            git(self.world.root, "clone", "-q", self.bare, clone)
        git(clone, "fetch", "-q")
        start = branch if branch in self.branches() else "main"
        git(clone, "checkout", "-q", "--detach", f"origin/{start}")
        write(clone, files)
        git(clone, "add", "-A")
        git(clone, "commit", "-qm", message)
        git(clone, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        return self.git("rev-parse", branch)

    def open_pull(self, head, base, title, body, source):
        bare = self.bare if source == "shop/app" else self.world.root / "fork.git"
        for place, name in ((bare, head), (self.bare, base)):
            if subprocess.run(["git", "show-ref", "-q", name], cwd=place).returncode:
                raise _Refused(422, f"There is no branch {name}")
        if any((p.head, p.source, p.state) == (head, source, "open") for p in self.pulls):
            raise _Refused(422, f"A pull request already exists for {head}")
        self.pulls.append(Pull(101 + len(self.pulls), head, base, title, body, source))
        return self.pulls[-1]

    def pull(self, number):
        return self.pulls[int(number) - 101]

    def labelled(self, label):
        newest_first = sorted(self.issues.items(), reverse=True)
        return [n for n, issue in newest_first if issue.is_open and label in issue.labels]


class GitHub(Forge):
    # The one name for which gh speaks plain HTTP.
    program, host = "gh", "github.localhost"

    def settings(self, _):
        return {
            ".config/gh/config.yml": "version: '1'\n",
            ".config/gh/hosts.yml": f"{self.host}:\n  user: owner\n  oauth_token: made-up\n",
        }

    def url(self, kind, number):
        return f"https://{self.host}/shop/app/{kind}/{number}"

    def answer(self, method, path, query, body):
        match method, path.removeprefix("/repos/shop/app").split("/")[1:]:
            case "POST", ["graphql"]:
                return self._graphql(body["query"], body["variables"])
            case "GET", ["issues"]:
                found = self.labelled(query["labels"])
                listed = [{"number": n, "node_id": f"I_{n}"} for n in found]
                return [{"number": 99, "node_id": "PR_99", "pull_request": {}}, *listed]
            case "GET", ["pulls"]:
                heads = ((f"{p.source.split('/')[0]}:{p.head}", p) for p in self.pulls)
                return [self._pull(p) for head, p in heads if head == query["head"]]
            case "POST", ["pulls"]:
                owner, head = body["head"].split(":")
                asked = body["base"], body["title"], body["body"], f"{owner}/app"
                return self._pull(self.open_pull(head, *asked))
            case "PATCH", ["pulls", number]:
                self.pull(number).body = body["body"]
                return self._pull(self.pull(number))
            case "GET", ["actions", "jobs", job, "logs"]:
                return [*self.pulls[-1].checks.values()][int(job) - 1]
        raise _Refused(404, "Not Found")

    def _pull(self, pull):
        return {
            "number": pull.number,
            "html_url": self.url("pull", pull.number),
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": at(50) if pull.state == "merged" else None,
            "body": pull.body,
        }

    def _graphql(self, query, variables):
        assert (variables["owner"], variables["name"]) == ("shop", "app")
        kind, number = re.search(r"(\w+)\(number: (\d+)\)", query).groups()
        start = int(variables.get("endCursor") or 0)

        def paged(nodes):
            more = {"hasNextPage": start + PAGE < len(nodes), "endCursor": str(start + PAGE)}
            return {"pageInfo": more, "nodes": nodes[start : start + PAGE]}

        if kind == "pullRequest":
            found = self._review(self.pull(number), paged, "statusCheckRollup" in query)
        elif issue := self.issues.get(int(number)):
            found = self._issue(issue, paged) | {"url": self.url("issues", number)}
            found["id"] = f"I_{number}"
        else:
            error = {"message": f"Could not resolve to an Issue with the number of {number}."}
            return {"data": {"repository": {"issue": None}}, "errors": [error]}
        return {"data": {"repository": {kind: found}}}

    def _issue(self, issue, paged):
        events = [self._note(note) | {"__typename": "IssueComment"} for note in issue.notes]
        for name, (minute, by) in issue.labels.items():
            actor = {"__typename": "Bot" if by == BOT else "User", "login": by}
            event = {"createdAt": at(minute), "actor": actor, "label": {"name": name}}
            events.append(event | {"__typename": "LabeledEvent"})
        if issue.renamed:
            events.append({"createdAt": at(issue.renamed), "__typename": "RenamedTitleEvent"})
        return self._note(Note(issue.author, issue.text, 0, issue.edited)) | {
            "title": issue.title,
            "state": "OPEN" if issue.is_open else "CLOSED",
            "timelineItems": paged(sorted(events, key=lambda event: event["createdAt"])),
        }

    def _review(self, pull, paged, of_checks):
        checks = [
            {"name": name, "conclusion": "FAILURE" if log else "SUCCESS", "databaseId": job}
            | {"summary": None}
            for job, (name, log) in enumerate(pull.checks.items(), 1)
        ]
        threads = [
            {"isResolved": note.resolved, "path": note.path, "line": None}
            | {"originalLine": note.line, "comments": {"nodes": [self._note(note)]}}
            for note in pull.notes
            if note.path
        ]
        if of_checks:
            return {"statusCheckRollup": {"contexts": paged(checks)} if checks else None}
        general = [self._note(note) for note in pull.notes if not note.path]
        return {
            "reviews": {"nodes": general[:1]},
            "comments": {"nodes": general[1:]},
            "reviewThreads": paged(threads),
        }

    def _note(self, note):
        return {
            "author": {"login": note.author},
            "authorAssociation": "COLLABORATOR" if note.author in COLLABORATORS else "CONTRIBUTOR",
            "body": note.text,
            "createdAt": at(note.minute),
            "lastEditedAt": note.edited and at(note.edited),
            "isMinimized": note.hidden,
        }


class GitLab(Forge):
    program, host = "glab", "gitlab.localhost"
    _PROJECTS = ("shop/app", "owner/app")

    def settings(self, address):
        entry = f"user: owner, token: made-up, api_host: '{address}', api_protocol: http"
        top = f"check_update: false\ntelemetry: false\nhost: {self.host}\n"
        return {".config/glab-cli/config.yml": f"{top}hosts:\n  {self.host}: {{{entry}}}\n"}

    def url(self, kind, number):
        return f"https://{self.host}/shop/app/-/{kind.replace('pull', 'merge_requests')}/{number}"

    def answer(self, method, path, query, body):
        project, *rest = map(unquote, path.removeprefix("/api/v4/projects/").split("/"))
        match method, rest:
            case "GET", []:
                return {"id": self._PROJECTS.index(project) + 1}
            case "GET", ["members", "all"]:
                levels = {"stranger": 10, "passer-by": 10} | dict.fromkeys(MEMBERS, 30)
                return [{"username": name, "access_level": n} for name, n in levels.items()]
            case "GET", ["issues"]:
                found = self.labelled(query["labels"])
                return [{"iid": n, "id": 500 + n} for n in found]
            case "GET", ["issues", number, *part] if int(number) in self.issues:
                return self._issue(number, self.issues[int(number)], part)
            case "POST", ["merge_requests"]:
                assert body["target_project_id"] == 1
                asked = (body[key] for key in ("source_branch", "target_branch", "title"))
                return self._pull(self.open_pull(*asked, body["description"], project))
            case "PUT", ["merge_requests", number]:
                self.pull(number).body = body["description"]
                return self._pull(self.pull(number))
            case "GET", _:
                return self._of_pulls(rest, query)

    def _of_pulls(self, path, query):
        match path:
            case ["merge_requests"]:
                return [self._pull(p) for p in self.pulls if p.head == query["source_branch"]]
            case ["merge_requests", number]:
                return self._pull(self.pull(number))
            case ["merge_requests", number, "notes"]:
                return [*map(self._note, self.pull(number).notes)]
            case ["pipelines", number, "jobs"] if query["scope"] == "failed":
                jobs = enumerate(self.pull(number).checks.items())
                return [{"id": n, "name": j, "allow_failure": False} for n, (j, log) in jobs if log]
            case ["jobs", job, "trace"]:
                return [*self.pulls[-1].checks.values()][int(job)]
        raise _Refused(404, "404 Not found")

    def _issue(self, number, issue, part):
        if part == ["resource_label_events"]:
            return [
                {"action": "add", "created_at": at(minute), "user": {"username": by}}
                | {"label": {"name": name}}
                for name, (minute, by) in issue.labels.items()
            ]
        if part == ["notes"]:
            said = {"changed the description": issue.edited, "changed title from": issue.renamed}
            edits = (Note(issue.author, text, minute) for text, minute in said.items() if minute)
            return [*map(self._note, issue.notes), *(self._note(n, system=True) for n in edits)]
        return {
            "id": 500 + int(number),
            "confidential": issue.confidential,
            "web_url": self.url("issues", number),
            "title": issue.title,
            "description": issue.text or None,
            "state": "opened" if issue.is_open else "closed",
            "author": {"username": issue.author},
            "updated_at": at(59),
        }

    def _pull(self, pull):
        return {
            "iid": pull.number,
            "web_url": self.url("pull", pull.number),
            "state": "opened" if pull.state == "open" else pull.state,
            "description": pull.body,
            "source_project_id": self._PROJECTS.index(pull.source) + 1,
            "head_pipeline": {"id": pull.number, "project_id": 1} if pull.checks else None,
        }

    def _note(self, note, system=False):
        return {
            "author": {"username": note.author},
            "body": note.text,
            "updated_at": at(note.edited or note.minute),
            "system": system,
            "internal": note.hidden,
            "resolved": note.resolved,
            "position": note.path and {"new_path": note.path, "new_line": note.line},
        }


class _Refused(Exception):
    pass


class _Handler(BaseHTTPRequestHandler):
    def handle_one_request(self):
        self.raw_requestline = self.rfile.readline()
        if not self.raw_requestline or not self.parse_request():
            return
        forge, url = self.server, urlsplit(self.path)
        forge.requests.append(asked := f"{self.command} {url.path}?{url.query}")
        data = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Transfer-Encoding"] == "chunked":
            while size := int(self.rfile.readline(), 16):
                data += self.rfile.read(size + 2)[:-2]
        pattern = next((each for each in forge.faults if re.search(each, asked)), None)
        fault, query = forge.faults.pop(pattern, None), dict(parse_qsl(url.query))
        try:
            if isinstance(fault, tuple):
                raise _Refused(*fault)
            if self.command == "CONNECT" or "made-up" not in str(self.headers):
                raise _Refused(401, "Bad credentials")
            reply = forge.answer(self.command, url.path, query, json.loads(data or "null"))
        except _Refused as refusal:
            self._send(refusal.args[0], {"message": refusal.args[1]})
            return
        if callable(fault):
            fault()
        elif fault != "drop":
            self._send(200, reply, url, query)

    def _send(self, status, reply, url=None, query=None):
        self.send_response(status)
        if isinstance(reply, list):
            page = int(query.get("page", 1))
            if reply[page * PAGE :]:
                asked = urlencode(query | {"page": page + 1})
                later = f"http://{self.headers['Host']}{url.path}?{asked}"
                self.send_header("Link", f'<{later}>; rel="next"')
            reply = reply[(page - 1) * PAGE : page * PAGE]
        is_text = isinstance(reply, str)
        data = (reply if is_text else json.dumps(reply)).encode()
        self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
