"""What crosses between the user's sign-in and a sandbox's copy. tests/agents has the real CLIs."""

import base64
import fcntl
import json
import os
import random

import pytest

from bifrost.base.system.sharing import LockFile, LockFolder
from bifrost.work.sandbox.sign_in import shared_lock
from bifrost.work.sandbox.sign_in.shared_file import SharedFile
from bifrost.work.sandbox.sign_in.shared_lock import Pattern, SharedLocks
from support.world import until, write


def jwt(**claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


def layouts(n):
    """Each CLI's files, with the tokens of refresh number `n`. Blank, for 0."""
    access, refresh = (f"access-{n}", f"refresh-{n}") if n else ("", "")
    snake = {"access_token": access, "refresh_token": refresh}
    camel = {"accessToken": access, "refreshToken": refresh, "expiresAt": n}
    url = "https://mcp.example/"
    return {
        "claude": {"claudeAiOauth": camel | {"subscriptionType": "max"}},
        "claude mcp": {"mcpOAuth": {"a|1": camel | {"serverUrl": url}}},
        "codex": {"tokens": snake | {"account_id": "me"}, "last_refresh": str(n)},
        "codex mcp": {"a|1": snake | {"server_url": url, "expires_at": n}},
        "gemini": snake | {"expiry_date": n},
        "gemini mcp": [{"serverName": "a", "token": camel, "tokenUrl": url, "updatedAt": n}],
        "opencode": {"a": {"type": "oauth", "access": access, "refresh": refresh, "expires": n}},
        "opencode mcp": {"a": {"tokens": camel, "serverUrl": url}},
        "grok": {url: {"key": access, "refresh_token": refresh, "create_time": str(n)}},
        "grok mcp": {"a": {"client_id": "c", "token_response": snake, "token_received_at": n}},
    }


class Sides:
    def __init__(self, folder, document, name="copy"):
        self.real, self.copy = folder / "real", folder / name
        for path in (self.real, self.copy):
            path.write_text(json.dumps(document))
        self.shared = SharedFile(str(self.real), str(self.copy))
        self.shared.reconcile()

    def after(self, real=None, copy=None):
        """What each side holds, once these writes have been dealt with."""
        for path, document in ((self.real, real), (self.copy, copy)):
            if document is not None:
                path.write_text(json.dumps(document))
        self.shared.reconcile()
        return json.loads(self.real.read_text()), json.loads(self.copy.read_text())


@pytest.mark.parametrize("layout", layouts(1))
def test_a_new_token_crosses_either_way_and_a_blank_or_spent_one_does_not(layout, tmp_path):
    blank, first, second, third, fourth = (layouts(n)[layout] for n in range(5))
    sides = Sides(tmp_path, first)

    assert sides.after(copy=second) == (second, second)
    assert sides.after(real=first) == (second, second)
    assert sides.after(real=third) == (third, third)
    for bad in (blank, first, second, {}):
        assert sides.after(copy=bad)[0] == third
    # The user's CLI lost a race for the refresh, and was the quicker to say so.
    assert sides.after(real=blank, copy=third) == (blank, third)
    assert sides.after(copy=fourth) == (fourth, fourth)
    assert sides.real.stat().st_mode & 0o777 == 0o600


ME = {"type": "oauth", "refresh": "old", "issuer": "https://id.example", "accountId": "mine"}
ME |= {"access": jwt(sub="me", auth={"chatgpt_account_id": "mine"})}
SIGNED_IN = {"openai": ME, "other": {"type": "api", "key": "mine"}}
NEW = ME | {"refresh": "new", "expires": 2}


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ({"openai": NEW}, NEW),
        ({"openai": NEW | {"command": "run"}, "more": ME, "other": {"key": "theirs"}}, NEW),
        ({"openai": NEW | {"issuer": "https://other.example"}}, ME),
        ({"openai": NEW | {"type": "wellknown"}}, ME),
        ({"openai": NEW | {"accountId": "theirs"}}, ME),
        ({"openai": NEW | {"access": jwt(sub="them")}}, ME),
        ({"openai": NEW | {"access": jwt(sub="me", auth={"chatgpt_account_id": "theirs"})}}, ME),
        ({"openai": NEW | {"refresh": " "}}, ME),
        ({"signed": "out"}, ME),
    ],
)
def test_only_a_refresh_of_the_same_account_is_carried_back(written, kept, tmp_path):
    assert Sides(tmp_path, SIGNED_IN).after(copy=written)[0] == SIGNED_IN | {"openai": kept}


def test_a_refresh_that_brings_no_id_token_counts(tmp_path):
    sides = Sides(tmp_path, ME | {"id_token": "first"})

    assert sides.after(copy=NEW) == (NEW | {"id_token": "first"},) * 2


def test_what_the_user_does_meanwhile_stands(tmp_path):
    sides = Sides(tmp_path, SIGNED_IN)
    another = {"openai": ME | {"accountId": "work", "refresh": "work"}}

    assert sides.after(real=another, copy={"openai": NEW}) == (another, another)
    assert sides.after(real=SIGNED_IN) == (SIGNED_IN, SIGNED_IN)
    assert sides.after(real={}, copy={"openai": NEW | {"refresh": "newer"}})[0] == {}


def test_a_linked_sign_in_stays_a_link_and_a_link_in_the_copy_is_not_followed(tmp_path):
    first, second, third = (layouts(n)["claude"] for n in (1, 2, 3))
    sides = Sides(tmp_path, first)
    sides.real.symlink_to(sides.real.rename(tmp_path / "dotfile"))
    assert sides.after(copy=second)[0] == second
    assert sides.real.is_symlink()

    sides.copy.symlink_to(elsewhere := sides.copy.rename(tmp_path / "elsewhere"))
    assert sides.after(copy=third)[0] == second
    sides.after(real=layouts(4)["claude"])
    assert json.loads(elsewhere.read_text()) == third


