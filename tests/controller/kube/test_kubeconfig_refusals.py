"""What cannot be obeyed is refused by name, in one line that holds no secret. Nothing here connects anywhere."""

import asyncio
from base64 import b64encode

import psutil
import pytest
from yarl import URL

from controller.basics.errors import StartupError
from controller.kube import credentials, plugins, proxies
from controller.kube.kubeconfig import Unusable
from tests.support.kubeconfigs import V1, plugin, prints, write
from tests.support.waiting import until

SERVER = {"server": "https://127.0.0.1:1"}
SECRET = "hunter2"
ENCODED = b64encode(SECRET.encode()).decode()
TOKEN = {"token": SECRET}


def refusal(path):
    with pytest.raises(StartupError) as caught:
        asyncio.run(credentials.load(str(path), ""))
    line = str(caught.value)
    assert line.isprintable() and SECRET not in line and ENCODED not in line
    return line


@pytest.mark.parametrize(
    ("cluster", "user", "said"),
    [
        ({}, TOKEN | {"auth-provider": {"name": "oidc", "config": {"id-token": SECRET}}}, "`auth-provider`, which"),
        ({}, TOKEN | {"as_groups": [SECRET]}, "`as_groups`, which nsdash does not support"),
        ({}, {f"token:{SECRET}": ""}, "a field with an odd name"),
        ({}, TOKEN | {"as-groups": ["g"]}, "without `as`"),
        ({}, TOKEN | {"as-uid": "1"}, "without `as`"),
        ({}, TOKEN | {"as-user-extra": {"a": ["b"]}}, "without `as`"),
        ({}, TOKEN | {"as": " "}, "`as` is blank"),
        ({}, TOKEN | {"as": False}, "`as` of user 'u' is not valid"),
        ({}, TOKEN | {"as": "a\nb"}, "line break"),
        ({}, TOKEN | {"as": "a", "as-groups": SECRET}, "`as-groups` of user 'u' is not valid"),
        ({}, TOKEN | {"username": "a", "password": SECRET}, "both a token and a `username`"),
        ({}, {"token": f"{SECRET}\n{SECRET}"}, "line break"),
        ({}, TOKEN | {"tokenFile": "absent"}, "`tokenFile` names cannot be read"),
        ({}, {"tokenFile": "/dev/null"}, "`tokenFile` is empty"),
        ({}, TOKEN | {"client-key-data": ENCODED}, "both `client-certificate` and `client-key`"),
        ({}, {"client-certificate-data": ENCODED, "client-key-data": ENCODED}, "`client-certificate` is not a PEM"),
        ({}, {"client-key-data": f"{SECRET}!"}, "`client-key-data` is not base64"),
        ({}, {"client-key-data": ENCODED, "client-key": "a"}, "both `client-key` and `client-key-data`"),
        ({}, {"exec": {"apiVersion": f"{V1}alpha1", "command": "true"}}, "`exec.apiVersion`"),
        ({}, {"exec": {"apiVersion": V1, "command": "true", "runAs": SECRET}}, "`exec.runAs`"),
        ({}, {}, "system:anonymous"),
        ({}, None, "system:anonymous"),
        ({"server": "http://127.0.0.1:1"}, {"client-certificate-data": ENCODED, "client-key-data": ENCODED}, "https"),
        ({"server": f"https://me:{SECRET}@127.0.0.1:1"}, TOKEN, "`server` holds a user name or password"),
        ({"certificate-authority": "/dev/null"}, TOKEN, "`certificate-authority` is empty"),
        ({"certificate-authority-data": ENCODED}, TOKEN, "no PEM certificate"),
        ({"certificate-authority-data": ENCODED, "insecure-skip-tls-verify": True}, TOKEN, "keep one"),
        ({"insecure-skip-tls-verify": "false"}, TOKEN, "`insecure-skip-tls-verify` of cluster 'c' is not valid"),
        ({"pinned-key": SECRET}, TOKEN, "`pinned-key`, which nsdash does not support"),
        ({"proxy-url": f"socks4://me:{SECRET}@127.0.0.1:1"}, TOKEN, "`proxy-url` is not"),
    ],
)
def test_a_field_that_cannot_be_obeyed_is_named(tmp_path, cluster, user, said):
    assert said in refusal(write(tmp_path / "config", SERVER | cluster, user))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("user: u", "user: gone", "no user 'gone' (it has: u)"),
        ("user: u", "user: u\n    as: weak", "context 'here' has `as`"),
        ("- name: u", "- name: u\n  as: weak", "`as` outside its `user` key"),
        ("- name: u", "- {name: u, user: {}}\n- name: u", "more than one user 'u'"),
        ("token: ", "token: *", "not valid YAML on line"),
        ("token: ", "token: !", "not valid YAML on line"),
    ],
)
def test_a_slip_of_the_hand_is_named(tmp_path, old, new, said):
    path = write(tmp_path / "config", SERVER, TOKEN)
    path.write_text(path.read_text().replace(old, new))
    assert said in refusal(path)


