"""To a real API server, nsdash is whoever kubectl is with the same kubeconfig."""

import asyncio
import json
import os
import subprocess
import time
from base64 import b64encode
from contextlib import aclosing
from datetime import UTC, datetime, timedelta

import pytest
import uvloop
from kubernetes.aio.config import incluster_config

from controller.basics.errors import StartupError
from controller.kube import credentials, identity
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.sandbox import programs
from controller.sandbox.processes import Process, free_port
from tests.support.certificates import Authority
from tests.support.cluster import PROVISIONED, Cluster
from tests.support.kubeconfigs import V1, plugin, prints, write
from tests.support.product import session
from tests.support.tunnel import Tunnel

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
ACCOUNT = "system:serviceaccount:default:"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def cluster(authority, tmp_path_factory):
    """It also takes client certificates, and its audit log has the administrator's reads."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    cluster.apiserver.command.append(f"--client-ca-file={authority.certificate}")
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "users": ["admin"]}]}
    (cluster.folder / "audit.json").write_text(json.dumps(policy))
    with cluster:
        yield cluster


@pytest.fixture
def config(cluster, tmp_path):
    """Writes a kubeconfig for this user. Keywords change the cluster's fields."""

    def make(user, **fields):
        server = {"server": cluster.server, "certificate-authority": str(cluster.certificate)}
        return write(tmp_path / "config", server | {k.replace("_", "-"): v for k, v in fields.items()}, user)

    return make


async def who(client):
    return (await client.request("POST", REVIEWS, REVIEW))["status"]["userInfo"]


async def becomes(client, name):
    async with asyncio.timeout(45):
        while (await who(client))["username"] != name:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


def nsdash_is(kubeconfig):
    async def ask():
        async with KubeClient(str(kubeconfig)) as client:
            return await who(client)

    return uvloop.run(ask())


def kubectl_is(kubeconfig, **variables):
    command = [programs.find("kubectl"), "--kubeconfig", kubeconfig, "create", "--raw", REVIEWS, "-f", "-"]
    variables |= {"PATH": os.environ["PATH"], "HOME": str(kubeconfig.parent)}
    done = subprocess.run(command, input=json.dumps(REVIEW), env=variables, capture_output=True, text=True)
    return json.loads(done.stdout)["status"]["userInfo"] if done.returncode == 0 else None


def both_are(kubeconfig, **variables):
    seen = nsdash_is(kubeconfig)
    assert seen == kubectl_is(kubeconfig, **variables)
    return seen


def new_account(cluster, name):
    cluster.make("ServiceAccount", name, "default")
    return cluster.account_token(name, "default")


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_all_four_impersonation_fields_are_obeyed_on_requests_and_watches(cluster, config):
    extra = {"example.test/why 100%": ["one", "two, three"], "scopes": ["view"]}
    user = {"token": cluster.token, "as": "zoë", "as-uid": "42", "as-groups": ["a", "b, c"], "as-user-extra": extra}
    path = config(user)
    assert both_are(path) == {
        "username": "zoë",
        "uid": "42",
        "groups": ["a", "b, c", "system:authenticated"],
        "extra": extra,
    }

    async def watch_and_patch():
        async with KubeClient(str(path)) as client:
            with pytest.raises(ApiError, match='User "zoë" cannot watch'):
                async with aclosing(client.watch("/api/v1/namespaces", {}, 1)) as events:
                    await anext(events)
            with pytest.raises(ApiError, match='User "zoë" cannot patch'):
                await client.request("PATCH", "/api/v1/namespaces/default", {})

    asyncio.run(watch_and_patch())


def test_a_whole_run_through_a_plugin_and_a_proxy_sends_nothing_as_the_stronger_identity(
    cluster, config, nsdash, tmp_path
):
    cluster.kubectl("apply", "-f", "-", stdin=nsdash.run("manifests").stdout)
    weaker = "system:serviceaccount:nsdash:nsdash"
    user = plugin(tmp_path / "login", prints(token=cluster.token)) | {"as": weaker}
    audit = cluster.folder / "audit.log"
    before = audit.read_text().count("\n")
    with Tunnel(cluster.port) as tunnel:
        nsdash.start(KUBECONFIG=config(user, proxy_url=f"socks5://{tunnel.address}"))
        cluster.namespace("tenant")
        nsdash.wait("tenant")
        nsdash.stop()
    assert cluster.our_names("tenant") == PROVISIONED and tunnel.asked
    entries = map(json.loads, audit.read_text().split("\n")[before:-1])
    ours = [each for each in entries if each.get("userAgent") == "nsdash" and each["stage"] != "RequestReceived"]
    assert {each["verb"] for each in ours} >= {"list", "watch", "create"}
    assert {each.get("impersonatedUser", {}).get("username") for each in ours} == {weaker}


