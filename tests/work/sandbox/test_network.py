"""A run's network is its own, and its one way out allows only what was named."""

import json
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from bifrost.work.run import registries
from support import network
from support.network import get
from support.programs import require
from support.world import git, until, write


@pytest.fixture(autouse=True)
def _sandboxed(world, backend):
    del world.settings["sandbox"]
    world.configure()


@pytest.fixture
def server():
    with network.serving() as made:
        yield made


@pytest.fixture
def _behind_a_proxy(world, server):
    """The user's own, which answers for every host."""
    world.env |= dict.fromkeys(
        ("http_proxy", "HTTPS_PROXY"), f"http://me:hush@127.0.0.1:{server.port}"
    )


def asked(server):
    return [path for _, path, _ in server.asked]


@pytest.mark.slow
def test_the_users_database_is_reached_only_if_its_port_is_named_and_the_result_says_so(
    world, server
):
    migrate = f"python -c \"import socket; socket.create_connection(('localhost', {server.port}))\""
    fetch = get(world, f"http://127.0.0.1:{server.port}/")

    refused = world.run(f"{fetch}; touch new", verify=[migrate])
    assert (refused.text("stdout.log"), server.asked) == ("no\n", [])
    assert f'add "sandboxAllow": {{"ports": [{server.port}]}}' in refused.result["summary"]

    world.configure(sandboxAllow={"ports": [server.port]})
    allowed = world.run(f"{fetch}; touch newer", verify=[migrate])
    assert (allowed.result["verdict"], allowed.text("stdout.log")) == ("pass", "127.0.0.1\n")


@pytest.mark.slow
def test_a_refused_name_is_not_looked_up_and_an_allowed_one_cannot_lead_to_loopback(world, server):
    looked_up = network.resolve_test_names(world)
    world.configure(sandboxAllow={"hosts": ["*.rebound.test", f"HTTP://Named.test:{server.port}/"]})
    hosts = ("evil.test", "a.rebound.test", "named.test")

    task = world.run(
        get(world, *(f"http://{host}:{server.port}/{host}" for host in hosts)), verify=["true"]
    )

    assert task.text("stdout.log").split() == ["403", "403", "named.test"]
    assert asked(server) == ["/named.test"]
    assert looked_up.read_text().split() == ["a.rebound.test", "named.test"]
    assert task.result["warnings"] == []
    shown = world.script("bifrost", "show", task.id).stdout
    assert f"named.test:{server.port}" in shown.partition("hosts reached")[2].splitlines()[0]
    assert "evil.test" in shown.partition("hosts refused")[2].splitlines()[0]


@pytest.mark.usefixtures("_behind_a_proxy")
@pytest.mark.parametrize("who", ["agent", "tests", "set-up"])
@pytest.mark.slow
@pytest.mark.bubblewrap_only
def test_a_run_that_fails_after_a_refusal_gives_the_line_that_mends_it(world, who):
    needs = f"""sh -c '{get(world, "http://api.test/")} | grep api'"""
    write(world.repo(), {"uncommitted": ""})
    world.configure(worktree={"setupCommands": [needs] * (who == "set-up")})
    script, verify = needs if who == "agent" else "touch new", needs if who == "tests" else "true"

    failed = world.run(script, verify=[verify], isolation="worktree")
    line = failed.result["summary"].partition("If that is needed, add ")[2].partition(" to ")[0]
    world.configure(**json.loads(f"{{{line}}}"))

    assert line == '"sandboxAllow": {"hosts": ["api.test"]}'
    assert world.run(script, verify=[verify], isolation="worktree").status == "done"


@pytest.mark.usefixtures("_behind_a_proxy")
def test_the_users_proxy_gets_its_password_and_only_allowed_requests(world, server):
    world.configure(sandboxAllow={"hosts": ["a.test"]})
    script = r"""env; python - <<'END'
import os, socket
def send(*parts):
    with socket.create_connection(("127.0.0.1", os.environ["https_proxy"].split(":")[2])) as s:
        for part in parts:
            s.sendall(part)
            print(s.recv(9999).split()[1].decode())
stowaway = b"GET http://evil.test/ HTTP/1.1\r\n\r\n"
send(b"GET http://a.test/1 HTTP/1.1\r\nHost: evil.test\r\n\r\n" + stowaway)
send(b"CONNECT a.test:443 HTTP/1.1\r\n\r\n", b"GET /2 HTTP/1.1\r\nHost: a.test\r\n\r\n")
send(b"CONNECT evil.test:443 HTTP/1.1\r\n\r\n")
send(b"nonsense\r\n\r\n")
END"""

    output = world.run(script).text("stdout.log")

    assert output.split()[-5:] == ["200", "200", "200", "403", "400"]
    assert "hush" not in output
    assert asked(server) == ["http://a.test/1", "a.test:443", "/2"]
    assert server.asked[0][2]["Host"] == "a.test"
    assert [r[2].get("Proxy-Authorization") for r in server.asked] == ["Basic bWU6aHVzaA=="] * 2 + [
        None
    ]


