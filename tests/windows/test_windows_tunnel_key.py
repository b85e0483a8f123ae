import pytest

from bifrost.base.errors import BifrostError
from bifrost.setup.tunnel import stores

KEY = "a-key-for-this-test-only"


@pytest.fixture
def store(world):
    path = world.home / "keys" / "key.dpapi"
    world.env[stores.PATH_VARIABLE] = str(path)
    (only,) = stores.available(str(path))
    return only


def test_the_key_file_is_encrypted_and_reads_back(store):
    store.save(KEY)

    stored = bytes.fromhex(store.path.read_text())
    assert KEY.encode() not in stored and KEY.encode("utf-16-le") not in stored
    assert store.load() == KEY


def test_a_key_file_reads_back_as_powershell_would_have_encoded_it(store):
    store.save(KEY)
    store.path.write_text(store.path.read_text() + "\n", encoding="utf-16")

    assert store.load() == KEY


def test_the_reset_launcher_forgets_even_a_key_that_cannot_be_decrypted(world, store):
    store.save(KEY)
    store.path.write_text(store.path.read_text()[:-40])
    with pytest.raises(BifrostError, match="no access"):
        store.load()

    world.script("bifrost-reset-key")

    assert not store.path.exists()


def test_without_a_key_file_the_credential_manager_keeps_the_key(monkeypatch):
    monkeypatch.setattr(stores, "_ENTRY", ("bifrost-tests", "key"))  # Not the user's own.
    vault = stores.available(None)[0]

    vault.save(KEY)

    assert "WinVault" in str(vault) and vault.load() == KEY
    assert vault.forget() and vault.load() is None


def test_the_tunnel_launcher_passes_on_a_failure(world):
    world.env["TUNNEL_CLIENT_EXE"] = str(world.root / "missing.exe")

    done = world.script("bifrost-tunnel", status=None)

    assert done.returncode and "TUNNEL_CLIENT_EXE" in done.stderr
