"""SSH mode, with the real ssh and a real sshd on loopback. Only Herdr is a stand-in."""

import json
import re
import shutil
import socket

import pytest

from herdr.scene import executable, processes_naming
from herdr.sshd import HOST, USER, Sshd, free_port
from support.programs import require
from support.world import until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def _sshd(tmp_path_factory):
    server = Sshd(tmp_path_factory.mktemp("sshd"))
    yield server
    server.close()


@pytest.fixture
def sshd(_sshd, bridge, herdr):
    """ssh finds ~/.ssh whatever HOME says, so a wrapper hands it this test's settings."""
    folder = herdr.folder
    (folder / "known_hosts").write_text(_sshd.known_as(_sshd.host_key))
    (folder / "ssh_config").write_text(
        f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nHostName {HOST}\nUser {USER}\n"
    )
    wrapper = executable(
        bridge.home / "bin" / "ssh",
        f"printf '%s\\n' \"$@\" > {folder}/ssh_argv\n"
        f'exec {require("ssh")} -F {folder}/ssh_config "$@"',
    )
    _sshd.banner.write_text(f"Welcome to {HOST}, known inside as vault-7.\n")
    _sshd.greeting.write_text("")
    herdr.configure(SSH_HOST=HOST, SSH_USER=USER, SSH_PORT=_sshd.port, SSH_IDENTITY_FILE=_sshd.key)
    herdr.agent()
    yield _sshd
    wrapper.unlink()


def discreet(text, sshd):
    for private in (HOST, USER, str(sshd.port), str(sshd.folder), "id_good", "id_bad", "vault-7"):
        assert not re.search(rf"(?<!\w){re.escape(private)}(?!\w)", text), text
    return text


def test_a_pane_is_read_over_ssh_with_the_fixed_options(bridge, herdr, sshd):
    herdr.agent("w1:pA", text="Allow this edit?\n")
    herdr.configure(CONNECT_TIMEOUT_SECONDS=19.5)

    assert bridge.text("w1:pA", source="recent", lines=5) == "Allow this edit?\n"
    assert " ".join((herdr.folder / "ssh_argv").read_text().split()) == (
        "-o BatchMode=yes -o StrictHostKeyChecking=yes -o ConnectTimeout=20 "
        "-o PasswordAuthentication=no -o KbdInteractiveAuthentication=no "
        f"-p {sshd.port} -i {sshd.key} {USER}@{HOST} -- "
        f"{herdr.program} pane read w1:pA --source recent --lines 5 --format ansi"
    )


def test_the_remote_shell_expands_a_leading_tilde_and_nothing_else(bridge, herdr, sshd):
    name = "my tools; it's $(true) `true` *"
    shutil.copy(herdr.program, sshd.folder / name)
    herdr.configure(HERDR_BIN=f"~/{name}")

    assert bridge.call("list_agents")["count"] == 1


def test_what_a_login_prints_is_neither_a_reply_nor_pane_text(bridge, herdr, sshd):
    sshd.banner.write_text('{"error": {"code": "banner", "message": "vault-7"}} {\n')
    sshd.greeting.write_text("""echo '{"result": {"agents": []}} {"'; printf "Login $$: " """)

    assert bridge.text() == "Ready.\n"


def test_no_reply_names_the_host_the_user_or_the_key(bridge, herdr, sshd):
    prompt = f"{USER}@{HOST}:~$ ls\n"
    herdr.agent(text=f"{prompt}{sshd.key}\n", cwd=f"/home/{USER}/app", name=f"on {HOST}")

    (agent,) = bridge.call("list_agents")["agents"]
    assert (agent["cwd"], agent["name"]) == ("/home/[user]/app", "on [host]")
    assert bridge.text(source="recent-unwrapped") == "[user]@[host]:~$ ls\n[key]\n"

    herdr.configure(HERDR_BIN=f"/home/{USER}/bin/herdr")
    info = bridge.call("bridge_info")
    assert (info["config"]["mode"], info["config"]["ssh_configured"]) == ("ssh", True)
    discreet(json.dumps(info), sshd)