@pytest.mark.bubblewrap_only
def test_a_socks_proxy_is_honoured_too(world):
    heard = []

    class Socks(socketserver.StreamRequestHandler):
        def handle(self):
            for answer in (b"\5\2", b"\1\0", b"\5\0\0\1\0\0\0\0\0\0", b"HTTP/1.0 200 OK\r\n\r\nhi"):
                heard.append(self.request.recv(9999))
                self.wfile.write(answer)

    with network.serving(Socks) as server:
        world.env["ALL_PROXY"] = f"socks5://me:hush@127.0.0.1:{server.port}"
        world.configure(sandboxAllow={"hosts": ["*"]})

        assert world.run(get(world, "http://a.test/x")).text("stdout.log") == "hi\n"

    assert heard[1:3] == [b"\1\2me\4hush", b"\5\1\0\3\6a.test\0\x50"]
    assert heard[3].startswith(b"GET /x HTTP/1.1\r\nHost: a.test\r\n")


def test_large_and_chunked_bodies_and_a_burst_of_connections_arrive_whole(world):
    class Echo(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            while "Transfer-Encoding" in self.headers and (size := int(self.rfile.readline(), 16)):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.read(2 * ("Transfer-Encoding" in self.headers))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)

    network.resolve_test_names(world)
    with network.serving(Echo) as server:
        world.configure(sandboxAllow={"hosts": [f"a.test:{server.port}"]})
        script = f"""python - <<'END'
import os, urllib.request, concurrent.futures
def echo(body): return urllib.request.urlopen("http://a.test:{server.port}/", body).read()
large, small = os.urandom(20 << 20), [os.urandom(99) for _ in range(200)]
assert echo(large) == large
assert echo(iter(small)) == b"".join(small)
assert list(concurrent.futures.ThreadPoolExecutor(200).map(echo, small)) == small
END"""
        task = world.run(script)

    assert task.status == "done", task.result["errors"]


@pytest.mark.usefixtures("_behind_a_proxy")
def test_an_agent_reaches_what_the_users_settings_name_and_its_tests_do_not(world, server):
    with network.serving() as local:
        urls = [f"http://{name}.test/" for name in ("provider", "mcp", "comment", "repos")]
        look = get(world, *urls, f"http://localhost:{local.port}/")
        settings = f"""[model_providers.a]\nbase_url = "{urls[0]}v1"\n# base_url = "{urls[2]}"
            rules = ["Bash(curl '{urls[2]}')"]
            [mcp_servers.b]\nurl = "{urls[1]}"\n"""
        write(world.home, {".codex/config.toml": settings, "bin/codex": f"#!/bin/sh\n{look}"})
        (world.home / "bin/codex").chmod(0o755)
        world.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{local.port}/v1"
        world.repo(files={".codex/config.toml": f'[mcp_servers.c]\nurl = "{urls[3]}"\n'})
        world.configure(agents={"codex": {"profile": "codex", "command": "~/bin/codex"}})

        task = world.run("codex", verify=[look])

    assert task.text("stdout.log").split() == [
        "provider.test",
        "mcp.test",
        "403",
        "403",
        "localhost",
    ]
    assert task.text("test.stdout.log").split() == ["403"] * 4 + ["no"]