def test_certificates_and_token_files_are_found_beside_the_kubeconfig(cluster, config, authority, tmp_path):
    certificate, key = authority.issue("holder")
    files = {"client-certificate": certificate, "client-key": key}
    relative = {field: os.path.relpath(path, tmp_path) for field, path in files.items()}
    inline = {f"{field}-data": b64encode(path.read_bytes()).decode() for field, path in files.items()}
    for user in (relative, inline):
        path = config(user, certificate_authority=os.path.relpath(cluster.certificate, tmp_path))
        assert both_are(path)["username"] == "holder"
    (tmp_path / "token").write_text(new_account(cluster, "filed") + "\n")
    assert both_are(config({"token": cluster.token, "tokenFile": "token"}))["username"] == f"{ACCOUNT}filed"


def test_the_server_is_trusted_only_as_the_kubeconfig_says(cluster, config, authority):
    admin = {"token": cluster.token}
    for fields in (
        {"certificate_authority": str(authority.certificate)},
        {"certificate_authority": None},
        {"tls_server_name": "wrong.localhost"},
    ):
        assert kubectl_is(config(admin, **fields)) is None
        with pytest.raises(ApiError, match="certificate verify failed"):
            nsdash_is(config(admin, **fields))
    for fields in ({"certificate_authority": None, "insecure_skip_tls_verify": True}, {"server": f"{cluster.server}/"}):
        assert both_are(config(admin, **fields))["username"] == "admin"


def test_of_several_files_the_first_wins_and_each_has_its_own_folder(cluster, config, tmp_path):
    (tmp_path / "team").mkdir()
    (tmp_path / "team" / "token").write_text(new_account(cluster, "first"))
    first = tmp_path / "team" / "config"
    first.write_text(json.dumps({"users": [{"name": "u", "user": {"tokenFile": "token"}}]}, indent="\t"))
    second = config({"token": cluster.token})
    assert nsdash_is(os.pathsep.join(map(str, (first, tmp_path / "absent", second))))["username"] == f"{ACCOUNT}first"


@pytest.mark.parametrize(("version", "cluster_info"), [(V1, True), (f"{V1}beta1", False)])
def test_a_plugin_is_given_what_kubectl_gives_it(cluster, config, tmp_path, version, cluster_info):
    user = plugin(
        tmp_path / "bin" / "login",
        f'printf "%s\\n" "$KUBERNETES_EXEC_INFO" >> "$1"\n{prints(version, token="$TOKEN")}',
        command="./bin/login",
        apiVersion=version,
        args=[str(tmp_path / "what it got")],
        env=[{"name": "TOKEN", "value": cluster.token}],
        provideClusterInfo=cluster_info,
    )
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "ours"}}]
    path = config(user, tls_server_name="kubernetes", disable_compression=True, extensions=extensions)
    assert both_are(path)["username"] == "admin"
    ours, theirs = map(json.loads, (tmp_path / "what it got").read_text().split())
    assert ours == theirs and ("cluster" in ours["spec"]) == cluster_info


def test_a_plugin_may_give_a_certificate_and_loses_to_a_written_token(cluster, config, authority, tmp_path):
    certificate, key = authority.issue("plugged")
    user = plugin(
        tmp_path / "login", prints(clientCertificateData=certificate.read_text(), clientKeyData=key.read_text())
    )
    assert both_are(config(user))["username"] == "plugged"
    assert both_are(config(user | {"token": cluster.token}))["username"] == "admin"


def test_a_plugin_runs_again_only_when_its_answer_expires(cluster, config, tmp_path):
    login, later = tmp_path / "login", new_account(cluster, "later")
    path = config(plugin(login, prints(token=cluster.token, expirationTimestamp=in_seconds(5))))

    async def live():
        async with KubeClient(str(path)) as client:
            assert (await who(client))["username"] == "admin"
            plugin(login, f"echo >> {tmp_path}/runs\n{prints(token=later, expirationTimestamp=in_seconds(3600))}")
            await becomes(client, f"{ACCOUNT}later")
            assert (await client.connect()).expires == pytest.approx(time.time() + 3600, abs=60)
            await asyncio.gather(*(who(client) for _ in range(20)))

    asyncio.run(live())
    assert (tmp_path / "runs").read_text() == "\n"


def test_a_renewal_that_fails_names_the_plugin_and_is_never_anonymous(cluster, config, tmp_path):
    login = tmp_path / "login"
    path = config(plugin(login, prints(token=cluster.token, expirationTimestamp=in_seconds(0))))

    async def live():
        async with KubeClient(str(path)) as client:
            plugin(login, "echo 'Your session ended' >&2; exit 1")
            with pytest.raises(ApiError, match="login failed with exit status 1: Your session ended"):
                async with asyncio.timeout(45):
                    while True:
                        assert (await who(client))["username"] == "admin"
            with pytest.raises(ApiError, match="Your session ended"):
                await who(client)
            plugin(login, prints(token=new_account(cluster, "again")))
            async with asyncio.timeout(45):
                while True:
                    try:
                        return await becomes(client, f"{ACCOUNT}again")
                    except ApiError as error:  # The failure may be remembered for a moment.
                        assert "Your session ended" in str(error)
                        await asyncio.sleep(0.05)

    asyncio.run(live())


