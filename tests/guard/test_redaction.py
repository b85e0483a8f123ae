import pytest

from bifrost.guard.redact import MARK, Redactor
from guard.fakes import ALNUM, HEX, noise, pem, provider_keys

redact = Redactor().redact

# § stands for the secret.
AROUND_A_KEY = [
    "§",
    "using § for the call",
    'client = Client("§")',
    "https://example.com/v1?k=§&page=2",
    "密钥是§。",
    "\x1b[32m§\x1b[0m",
    r'{"log": "first\n§\nlast"}',
    "+§\r\n",
]
GIVEN_ANY_PASSWORD = r"""
DB_PASSWORD=§
export PGPASSWORD='§'
+MYSQL_ROOT_PASSWORD="§"
      - POSTGRES_PASSWORD=§
      POSTGRES_PASSWORD: §
SMTP_PASS=§ npm start
DB_PASSWORD = §
ENV ADMIN_PASSWORD=§
ENV ADMIN_PASSWORD §
set DB_PASSWORD=§
$env:DB_PASSWORD = "§"
password: §
  password: "§"  # for staging
password = §
db_password=§
spring.datasource.password=§
{"user": "ann", "password": "§"}
{\"user\": \"ann\", \"password\": \"§\"}
{'passwd': '§'}
const dbPassword = "§";
connect(host="db", password="§")
os.environ["DB_PASSWORD"] = "§"
define('DB_PASSWORD', '§');
deploy --password=§ --yes
deploy --password § --yes
Server=db;User Id=sa;Password=§;Encrypt=true
host=db user=app password=§ dbname=shop
postgres://app:§@db.internal:5432/shop
redis://:§@cache:6379/0
mongodb+srv://app:§@cluster.example.com/db
git clone https://ann:§@example.com/r.git
curl -u ann:§ https://example.com
mysql -u root -p§ shop
<password>§</password>
machine example.com login ann password §
CREATE USER app WITH PASSWORD '§';
CREATE USER app IDENTIFIED BY '§';
JWT_SECRET=§
client_secret: §
SECRET_KEY = '§'
""".strip("\n").splitlines()
PASSWORDS = ["hunter2", "Tr0ub4dor3", "S3cr3t!pw#9", "correct-horse-battery", noise(24)]
GIVEN_A_TOKEN = r"""
Authorization: Bearer §
-H "authorization: bearer §"
{"Authorization": "Basic §"}
Proxy-Authorization: Basic §
Authorization: token §
Authorization: §
X-Api-Key: §
PRIVATE-TOKEN: §
Cookie: theme=dark; session=§
Set-Cookie: sid=§
//registry.example.com/:_authToken=§
_auth=§
aws_secret_access_key = §
aws configure set aws_secret_access_key §
AWS_SESSION_TOKEN=§
"SecretAccessKey": "§",
AccountKey=§;EndpointSuffix=core.windows.net
api_key: §
apiKey: '§',
token: §
token = "§"
TOKEN=§
MISTRAL_KEY=§
export GH_PAT=§
{"access_token":"§","expires_in":3600}
https://example.com/cb?access_token=§&state=1
https://§@example.com/r.git
client-key-data: §
"auth": "§"
tool --token §
API_KEY_OPENAI=§
openai_key = "§"
#define API_KEY "§"
"pwd": "§"
Your API key is §
密码：§
requirepass §
get(url, auth=("ann", "§"))
tool --api-key=§
<add key="ApiKey" value="§" />
""".strip("\n").splitlines()
TOKENS = [noise(40), noise(32, HEX), noise(38, ALNUM + "+/", seed=3) + "=="]
ORDINARY = r"""
token = tokenizer.next_token()
token = tokens[index + 1]
self.access_token = access_token
password = request.form["password"]
password = getpass.getpass("Password: ")
api_key = os.environ["OPENAI_API_KEY"]
API_KEY = os.getenv("API_KEY", "")
SECRET_KEY = settings.SECRET_KEY
const apiKey = process.env.STRIPE_API_KEY;
const token = await getAccessToken(user);
connect(user=user, password=password)
login(password=new_password2, token=csrf_token)
def login(user: str, password: str | None = None):
    password: SecretStr
    password: Optional[str] = None
    secret: Uint8Array;
    privateKey: KeyObject
    password = hashed_password
    password = decoded
    secret = sha256_digest
    password=new_password,
if password == "letmein" or token != expected_token:
password: ${{ secrets.DB_PASSWORD }}
DB_PASSWORD=${DB_PASSWORD}
DB_PASSWORD=$(cat /run/secrets/db)
export GITHUB_TOKEN=$GH_TOKEN
API_KEY=your-api-key-here
API_KEY=<your key>
OPENAI_API_KEY=
PASSWORD_MIN_LENGTH=12345678
max_tokens: 100000000
token_type: "access_token"
"password": "Password is required"
"forgotPassword": "Forgot your password?"
eos_token = "<|endoftext|>"
CACHE_KEY = "user_profile_v2"
SORT_KEY=created_at
secretName: database-credentials
credentials: 'same-origin'
"jsonwebtoken": "^9.0.2",
Authorization: Bearer ${token}
headers["Authorization"] = f"Bearer {token}"
Use bearer authentication for every call.
postgres://user:${PASSWORD}@db/shop
http://localhost:8080/users/@me
ssh://git@example.com:22/r.git
pip install sk-learn-pipeline-helpers-extra
task-runner-configuration-manager-2024
npm_config_registry npm_package_version
commit 9fceb02d0ae598e95dc970b74767f19372d61af8
sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
request_id: 123e4567-e89b-12d3-a456-426614174000
cache key: 9fceb02d0ae598e95dc970b74767f19372d61af8
"task_id": "task_1766694218000_reset_password"
def load(self, password=None):
token = type2.declaration.token;
PWD=/home/ann/project
OLDPWD=/home/ann
tests/test_login.py::test_password PASSED
--- PASS: TestToken (0.00s)
Enter password: incorrect, try again
SyntaxError: Unexpected token: punctuation
src/auth/token.py:120: error: Missing return
docker login --password-stdin registry.example.com
The --password option is deprecated.
mysql -u root -p shop
""".strip("\n").splitlines()