@pytest.mark.bubblewrap_only
def test_only_where_packages_come_from_is_read_from_a_projects_files(world):
    files = {
        "yarn.lock": '  resolved "https://a.test/a.tgz#1"',
        "uv.lock": 'source = { registry = "https://b.test" }\nsdist = { url = "https://c.test" }',
        "Cargo.lock": 'source = "registry+https://no.test/i"\nsource = "git+https://d.test/a"',
        "Pipfile.lock": '"url": "https://e.test/simple",\n"url": "https://no.test/sponsor"',
        "requirements.txt": "--extra-index-url https://me@f.test:8443/\n# index: https://no.test",
        "pyproject.toml": 'source = "https://no.test/a"\nwebhook_url = "https://no.test/b"',
        "web/.npmrc": "@shop:registry=https://g.test/",
        "gradle/gradle-wrapper.properties": "distributionUrl=https\\://h.test/a.zip",
    }

    found = registries.in_lock_files(world.repo(files=files), "HEAD")

    assert sorted(found) == [f"{name}.test" for name in "abcdefgh"]


@pytest.mark.bubblewrap_only
def test_a_mirror_is_found_where_a_variable_moves_its_settings(world):
    cargo = '[registries.a]\nindex = "sparse+http://crates.test/"'
    write(world.home, {"work/npmrc": "registry=http://npm.test/\n", ".cargo/config": cargo})
    world.env |= {"NPM_CONFIG_USERCONFIG": f"{world.home}/work/npmrc"}
    world.env.pop("CARGO_HOME", None)
    with network.serving() as proxy:
        world.env["http_proxy"] = f"http://127.0.0.1:{proxy.port}"

        task = world.run(f"cat ~/.npmrc; {get(world, 'http://npm.test', 'http://crates.test')}")

    assert task.text("stdout.log").split() == [
        "registry=http://npm.test/",
        "npm.test",
        "crates.test",
    ]


def lock(*hosts):
    entries = [{"resolved": f"http://{host}/a.tgz"} for host in hosts]
    return json.dumps({"packages": entries, "funding": {"url": "http://sponsor.test/"}}, indent=1)


@pytest.mark.usefixtures("_behind_a_proxy")
@pytest.mark.bubblewrap_only
def test_registries_come_from_the_users_settings_and_commits_and_never_from_a_tasks_tree(world):
    repo = world.repo(files={"vendor/some-lock.json": lock("locked.test", "10.0.0.1")})
    write(repo, {"uncommitted.lock": lock("uncommitted.test")})
    write(world.home, {".config/pip/pip.conf": "[global]\nindex-url = http://me:hush@mirror.test/"})
    hosts = [f"{name}.test" for name in ("locked", "mirror", "sponsor", "uncommitted", "planted")]
    look = get(world, *(f"http://{host}/" for host in (*hosts, "10.0.0.1")))

    task = world.run(f"echo '{lock(hosts[4])}' > vendor/some-lock.json; {look}", verify=[look])

    expected = [*hosts[:2], *["403"] * 4]
    assert task.text("stdout.log").split() == task.text("test.stdout.log").split() == expected


@pytest.mark.usefixtures("_behind_a_proxy")
@pytest.mark.slow
@pytest.mark.bubblewrap_only
def test_only_the_set_up_of_the_users_own_commit_reaches_any_host_and_teaches_it(world, server):
    other = world.repo("other")
    repo = world.repo(files={"setup.sh": f"{get(world, 'http://cdn.test/')}; ls {other}; true"})
    world.configure(worktree={"setupCommands": ["sh setup.sh"]})
    look = get(world, "http://cdn.test/", "http://evil.test/")
    turn = "sed -i s/cdn.test/evil.test/ setup.sh"

    first = world.run(f"{look}; {turn}", verify=["true"], isolation="worktree")
    stacked = world.run("touch new", verify=[look], isolation="worktree", from_task=first.id)
    git(repo, "checkout", "-qb", "strangers")
    for number in range(2):
        write(repo, {"setup.sh": f"{get(world, 'http://evil.test/')} # {number}"})
        write(repo, {"a.lock": lock("evil.test")})
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Change the set-up")
    for span in ("main..strangers", "HEAD~1..HEAD"):
        world.script("bifrost", "check", span, "--verify", look, cwd=repo, status=None)

    assert "[bifrost: it reached cdn.test]" in first.text("setup.log")
    assert "hello.txt" not in first.text("setup.log").partition("[bifrost")[0]
    assert first.result["network"]["refused"] == ["evil.test"]
    assert first.text("stdout.log") == stacked.text("test.stdout.log") == "cdn.test\n403\n"
    checks = [task for task in world.tasks() if "_check_" in task.id]
    assert [task.text("test.stdout.log") for task in checks] == ["cdn.test\n403\n"] * 2
    assert set(asked(server)) == {"http://cdn.test/"}