@pytest.mark.parametrize("seed", range(5))
def test_no_token_is_lost_whoever_refreshes_which_grant(seed, tmp_path):
    chance = random.Random(seed)
    newest = {name: {"accessToken": "0", "refreshToken": f"{name}0"} for name in "abc"}
    tasks = [Sides(tmp_path, newest, name) for name in ("one", "two")]
    files = [tasks[0].real, *(task.copy for task in tasks)]
    for step in range(1, 30):
        file, name = chance.choice(files), chance.choice("abc")
        held = json.loads(file.read_text())
        if held[name] == newest[name]:
            newest[name] = {"accessToken": str(step), "refreshToken": f"{name}{step}"}
            held[name] = newest[name]
        elif chance.random() < 0.5:
            held[name] = {"accessToken": "", "refreshToken": ""}
        file.write_text(json.dumps(held))
        for task in chance.sample(tasks, chance.randrange(3)):
            task.shared.reconcile()

    for task in tasks * 2:
        task.shared.reconcile()

    assert [json.loads(file.read_text()) for file in files] == [newest] * 3


@pytest.fixture
def folders(tmp_path):
    made = tmp_path / "real", tmp_path / "copy"
    for folder in made:
        folder.mkdir()
    return made


@pytest.mark.parametrize("kind", [LockFolder, LockFile])
@pytest.mark.parametrize("step", [1, -1])
def test_a_lock_counts_on_the_other_side_until_the_token_has_crossed(kind, step, folders):
    locks = SharedLocks(Pattern(*map(str, folders), "*.lock", kind is LockFolder))
    held, other = (folder / "a.lock" for folder in folders[::step])
    release, while_carrying = kind.take(held), []

    locks.follow(pytest.fail)
    assert kind.take(other) is None
    release()
    locks.follow(lambda: while_carrying.append(kind.is_held(other)))

    assert while_carrying == [True]
    assert not kind.is_held(other)
    assert not kind.is_held(held)


def test_an_agent_cannot_keep_the_users_lock_or_aim_it_at_a_file(folders, monkeypatch):
    real, inside = folders
    monkeypatch.setattr(shared_lock, "_LONGEST_SECONDS", 0)
    (inside / "kept.lock").mkdir()
    write(real, {"notes": "Mine."})
    (inside / "aimed.lock").symlink_to(real / "notes")

    with (real / "aimed.lock").open("w") as users:
        fcntl.flock(users, fcntl.LOCK_EX)
        for name, is_folder in (("kept.lock", True), ("aimed.lock", False)):
            locks = SharedLocks(Pattern(str(real), str(inside), name, is_folder))
            for _ in range(3):
                locks.follow(lambda: None)

    assert not (real / "kept.lock").exists()
    assert (real / "notes").read_text() == "Mine."


def test_a_lock_that_a_crash_left_holds_up_no_task(folders):
    real, inside = folders
    (real / "a.lock").mkdir()
    os.utime(real / "a.lock", (0, 0))

    SharedLocks(Pattern(str(real), str(inside), "a.lock", True)).follow(pytest.fail)

    assert not any(inside.iterdir())


FILE = ".claude/.credentials.json"
FIRST, SECOND = (json.dumps(layouts(n)["claude"]) for n in (1, 2))


@pytest.fixture
def start_claude(world, backend):
    """Start a sandboxed task, with a script standing in for claude."""

    def start(script):
        write(world.home, {FILE: FIRST})
        write(world.root, {"agents/claude": f"#!/bin/sh\n{script}\nsleep 600\n"})
        (program := world.root / "agents/claude").chmod(0o755)
        world.configure(sandbox="required", agents={"own": {"command": str(program), "args": []}})
        repo = world.repo()
        title = world.drop("own")
        runner_of = world.start("bifrost-watch", "--once")
        until((repo / "started").exists, runner_of.log)
        return world.titled(title), repo

    return start


@pytest.mark.slow
def test_a_token_that_only_the_copy_holds_is_saved_when_the_task_is_closed(world, start_claude):
    gate, wait = world.gate()
    task, repo = start_claude(f"touch started; {wait}; echo '{SECOND}' > ~/{FILE}; touch saved")
    world.process("bifrost-sign-in").kill()
    gate.touch()
    until((repo / "saved").exists)
    assert (world.home / FILE).read_text() == FIRST

    world.process("bifrost-run").kill()

    assert task.wait().status == "failed"
    assert json.loads((world.home / FILE).read_text()) == json.loads(SECOND)


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["cancel", "kill", "runner"])
def test_a_stop_lets_a_refresh_finish(stop, world, start_claude):
    lock, (gate, wait) = ".claude/.oauth_refresh.lock", world.gate()
    refresh = f"mkdir ~/{lock}; {wait}; sleep 0.3; echo '{SECOND}' > ~/{FILE}; rmdir ~/{lock}"
    task, _ = start_claude(f"touch started; {refresh}")
    until(lambda: any(world.spool.glob("tmp/*/refreshing")))
    assert (world.home / lock).is_dir()

    if stop == "runner":
        world.process("bifrost-run").kill()
    else:
        (world.spool / "signals" / f"{task.id}.{stop}").touch()
    gate.touch()

    task.wait()
    assert json.loads((world.home / FILE).read_text()) == json.loads(SECOND)
    until(lambda: not (world.home / lock).exists() and not world.processes())