@pytest.mark.parametrize("provider", provider_keys())
def test_a_provider_key_is_hidden_wherever_it_stands(provider):
    for seed, around in enumerate(AROUND_A_KEY * 3):
        key = provider_keys(seed)[provider]
        assert redact(around.replace("§", key))[0] == around.replace("§", MARK)


@pytest.mark.parametrize("line", GIVEN_ANY_PASSWORD)
def test_a_password_is_hidden_and_the_rest_of_its_line_is_kept(line):
    shown = {value: redact(line.replace("§", value))[0] for value in PASSWORDS}
    assert shown == dict.fromkeys(PASSWORDS, line.replace("§", MARK))


@pytest.mark.parametrize("line", GIVEN_A_TOKEN)
def test_a_generated_value_is_hidden_after_a_telling_name(line):
    for value in TOKENS[:2] if "§@" in line else TOKENS:
        text = redact(line.replace("§", value))[0]
        assert MARK in text
        assert value[:8] not in text
        assert value[-8:] not in text


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("DB_PASSWORD=§", "changeme"),
        ("DB_PASSWORD=§", "p@ss(w0rd);x"),
        ("DB_PASSWORD=§", "abc1"),
        ("DB_PASSWORD=§", "j5a};hn=k^t&p:9)"),
        ("password: §", "Mv_<C2j<GNzU"),
        ("token=§", "FUXAbrvdeFSJniWRLbzt"),
        ("DB_PASSWORD=§", "my.dog.rex99"),
        ("DB_PASSWORD=§", "$ecret99!x"),
        ("DB_PASSWORD=§", "密码很长很安全"),
        ('DB_PASSWORD="§"', "two words 99"),
        ('{"password": "§"}', r"quo\"ted99"),
        ('{"password": "§"}', "correct horse battery staple"),
        ("password: §", "Swordfish"),
        ("password: §", "super_secret_pw"),
        ("password: §", "12345678"),
        ("password: |\n  §\nuser: ann", noise(20)),
        ("- name: DB_PASSWORD\n  value: §\n", noise(20)),
        ('{"name": "API_TOKEN", "value": "§"}', noise(20)),
        ("postgres://app:§@db/shop", "p@ss%2Fw0rd"),
        ("postgres://app:§@db/shop", "pw"),
        ("SECRET_KEY = '§'", "django-insecure-" + noise(50, "abcdefg0123456!@#$%^&*(-_=+)")),
        ("API_TOKEN=§", "-".join(noise(n, HEX) for n in (8, 4, 4, 4, 12))),
        ("AWS_SECRET_ACCESS_KEY=§", "/" + noise(39)),
        pytest.param("AWS_SESSION_TOKEN=§ make", noise(900), id="long"),
        ("aws secret key: §", noise(40)),
    ],
)
def test_an_awkward_value_is_hidden_whole(line, value):
    assert redact(line.replace("§", value))[0] == line.replace("§", MARK)


@pytest.mark.parametrize("line", ORDINARY)
def test_ordinary_code_and_prose_are_left_alone(line):
    assert redact(line) == (line, [])


@pytest.mark.parametrize(
    "text",
    [
        f'"integrity": "sha512-{noise(86, ALNUM + "+/")}=="',
        f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{noise(48)} ann@laptop",
        f"STRIPE_PUBLISHABLE_KEY=pk_live_{noise(24)}",
        pem("CERTIFICATE"),
        pem("PUBLIC KEY"),
        'if line == "-----BEGIN PRIVATE ' + 'KEY-----":\n    return parse(line)',
    ],
    ids=lambda text: text[:24],
)
def test_public_material_is_left_alone(text):
    assert redact(text) == (text, [])


def test_each_kind_of_secret_has_its_category():
    keys = provider_keys()
    lines = {
        "bearer_token": f"Bearer {noise(30)}",
        "npm_token": keys["npm"],
        "credential_assignment": f"password={noise(12)}",
        "known_token_format": keys["GitHub"],
        "url_password": f"ftp://ann:{noise(12)}@host",
    }
    assert {name: redact(line)[1] for name, line in lines.items()} == {n: [n] for n in lines}


def test_a_known_value_is_hidden_as_it_is_and_when_encoded():
    text = r'a plain "wörds" b plain \"w\u00f6rds\" c plain%20%22w%C3%B6rds%22'
    assert Redactor(['plain "wörds"']).redact(text) == (
        f"a {MARK} b {MARK} c {MARK}",
        ["known_secret"],
    )


def test_a_known_value_too_short_to_be_secret_is_ignored():
    assert Redactor(["", "1", "true"]).redact("1 test, true") == ("1 test, true", [])


def test_a_mark_in_the_text_does_not_shield_a_secret_beside_it():
    value = noise(20)
    for line in (f"DB_PASSWORD={value}{MARK}", f"Cookie: a={MARK}; session={value}"):
        assert value not in redact(line)[0]