def test_a_failing_plugin_stops_start_up_and_fails_doctor(config, nsdash, tmp_path):
    path = config(plugin(tmp_path / "login", "echo Trying >&2; echo 'Sign in again' >&2; exit 1"))
    started = nsdash.run("up", "--port", nsdash.port, KUBECONFIG=path)
    [line] = started.stderr.splitlines()
    assert started.returncode == 1 and f"exec plugin {tmp_path / 'login'} failed" in line and "Sign in again" in line
    examined = nsdash.run("doctor", "-o", "json", KUBECONFIG=path)
    [failed] = [check for check in json.loads(examined.stdout)["items"] if not check["ok"]]
    assert examined.returncode == 1 and failed["message"] in line and "manifests" not in failed["fix"]


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_a_proxy_resolves_the_name_and_learns_no_token(cluster, config, monkeypatch, scheme):
    user, target = {"token": cluster.token, "as": "weak", "as-groups": ["a", "b"]}, f"api.localhost:{cluster.port}"
    fields = {"server": f"https://{target}", "tls_server_name": "kubernetes"}
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    with Tunnel(cluster.port, "me:p@ss") as tunnel:
        proxy = f"{scheme}://me:p%40ss@{tunnel.address}"
        assert both_are(config(user, proxy_url=proxy, **fields))["username"] == "weak"
        monkeypatch.setenv("HTTPS_PROXY", proxy)
        assert both_are(config(user, **fields), HTTPS_PROXY=proxy)["username"] == "weak"
        assert set(tunnel.asked) == {target} and cluster.token.encode() not in tunnel.heard

        with pytest.raises(ApiError, match="certificate verify failed"):
            nsdash_is(config(user, server=f"https://{target}"))
        with pytest.raises(ApiError, match="Cannot reach") as refused:
            nsdash_is(config(user, proxy_url=f"{scheme}://me:hunter2@{tunnel.address}"))
        assert f"the proxy {scheme}://{tunnel.address} failed" in str(refused.value)
        assert "hunter2" not in str(refused.value)
    with pytest.raises(ApiError, match="Cannot reach"):
        nsdash_is(config(user, proxy_url=proxy))


def test_a_context_with_no_user_works_through_kubectl_proxy_and_only_there(cluster, config, tmp_path):
    port = free_port()
    command = [programs.find("kubectl"), "--kubeconfig", cluster.kubeconfig, "proxy", "--port", port]
    proxy = Process([*command, "--address=127.0.0.1"], tmp_path / "proxy.log", env={"HOME": str(tmp_path)})
    try:
        proxy.start(lambda: session().get(f"http://127.0.0.1:{port}/version").ok)
        assert both_are(write(tmp_path / "plain", {"server": f"http://127.0.0.1:{port}"}))["username"] == "admin"
    finally:
        proxy.stop()
    assert kubectl_is(config(None)) is None
    with pytest.raises(StartupError, match="no user with credentials"):
        nsdash_is(config(None))


@pytest.fixture
def pod_token(cluster, tmp_path, monkeypatch):
    """This process is as if in a pod, whose token is in the file returned."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(cluster.certificate))
    return tmp_path / "token"


def test_in_a_pod_a_rotated_token_is_taken_up_while_the_old_one_still_works(cluster, pod_token, monkeypatch):
    monkeypatch.setattr(identity, "TOKEN_FILE_LIFE", 0)
    pod_token.write_text(new_account(cluster, "before"))

    async def live():
        async with KubeClient("") as client:
            assert ((await who(client))["username"], client.server) == (f"{ACCOUNT}before", cluster.server)
            pod_token.write_text(new_account(cluster, "after"))
            await becomes(client, f"{ACCOUNT}after")

    asyncio.run(live())


def test_in_a_pod_a_refused_token_is_read_again(cluster, pod_token):
    pod_token.write_text("expired")

    async def live():
        async with KubeClient("") as client, asyncio.timeout(45):
            pod_token.write_text(cluster.token)
            while True:
                try:
                    return await who(client)
                except ApiError as error:
                    assert error.status == 401
                    await asyncio.sleep(0.05)

    assert asyncio.run(live())["username"] == "admin"


def test_in_a_pod_a_missing_token_or_another_authority_is_refused(cluster, pod_token, authority, monkeypatch):
    with pytest.raises(StartupError, match=r"service account cannot be used: .*token file does not exist"):
        asyncio.run(credentials.load("", ""))
    pod_token.write_text(cluster.token)
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(authority.certificate))
    with pytest.raises(ApiError, match="certificate verify failed"):
        nsdash_is("")
