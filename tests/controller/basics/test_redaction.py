"""Each usual form of credential is taken out of text, and the words around it stay. All of them here are made up."""

import random
import string
import time

import pytest

from controller.basics.redaction import mask_credentials

S = "Fake7Qx2Zk9Wv4Jm"
# `§` stands for the credential. Each comes with what must be left.
FORMS = {
    "pull https://ann:§@git.test/app.git failed": "pull https://***@git.test/app.git failed",
    "pull https://§@git.test/app.git.": "pull https://***@git.test/app.git.",
    "https://x-access-token:§@git.test/app": "https://***@git.test/app",
    "dial redis://:§@cache:6379/0: refused": "dial redis://***@cache:6379/0: refused",
    "amqp://a:§@one:5672,amqp://b:§@two:5672": "amqp://***@one:5672,amqp://***@two:5672",
    "mongodb+srv://a:§@one:27017,two:27017/shop": "mongodb+srv://***@one:27017,two:27017/shop",
    "postgres://a:§@[::1]:5432/shop?sslmode=require": "postgres://***@[::1]:5432/shop?sslmode=require",
    "https://a:§@npm.test/@acme/lib": "https://***@npm.test/@acme/lib",
    '{"url":"https:\\/\\/a:§@git.test\\/app"}': '{"url":"https:\\/\\/***@git.test\\/app"}',
    'Get "https://s3.test/a?X-Amz-Signature=§&v=2": EOF': 'Get "https://s3.test/a?X-Amz-Signature=***&v=2": EOF',
    "https://fn.test/run?code=§ gave 401": "https://fn.test/run?code=*** gave 401",
    "https://fn.test/run?§": "https://fn.test/run?***",
    "https://fn.test/#access_token=§": "https://fn.test/#access_token=***",
    "https://hooks.slack.com/services/T0001/B0001/§": "https://hooks.slack.com/services/T0001/B0001/***",
    "https://conda.test/t/§/main": "https://conda.test/t/***/main",
    "open a:§@tcp(db:3306)/shop: refused": "open ***@tcp(db:3306)/shop: refused",
    'image "a:§@registry.test/app:1"': 'image "***@registry.test/app:1"',
    "jdbc:oracle:thin:scott/§@db:1521/shop": "***@db:1521/shop",
    "jdbc:sqlserver://db:1433;user=sa;password=§;ssl=true": "jdbc:sqlserver://db:1433;user=sa;password=***;ssl=true",
    "Server=db;User Id=sa;Password=§;Initial Catalog=x": "Server=db;User Id=sa;Password=***;Initial Catalog=x",
    "Driver=x;PWD={§; a};UID=sa": "Driver=x;PWD=***;UID=sa",
    "AccountName=shop;AccountKey=§==;EndpointSuffix=x": "AccountName=shop;AccountKey=***;EndpointSuffix=x",
    "host=db password=§ dbname=shop": "host=db password=*** dbname=shop",
    "host=db password='§ two' dbname=shop": "host=db password='***' dbname=shop",
    "Authorization: Bearer § was refused": "Authorization: Bearer *** was refused",
    "-H 'authorization: token §'": "-H 'authorization: token ***'",
    "Proxy-Authorization: §": "Proxy-Authorization: ***",
    '{"Authorization":["Basic §=="]}': '{"Authorization":["Basic ***"]}',
    "sent Bearer § to api": "sent Bearer *** to api",
    "Cookie: id=§; other=§ refused": "Cookie: *** refused",
    "X-Api-Key: §": "X-Api-Key: ***",
    "PRIVATE-TOKEN:§": "PRIVATE-TOKEN:***",
    "bad token: §, giving up": "bad token: ***, giving up",
    "+ export AWS_SECRET_ACCESS_KEY=§": "+ export AWS_SECRET_ACCESS_KEY=***",
    "PGPASSWORD=§ psql": "PGPASSWORD=*** psql",
    "STRIPE_KEY=§ DB_PASS=§": "STRIPE_KEY=*** DB_PASS=***",
    "//npm.test/:_authToken=§": "//npm.test/:_authToken=***",
    '{"user":"a","password":"§\\"x","port":1}': '{"user":"a","password":"***","port":1}',
    'msg="{\\"clientSecret\\": \\"§\\"}"': 'msg="{\\"clientSecret\\": \\"***\\"}"',
    "{'api_key': '§'}": "{'api_key': '***'}",
    ":password => '§'": ":password => '***'",
    "{User:a Password:§ Host:db}": "{User:a Password:*** Host:db}",
    "db:\n  password: § and more\n  host: x": "db:\n  password: ***\n  host: x",
    "token: |\n  §\n  §\nhost: x": "token: ***\nhost: x",
    "<password>§</password>": "<password>***</password>",
    '{"name":"ANY","value":"§"}': '{"name":"ANY","value":***}',
    "- name: ANY\n  value: §\n": "- name: ANY\n  value: ***\n",
    "tool --password § --verbose": "tool --password *** --verbose",
    "tool --api-key=§ --client-secret §": "tool --api-key=*** --client-secret ***",
    "java -Ddb.password=§ -jar a.jar": "java -Ddb.password=*** -jar a.jar",
    "curl -u ann:§ https://api.test": "curl -u *** https://api.test",
    "mysql -h db -p§ shop": "mysql -h db -p*** shop",
    "docker login -u ann -p § registry.test": "docker login -u ann -p *** registry.test",
    "redis-cli -h cache -a § ping": "redis-cli -h cache -a *** ping",
    "machine git.test login ann password §": "machine git.test login ann password ***",
    'login with password "§" failed': 'login with password "***" failed',
    "a\n-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----\nb": "a\n***\nb",
    "a -----BEGIN OPENSSH PRIVATE KEY-----\\n§": "a ***",
    "§\n-----END PRIVATE KEY-----\nbad key": "***\nbad key",
    'patch: Invalid value: "{\\"data\\":{\\"k\\":\\"§\\"}}": bad field': "patch: Invalid value: ***: bad field",
    'patch: Invalid value: "map[data:map[k:§]]": bad': "patch: Invalid value: ***: bad",
    'spec: Invalid value: {"a":[{"b":"}§"}]}: field is immutable': "spec: Invalid value: ***: field is immutable",
    'spec: Invalid value: core.Pod{A:[]core.B{C:"§"}}: immutable': "spec: Invalid value: ***: immutable",
    'env[0].value: Invalid value: "§": too odd': "env[0].value: Invalid value: ***: too odd",
    'spec.password: Invalid value: "§": too short': "spec.password: Invalid value: ***: too short",
    'denied {"data":{"k":"§"},"kind":"ConfigMap"}': 'denied {"data":***,"kind":"ConfigMap"}',
    'pod updates may not change fields other than `a`\n- "§"': "pod updates may not change fields other than `a`",
}
SHAPES = [
    "eyJhbGciOiJub25lIn0.eyJzdWIiOiJmYWtlIn0.ZmFrZQ",
    *(prefix + "FAKE0" * 8 for prefix in ("ghp_", "github_pat_", "glpat-", "xoxb-1", "AIza", "sk_live_", "sk-proj-")),
    *(prefix + "FAKE0" * 8 for prefix in ("npm_", "hf_", "pypi-Ag", "dckr_pat_", "hvs.", "AKIA", "$2b$12$")),
    "fAk3/K7yQx2Zk9Wv4JmfAk3+K7yQx2Zk9Wv4Jm0a",
]
DIGEST = "sha256:" + "0a1b" * 16
HARMLESS = [
    'secret "db-password-2" not found',
    'secrets "sk-learn-models-for-production" is forbidden: User "oidc:ann@example.com" cannot get it',
    "couldn't find key password in Secret shop/db-login1",
    'error reading secret: secrets "db" not found',
    "secret: db-login not found",
    'MountVolume.SetUp failed for volume "token" : secret "api-token" not found',
    "failed to fetch anonymous token: unexpected status: 401 Unauthorized",
    'failed to fetch oauth token: Get "https://auth.test/token?scope=repository%3Aapp%3Apull&service=registry": EOF',
    "failed to get token: EOF",
    'password authentication failed for user "shop"',
    "invalid password: authentication failed",
    "Access denied for user 'shop'@'10.0.0.1' (using password: YES)",
    "no basic auth credentials; Basic authentication needs a bearer token",
    "authorization: denied by policy",
    'Bearer realm="https://auth.test/token"',
    "SyntaxError: Unexpected token 'export'",
    "open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
    'User "system:serviceaccount:api-token:default" cannot list resource "secrets"',
    f'Back-off pulling image "registry.test:5000/acme/reset-password:dev@{DIGEST}"',
    f"app:1.2@{DIGEST} docker-pullable://app@{DIGEST} https://registry.test/v2/app/blobs/{DIGEST}",
    'image "auth-token:dev" and vault-secret:1.2.3',
    "http://storagesvc.fission/v1/archive?id=%2Ffission%2F3f2b8c1e-7a4d-4e2b-9c1f-0a1b2c3d4e5f gave 404",
    "storagesvc does not hold /fission/fission-functions/3f2b8c1e-7a4d-4e2b-9c1f-0a1b2c3d4e5f.",
    "the route /reset/{token:[a-z]+}/password/{id} is invalid",
    "PackageBuildFailed (error) on Package/api-token: The build failed.",
    "exceeded quota: tenant, requested: secrets=1, used: count/secrets=9",
    'spec.hard[pods]: Invalid value: "-1": must be greater than or equal to 0',
    "automountServiceAccountToken: false",
    "https://pypi.org/simple/requests/ https://npm.test:8443/@acme/lib ssh://git@git.test/app git@git.test:a/b",
    'Post "https://webhook.fission.svc:443/validate-fission-io-v1-function?timeout=10s": dial tcp [::1]:443',
    "https://wiki.test/teams/PaymentsOnCall#escalation http://[::1] unix:///run/containerd.sock",
    "docker run -u 1000:1000 -p 80:80 app; mkdir -p out; docker login --password-stdin; TOKEN=$TOKEN",
    "/usr/src/app/src/main/java/com/example/PaymentServiceImpl2/Handler",
    "--- FAIL: TestLogin\nPASS\nbypass=1 compass: north",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("secret", [S, "hunter22"])
def test_a_credential_goes_and_the_cause_stays(form, secret):
    assert mask_credentials(form.replace("§", secret)) == FORMS[form]


@pytest.mark.parametrize("token", SHAPES)
def test_a_token_is_known_by_its_shape(token):
    assert mask_credentials(f"refused {token}, giving up") == "refused ***, giving up"


@pytest.mark.parametrize("token", [S, "3f2b8c1e-7a4d-4e2b-9c1f-0a1b2c3d4e5f", "0123456789abcdef", f"bot1234:{S}"])
def test_a_step_of_a_path_goes_if_it_looks_random(token):
    assert mask_credentials(f"https://dl.test/{token}/app.zip: 403") == "https://dl.test/***/app.zip: 403"


@pytest.mark.parametrize("password", ["a/fake", "a@fake", "[fake", "a:fake", "a'fake", "a;fake", "12/fake"])
def test_a_password_in_a_url_may_have_any_character(password):
    assert mask_credentials(f"(https://ann:{password}@git.test/app)") == "(https://***@git.test/app)"


@pytest.mark.parametrize("rest", ["ann:fake", "ann:fake?b@mq.test", "ann:a/fake@mq.test/?sig=a@fake"])
def test_a_url_whose_host_cannot_be_told_from_a_secret_loses_both(rest):
    assert mask_credentials(f"dial amqp://{rest}: EOF") == "dial amqp://***: EOF"


@pytest.mark.parametrize("text", HARMLESS)
def test_text_with_no_credential_is_not_altered(text):
    assert mask_credentials(text) == text


def test_random_logs_lose_every_credential_and_no_other_line():
    chance = random.Random(26)
    whole = [form for form in FORMS if "PRIVATE KEY" not in form and "pod updates" not in form]
    for _ in range(500):
        secret = "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randint(8, 40))) + "7z"
        harmless = chance.sample(HARMLESS, 3)
        lines = [*harmless, *(form.replace("§", secret) for form in chance.sample(whole, 3))]
        chance.shuffle(lines)
        cleaned = mask_credentials("\n".join(lines))
        assert secret[:8] not in cleaned and secret[-8:] not in cleaned, lines
        assert all(line in cleaned for line in harmless), lines
        assert mask_credentials(cleaned) == cleaned, lines


def seconds_for(text):
    started = time.process_time()
    mask_credentials(text)
    return time.process_time() - started


PIECES = [
    *(
        "a",
        "a:",
        "a@",
        "a://",
        "a:b@",
        "=a:",
        "/",
        "\\",
        '"',
        "'",
        " ",
        "\n",
        "{",
        "-",
        "?",
        "&",
        ",",
        "a1",
        "eyJ",
        "sk-",
    ),
    *("token:", "/token:", "token=", "token ", "secret=a-", "password='", "pwd={", "token>", "token: |\n ", "Bearer "),
    *(
        "Invalid value: ",
        '"data":{',
        "name:A",
        "mysql ",
        "-u ",
        "Cookie: a=",
        "-----BEGIN PRIVATE KEY-----",
        "login a ",
    ),
]


@pytest.mark.parametrize("start", ["", "https://h/", "https://h/?", "password="])
def test_rule_22_no_repeated_text_takes_quadratic_time(start):
    """At this length, linear time is some hundredths of a second, and quadratic time is many seconds."""
    slow = [piece for piece in PIECES if seconds_for(start + piece * (60_000 // len(piece)) + "@") > 1]
    assert slow == []
