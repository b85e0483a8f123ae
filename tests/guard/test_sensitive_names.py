import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from bifrost.base.errors import BifrostError
from bifrost.guard.sensitive import SensitivePaths

BUILT_IN = SensitivePaths()
SECRET = """
.env .env.local .env.production .env.test.local prod.env .envrc .env.bak .env.swp .dev.vars
id_rsa id_ed25519 id_rsa.bak id_ed25519_sk deploy_rsa .ssh/config .ssh/work .gnupg/pubring.kbx
a.b.pem server.key privkey.pem cert.pfx cert.p12 release.keystore app.jks vault.kdbx putty.ppk
example.com.key example.com.pem server.key.old config/master.key AuthKey_1.p8 deploy_key
.netrc _netrc .npmrc .pypirc .git-credentials .git/config .git/modules/lib/config .pgpass
.aws/credentials .aws/config .aws/credentials.bak .aws/sso/cache/a.json .azure/accessTokens.json
.config/gcloud/credentials.db application_default_credentials.json service-account.json
serviceAccountKey.json gcp-key.json client_secret_1.json credentials.json token.json token.txt
.kube/config kubeconfig prod.kubeconfig .docker/config.json .config/gh/hosts.yml
.cargo/credentials.toml .gem/credentials .m2/settings.xml .vault-token .htpasswd .secrets
terraform.tfstate terraform.tfstate.backup prod.tfvars .terraform.d/credentials.tfrc.json
secrets.yaml secrets.json secrets/db_password .streamlit/secrets.toml api_key.txt wp-config.php
Default/Cookies cookies.sqlite cookies.txt logins.json key4.db .claude/.credentials.json
.codex/auth.json bifrost.config.json local.settings.json .python_history
.github_token secret_key.txt k8s/db-secret.yaml creds.json .config/doctl/config.yaml
""".split()  # noqa: SIM905
ORDINARY = """
tokenizer.py token.py tokens.ts token_utils.go tokenizer.json tokenizer_config.json tokens.json
tokens/colors.json cookies.py cookies.js cookie-banner.tsx cookiecutter.json cookies/index.js
credentials.py credentials.go credentials/provider.rs credentials.test.ts docs/credentials.md
CredentialsProvider.java secrets.py secrets/manager.go secrets/README.md secrets/query.sql
secrets/main.lua secret_test.go password_reset.html passwords.py keys.py keyboard.key.ts
.env.example .env.sample .env.template .env.local.example example.env .env.dist env.py .env.d.ts
.env/lib/site.py .envrc.example secrets.example.yaml credentials.json.example
terraform.tfvars.example main.tf id_rsa.pub config.json tsconfig.json package.json src/config
.gitignore .gitconfig.md .git/HEAD .github/workflows/ci.yml Dockerfile cacert.pem monkey
ssh/client.py docs/secrets/flow.png secrets/Cargo.toml public.pem primary_key.json
service-account.yaml templates/secret.yaml.j2 auth.py locales/en/auth.json
""".split()  # noqa: SIM905


@pytest.mark.parametrize("path", [*SECRET, "Default/Login Data", "Local State"])
def test_a_file_of_secrets_is_blocked_at_any_depth_and_in_any_case(path):
    forms = [path, path.upper(), f"a b/next.js/{path}", f"line\nbreak/{path}"]
    assert [form for form in forms if not BUILT_IN.rule_for(form)] == []


@pytest.mark.parametrize("path", ORDINARY)
def test_source_and_templates_about_secrets_are_allowed(path):
    assert (BUILT_IN.rule_for(path), BUILT_IN.rule_for(f"app/{path}")) == (None, None)


def test_the_config_extends_the_rules_and_excepts_from_them():
    rules = SensitivePaths(["private/", "*.Sqlite", "!tests/**/*.pem"])
    paths = ["private/a.py", "db.sqlite", "tests/certs/a.pem", "a.pem"]
    assert [rules.rule_for(path) for path in paths] == ["private/", "*.Sqlite", None, "*.pem"]


def test_the_signature_changes_only_with_the_rules():
    assert SensitivePaths(["# a comment", ""]).signature == BUILT_IN.signature
    assert SensitivePaths(["private/"]).signature != BUILT_IN.signature


@pytest.mark.parametrize("rule", ["!", "ends-in\\", "[z-a]"])
def test_a_broken_rule_is_named_at_once(rule):
    with pytest.raises(BifrostError, match="in sensitivePaths is not a valid rule"):
        SensitivePaths([rule])


GLOBS = st.lists(st.sampled_from([*"ab.*?/", "**", "[ab]", "[!a]"]), min_size=1, max_size=6)
PATHS = st.lists(st.text("ab.", min_size=1, max_size=3), min_size=1, max_size=3).map("/".join)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(GLOBS.map("".join), st.lists(PATHS, min_size=8, max_size=8))
def test_a_configured_rule_blocks_exactly_what_it_would_ignore_in_git(glob, paths):
    rules, pattern = SensitivePaths([glob]), GitIgnoreSpecPattern(glob)
    for path in paths:
        assert bool(rules.rule_for(path)) == bool(pattern.match_file(path)), path
