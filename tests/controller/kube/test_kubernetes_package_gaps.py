"""The gaps in the `kubernetes` package that justify nsdash's own credentials code. Nothing here connects anywhere.

Each test asserts what the package does wrong. When one fails after an upgrade, the package has closed that gap: see
whether the code in controller/kube/ that fills it can be deleted.
"""

import asyncio
import json
import os
from base64 import b64encode
from pathlib import Path

import pytest
import yaml
from kubernetes.aio.client import Configuration
from kubernetes.aio.config import ConfigException, load_kube_config
from kubernetes.client.rest import should_bypass_proxies

from tests.support.kubeconfigs import plugin, prints, write

CLUSTER = {"server": "https://127.0.0.1:1"}


@pytest.fixture
def load(tmp_path):
    def load_files(*paths):
        loaded = Configuration()
        files = os.pathsep.join(map(str, paths))
        asyncio.run(load_kube_config(files, None, loaded, persist_config=False, temp_file_path=str(tmp_path)))
        return loaded

    return load_files


@pytest.fixture
def load_user(load, tmp_path):
    return lambda user, cluster=None: load(write(tmp_path / "config", CLUSTER | (cluster or {}), user))


def test_it_ignores_impersonation(load_user):
    loaded = load_user({"token": "strong", "as": "impersonated"})
    assert loaded.api_key == {"BearerToken": "Bearer strong"}
    assert "impersonated" not in repr(vars(loaded))


def test_it_takes_the_current_context_from_the_last_file(load, tmp_path):
    first = write(tmp_path / "first", CLUSTER, {"token": "any"})
    last = tmp_path / "last"
    config = {
        "current-context": "other",
        "contexts": [{"name": "other", "context": {"cluster": "other", "user": "u"}}],
        "clusters": [{"name": "other", "cluster": {"server": "https://127.0.0.1:2"}}],
    }
    last.write_text(yaml.safe_dump(config))
    assert load(first, last).host == "https://127.0.0.1:2"


def test_it_stops_verifying_the_server_for_a_quoted_false(load_user):
    assert load_user({"token": "any"}, {"insecure-skip-tls-verify": "false"}).verify_ssl is False


def test_its_errors_quote_tokens(load, tmp_path):
    path = write(tmp_path / "config", CLUSTER, {"token": "hunter2"})
    path.write_text(path.read_text().replace("  user:\n", "  usr:\n"))
    with pytest.raises(ConfigException, match="hunter2"):
        load(path)


def test_it_chooses_among_credentials_in_the_opposite_order_to_kubectl(load_user, tmp_path):
    (tmp_path / "token").write_text("from-file")
    login = plugin(tmp_path / "login", prints(token="from-plugin"))
    assert load_user({"token": "inline", "tokenFile": "token"}).api_key == {"BearerToken": "Bearer inline"}
    assert load_user({"token": "inline"} | login).api_key == {"BearerToken": "Bearer from-plugin"}


def test_it_keeps_the_line_break_of_a_token_file_and_never_reads_the_file_again(load_user, tmp_path):
    (tmp_path / "token").write_text("from-file\n")
    loaded = load_user({"tokenFile": "token"})
    assert loaded.api_key == {"BearerToken": "Bearer from-file\n"}
    assert loaded.refresh_api_key_hook is None


def test_it_leaves_a_client_key_in_a_temporary_file(load_user):
    data = b64encode(b"a private key").decode()
    loaded = load_user({"client-certificate-data": data, "client-key-data": data})
    assert Path(loaded.key_file).read_text() == "a private key"


def test_it_logs_a_failed_plugins_stderr_and_goes_on_without_credentials(load_user, tmp_path, caplog):
    assert load_user(plugin(tmp_path / "login", "echo hunter2 >&2; exit 1")).api_key == {}
    assert "hunter2" in caplog.text


def test_it_does_not_find_a_plugin_beside_the_kubeconfig(load_user, tmp_path):
    assert load_user(plugin(tmp_path / "login", prints(token="any"), command="./login")).api_key == {}


def test_it_gives_a_plugin_no_cluster_info(load_user, tmp_path):
    script = f'printf "%s" "$KUBERNETES_EXEC_INFO" > {tmp_path}/received\n{prints(token="any")}'
    load_user(plugin(tmp_path / "login", script, provideClusterInfo=True))
    assert "cluster" not in json.loads((tmp_path / "received").read_text())["spec"]


@pytest.mark.parametrize(
    ("server", "no_proxy", "kubectl_bypasses"),
    [
        ("localhost", "", True),
        ("api.example.test", "*.example.test", True),
        ("api.example.test", "example.test:443", True),
        ("example.test", ".example.test", False),
        ("10.1.2.3", "2.3", False),
    ],
)
def test_it_reads_some_forms_of_no_proxy_differently(server, no_proxy, kubectl_bypasses):
    assert should_bypass_proxies(f"https://{server}", no_proxy) != kubectl_bypasses