@pytest.mark.parametrize(
    ("script", "fields", "said"),
    [
        ("echo 'Sign in again' >&2; exit 3", {}, "failed with exit status 3: Sign in again"),
        (f"{prints(token=SECRET)}\nexit 1", {}, "failed with exit status 1"),
        ('echo "bad $KEY" >&2; exit 1', {"env": [{"name": "KEY", "value": SECRET}]}, "bad ***"),
        ('echo "bad ${1#*=}" >&2; exit 1', {"args": [f"--key={SECRET}"]}, "bad ***"),
        (f"echo bad {SECRET * 5} >&2; exit 1", {}, "bad ***"),
        ("", {}, "did not print an ExecCredential"),
        (f"echo {SECRET}", {}, "did not print an ExecCredential"),
        ("head -c 3000000 /dev/zero", {}, "did not print an ExecCredential"),
        (prints(f"{V1}beta1", token=SECRET), {}, f"apiVersion {V1}"),
        (prints(), {}, "neither a token nor a client certificate"),
        (prints(token=" "), {}, "neither a token nor a client certificate"),
        (prints(token=[SECRET]), {}, "`status.token`"),
        (prints(token=SECRET, expirationTimestamp="soon"), {}, "`status.expirationTimestamp`"),
        (prints(clientKeyData=SECRET), {}, "only one of a client certificate and its key"),
        (prints(clientKeyData=SECRET, clientCertificateData=SECRET), {}, "not a PEM certificate"),
        ("", {"command": "./login-absent", "installHint": "Get it\nfrom us."}, "was not found. Get it from us."),
        ("", {"command": "login-absent"}, "was not found"),
        (prints(token=SECRET), {"interactiveMode": "Always"}, "`interactiveMode: Always`"),
    ],
)
def test_a_plugin_that_gives_no_credentials_is_named(tmp_path, script, fields, said):
    line = refusal(write(tmp_path / "config", SERVER, plugin(tmp_path / "login", script, **fields)))
    assert said in line and "exec plugin" in line and "login" in line


def test_a_plugin_that_cannot_be_executed_is_named(tmp_path):
    path = write(tmp_path / "config", SERVER, plugin(tmp_path / "login", ""))
    (tmp_path / "login").chmod(0o600)
    assert "login is not executable" in refusal(path)


def test_a_plugin_that_hangs_is_ended_with_its_children(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "TIMEOUT", 1)
    script = f"echo 'Open your browser' >&2; sleep 600 & echo $! > {tmp_path}/child; wait"
    path = write(tmp_path / "config", SERVER, plugin(tmp_path / "login", script))
    assert "login gave no answer in 1 s: Open your browser" in refusal(path)

    def ended():
        try:
            return psutil.Process(int((tmp_path / "child").read_text())).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(ended)


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("10.1.2.3:6443", "", False),
        ("10.1.2.3:6443", "example.test, 10.0.0.0/8", True),
        ("10.1.2.3:6443", "10.1.2.9/24", True),
        ("10.1.2.3:6443", "10.2.0.0/16,fd00::/8,,", False),
        ("10.1.2.3:6443", "10.1.2.3", True),
        ("10.1.2.3:6443", "10.1.2.3:6443", True),
        ("10.1.2.3:6443", "10.1.2.3:443", False),
        ("10.1.2.3:6443", "2.3", False),
        ("[fd00::1]:6443", "fd00::/8", True),
        ("[fd00::1]:6443", "fd00::1", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("api.example.test", "*", True),
        ("api.example.test", "EXAMPLE.test", True),
        ("api.example.test", ".example.test:443", True),
        ("api.example.test", "*.example.test", True),
        ("api.example.test", "ample.test,0.0.0.0/0", False),
        ("example.test", ".example.test", False),
        ("127.0.0.2", "", True),
        ("localhost", "", True),
    ],
)
def test_no_proxy_takes_networks_domains_and_ports(server, no_proxy, direct):
    chosen = proxies.choose(URL(f"https://{server}"), "", {"https_proxy": "127.0.0.1:1", "NO_PROXY": no_proxy})
    assert chosen == (None if direct else URL("http://127.0.0.1:1"))


def test_the_kubeconfigs_proxy_wins_and_then_the_upper_case_variable():
    server = URL("https://example.test")
    variables = {"HTTPS_PROXY": "socks5://upper", "https_proxy": "http://lower", "HTTP_PROXY": "http://plain"}
    assert proxies.choose(server, "", variables).host == "upper"
    assert proxies.choose(server.with_scheme("http"), "", variables).host == "plain"
    assert proxies.choose(server, "http://own", variables | {"NO_PROXY": "*"}).host == "own"
    with pytest.raises(Unusable, match="HTTPS_PROXY is not"):
        proxies.choose(server, "", {"HTTPS_PROXY": "ftp://old"})