@pytest.mark.usefixtures("_behind_a_proxy")
@pytest.mark.slow
@pytest.mark.bubblewrap_only
def test_a_package_manager_is_asked_once_for_its_registries(world, server):
    """A stand-in for npm, whose downloads come from a second host."""
    npm = get(world, "http://index.test/", "http://files.test/")
    write(world.root, {"programs/npm": f"#!/bin/sh\n{npm}"})
    (world.root / "programs/npm").chmod(0o755)
    world.env["PATH"] = f"{world.root}/programs:{world.env['PATH']}"
    world.repo(files={"package.json": "{}"})

    outputs = [world.run(get(world, "http://files.test/")).text("stdout.log") for _ in range(2)]

    assert outputs == ["files.test\n"] * 2
    assert asked(server).count("http://index.test/") == 1


@pytest.mark.usefixtures("_behind_a_proxy")
@pytest.mark.slow
def test_held_back_tests_reach_a_named_port_and_no_host(world, server):
    with network.serving() as database:
        world.configure(heldBackTests=True, sandboxAllow={"hosts": ["*"], "ports": [database.port]})
        world.repo(files={"test_a.py": "def test_a(): pass\n"})
        look = get(world, f"http://127.0.0.1:{database.port}/")
        proxied = f"http_proxy=http://127.0.0.1:28128 {get(world, 'http://a.test/')}"
        test = f"""import subprocess
def test_b():
    said = subprocess.check_output({f"{look}; {proxied}"!r}, shell=True, text=True)
    assert said.split() == ["127.0.0.1", "no"]\n"""

        task = world.run(
            "touch a", verify=["python -m pytest"], held_back_tests={"test_b.py": test}
        )

    assert task.load("verify")["held_back"]["status"] == "passed"
    assert server.asked == []


@pytest.mark.bubblewrap_only
def test_tasks_of_one_repo_test_at_once_on_the_same_port(world):
    gate, wait = world.gate()
    hold = f"""import socket, os
s = socket.create_server(("127.0.0.1", 8123))
open("listening", "w").close()
os.system({wait!r})"""
    world.repo(files={"hold.py": hold})
    request = {"verify": ["python hold.py"], "isolation": "worktree"}
    titles = [world.drop(world.agent(f"touch {name}"), **request) for name in "ab"]
    world.start("bifrost-watch", "--once")

    until(lambda: len([*world.spool.glob("worktrees/*/app/listening")]) == 2, "both")
    gate.touch()

    assert [world.titled(title).wait().status for title in titles] == ["done"] * 2


def test_tasks_that_share_a_named_port_take_turns(world):
    with socket.create_server(("127.0.0.1", 0)) as database:
        port, lock_path = database.getsockname()[1], world.spool / "locks"
        world.configure(sandboxAllow={"ports": [port]})
        hold = f"import socket; socket.create_connection(('127.0.0.1', {port})).recv(1)"
        for name in "ab":
            world.repo(name, {"hold.py": hold})
            world.drop(world.agent("touch new"), name, verify=["python hold.py"])
        world.start("bifrost-watch", "--once")

        first, _ = database.accept()
        until(
            lambda: [*world.spool.glob("tmp/*/waiting"), *world.spool.glob("running/*/*/waiting")],
            "a wait",
        )
        assert (lock_path / f"port-{port}.lock").exists()
        closing = threading.Thread(target=lambda: (first.close(), database.accept()[0].close()))
        closing.start()

        assert [task.wait().status for task in world.tasks()] == ["done"] * 2
        closing.join()


@pytest.mark.slow
def test_java_and_node_are_told_of_the_proxy(world, server):
    require("javac")
    network.resolve_test_names(world)
    world.configure(sandboxAllow={"hosts": [f"a.test:{server.port}"]})
    url = f'new java.net.URL("http://a.test:{server.port}/")'
    main = f"System.out.write({url}.openStream().readAllBytes());"
    source = f"class A {{ public static void main(String[] a) throws Exception {{ {main} }} }}"
    world.repo(files={"A.java": source})

    task = world.run('echo "$NODE_USE_ENV_PROXY"; java A.java')

    assert task.text("stdout.log").split() == ["1", "a.test"]