@pytest.mark.parametrize("version", ["0.8.2", "0.7.5"])
def test_herdrs_error_is_found_behind_a_banner(bridge, herdr, sshd, version):
    herdr.set(server="stopped", version=version)

    error = discreet(bridge.error("list_agents"), sshd)

    assert error.startswith("command_failed: Herdr reported server_not_running: ")
    assert "operator" not in error, "the socket's path names a user"


def test_a_silent_failure_is_not_explained_with_the_banner(bridge, herdr, sshd):
    herdr.replace_with("exit 1")

    assert "Herdr exited with 1" in discreet(bridge.error("list_agents"), sshd)


@pytest.mark.parametrize("changed", [False, True])
def test_a_host_key_that_is_unknown_or_changed_is_never_accepted(bridge, herdr, sshd, changed):
    known = sshd.known_as(sshd.other_key) if changed else ""
    (herdr.folder / "known_hosts").write_text(known)
    # An alias, whose real address ssh would print.
    herdr.configure(SSH_HOST="buildbox", SSH_USER="")

    error = discreet(bridge.error("list_agents"), sshd)

    assert error.startswith("command_failed: ssh failed. The host key ")
    assert ("has changed" if changed else "is not known") in error
    assert (herdr.folder / "known_hosts").read_text() == known
    assert herdr.calls == []


def test_a_refused_key_says_so_and_asks_for_no_password(bridge, herdr, sshd):
    herdr.configure(SSH_IDENTITY_FILE=sshd.other_key)

    assert "The key was refused." in discreet(bridge.error("list_agents"), sshd)
    assert herdr.calls == []


def test_a_missing_key_file_is_told_apart_from_a_refused_key(bridge, herdr, sshd):
    herdr.configure(SSH_IDENTITY_FILE=sshd.folder / "gone")

    assert "The key file cannot be read." in discreet(bridge.error("list_agents"), sshd)


def test_a_closed_port_says_so(bridge, herdr, sshd):
    herdr.configure(SSH_PORT=free_port())

    assert "The connection was refused." in discreet(bridge.error("list_agents"), sshd)


def test_a_missing_remote_herdr_says_to_give_its_full_path(bridge, herdr, sshd):
    herdr.configure(HERDR_BIN="herdr-not-installed")

    error = discreet(bridge.error("list_agents"), sshd)

    assert error.startswith("executable_not_found: The remote shell")
    assert "full path in HERDR_BRIDGE_HERDR_BIN" in error


def test_a_server_that_never_speaks_ends_at_the_timeout_with_no_ssh_left(bridge, herdr, sshd):
    with socket.create_server((HOST, 0)) as silent:
        herdr.configure(SSH_PORT=silent.getsockname()[1], TIMEOUT_SECONDS=1)

        assert discreet(bridge.error("list_agents"), sshd).startswith("timeout: ")
        assert processes_naming(herdr.folder / "ssh_config") == []


def test_a_connection_that_hangs_after_the_login_leaves_no_ssh_once_cancelled(bridge, herdr, sshd):
    herdr.set(server="hung")
    herdr.configure(TIMEOUT_SECONDS=600)
    connection = bridge.connection
    hung = connection.portal.start_task_soon(connection.client.call_tool, "list_agents", {})
    until(lambda: herdr.calls, "the remote Herdr to start")
    assert processes_naming(herdr.folder / "ssh_config")

    hung.cancel()
    until(lambda: not processes_naming(herdr.folder / "ssh_config"), "ssh to be ended")


def test_local_mode_wins_over_a_host(bridge, herdr, sshd):
    herdr.configure(MODE="local")

    assert bridge.call("list_agents")["count"] == 1
    assert not (herdr.folder / "ssh_argv").exists()
