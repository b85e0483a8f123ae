"""A task finds the user's package mirrors, and none of the credentials that lie beside them."""

import tomllib
from xml.etree import ElementTree

import pytest

from bifrost.work.sandbox.package_settings import Settings
from support.programs import require
from support.world import write

SECRET = "private-words"
NPMRC = f"""\ufeffregistry=https://me:{SECRET}@npm.example.invalid/
//npm.example.invalid/:_authToken={SECRET}
; registry={SECRET}
@shop:registry = https://npm.example.invalid/@shop/
deploy_key={SECRET}
ignore-scripts=true
""".replace("\n", "\r\n")
SETTINGS = f"""<?xml version="1.0" encoding="UTF-8"?>
<settings xmlns="urn:settings">
  <!-- {SECRET} -->
  <servers><server><id>shop</id><password>{SECRET}</password></server></servers>
  <proxies><proxy><host>proxy.invalid</host><password>{SECRET}</password></proxy></proxies>
  <mirrors><mirror>
    <id>shop</id><mirrorOf>*</mirrorOf><url>https://me:{SECRET}@maven.example.invalid/all</url>
  </mirror></mirrors>
  <profiles><profile><properties><gpg.passphrase>{SECRET}</gpg.passphrase></properties></profile>
  </profiles>
</settings>
"""


@pytest.mark.slow
def test_the_sandbox_shows_the_mirrors_without_the_credentials(world):
    require("bwrap")
    world.configure(sandbox="required")
    write(world.home, {"dotfiles/npmrc": NPMRC, ".m2/settings.xml": SETTINGS})
    (world.home / ".npmrc").symlink_to("dotfiles/npmrc")

    task = world.run("cat ~/.npmrc; cat ~/.m2/settings.xml >&2")

    assert task.text("stdout.log").splitlines() == [
        "registry=https://npm.example.invalid/",
        "@shop:registry = https://npm.example.invalid/@shop/",
        "ignore-scripts=true",
    ]
    assert SECRET not in task.text("stderr.log")
    settings = ElementTree.fromstring(task.text("stderr.log"))
    assert settings.findtext("mirrors/mirror/url") == "https://maven.example.invalid/all"
    assert settings.findtext("mirrors/mirror/mirrorOf") == "*"
    assert settings.find("proxies") is None


def public(folder, name, text):
    write(folder, {name: text})
    (settings := Settings()).add(folder / name)
    return settings.files[folder / name], settings


def test_settings_that_do_not_parse_are_not_shown(tmp_path):
    for name, text in {"a.xml": SETTINGS.replace("</servers>", ""), "a.toml": "a = ["}.items():
        assert public(tmp_path, name, text)[0] == "Bifrost could not read this file.\n"


def test_a_proxy_that_only_a_package_manager_knows_becomes_the_users_proxy(tmp_path):
    text, settings = public(tmp_path, ".npmrc", f"https-proxy=http://me:{SECRET}@proxy.test:1\n")

    assert (text, settings.proxy) == ("", f"http://me:{SECRET}@proxy.test:1")
    assert public(tmp_path, "a.xml", SETTINGS)[1].proxy == "http://proxy.invalid:8080"


def test_toml_keeps_mirrors_and_versions(tmp_path):
    text = f"""
        [registries.corp]\nindex = "sparse+https://corp.test/?token={SECRET}"\ntoken = "{SECRET}"
        [source.crates-io]\nreplace-with = "corp"\n[env]\nPORT = 1\nname = "{SECRET}"
        [tools]\nnode = "20"\njava = "temurin-21"\npassword = 1234
        [[index]]\nurl = "https://me:a/{SECRET}@corp.test/simple"\ndefault = true"""

    assert tomllib.loads(public(tmp_path, "a.toml", text)[0]) == {
        "registries": {"corp": {"index": "sparse+https://corp.test/"}},
        "source": {"crates-io": {"replace-with": "corp"}},
        "tools": {"node": "20", "java": "temurin-21"},
        "index": [{"url": "https://corp.test/simple", "default": True}],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"[global]\nurl =\n  https://me:{SECRET}@a.test/\nx=\n a://{SECRET}",
            "[global]\nurl =\n  https://a.test/\n",
        ),
        (
            f'npmScopes:\n  a:\n    npmRegistryServer: "http://a.test"\n    npmAuthToken: {SECRET}',
            'npmScopes:\n  a:\n    npmRegistryServer: "http://a.test"\n',
        ),
        (f'registry "https://a.test"\n  _auth "{SECRET}"', 'registry "https://a.test"\n'),
        (f"registry=https://a.test\n  //a.test/:_authToken={SECRET}", "registry=https://a.test\n"),
    ],
)
def test_files_of_lines_keep_their_mirrors(tmp_path, text, expected):
    assert public(tmp_path, "settings", text)[0] == expected


def test_git_has_the_users_name_and_rules_and_no_token(world):
    require("bwrap")
    world.configure(sandbox="required")
    settings = f"""[user]\nname = "A \\"B\\" é"\n[include]\npath = ~/more
        [github]\ntoken = {SECRET}\n[http "https://a.test"]\nextraHeader = X: {SECRET}
        [url "https://me:{SECRET}@a.test/"]\ninsteadOf = a:
        [credential]\nhelper = !echo {SECRET}"""
    write(
        world.home, {".gitconfig": settings, "more": "[core]\nexcludesFile=~/all", "all": "*.mine"}
    )

    task = world.run("git config user.name; git check-ignore a.mine; git config -l >&2")

    assert task.text("stdout.log") == 'A "B" é\na.mine\n'
    assert "url.https://a.test/.insteadof=a:" in task.text("stderr.log")
    assert SECRET not in task.text("stderr.log")
