"""One REDIS_URL means the same to Celery, the channel layer and `doctor`, on a real Valkey that speaks only TLS."""

import asyncio
import json
import socket

import pytest
from channels_redis.utils import create_pool
from kombu import Connection
from redis import Redis
from redis.asyncio import Redis as AsyncRedis

from controller.basics.errors import StartupError
from controller.config.environment import Environment
from controller.sandbox.processes import Process, free_port
from nsdash.config import backends
from tests.support.certificates import Authority
from tests.support.production import Production


@pytest.fixture(scope="module")
def valkey(services, tmp_path_factory):
    """The values for the addresses below. There are two servers, and one asks for a client certificate."""
    folder = tmp_path_factory.mktemp("valkey")
    authority, stranger = Authority(folder), Authority(folder, "stranger")
    certificate, key = authority.issue("valkey")
    ports = {"no": free_port(), "yes": free_port()}
    servers = []
    try:
        for asks, port in ports.items():
            options = {
                "bind": "127.0.0.1",
                "port": 0,
                "tls-port": port,
                "tls-cert-file": certificate,
                "tls-key-file": key,
                "tls-ca-cert-file": authority.certificate,
                "tls-auth-clients": asks,
            }
            flags = [part for name, value in options.items() for part in (f"--{name}", value)]
            servers.append(Process([services.programs / "valkey-server", *flags], folder / "log", cwd=folder, env={}))
            servers[-1].start(lambda port=port: socket.create_connection(("127.0.0.1", port)).close() is None)
        yield {
            "at": f"127.0.0.1:{ports['no']}/1",
            "misnamed": f"localhost:{ports['no']}/1",
            "mutual": f"127.0.0.1:{ports['yes']}/1",
            "ca": f"ssl_ca_certs={authority.certificate}",
            "stranger": f"ssl_ca_certs={stranger.certificate}",
            "client": f"ssl_certfile={certificate}&ssl_keyfile={key}",
        }
    finally:
        for server in servers:
            server.stop()


def read(url):
    variables = {"DATABASE_URL": "postgres://127.0.0.1:1/db", "REDIS_URL": url, "NSDASH_SECRET_KEY": "k"}
    return backends.read_services(Environment(variables)).redis_url


def as_celery(url):
    with Connection(backends.broker_url(url)) as connection:
        connection.ensure_connection(max_retries=0)
        return connection.default_channel.client.ping()


def as_the_layer(url):
    async def ping():
        [host] = backends.redis_layer(url)["CONFIG"]["hosts"]
        async with AsyncRedis.from_pool(create_pool(host)) as client:
            return await client.ping()

    return asyncio.run(ping())


def as_doctor(url):
    with Redis.from_url(url) as client:
        return client.ping()


CLIENTS = (as_celery, as_the_layer, as_doctor)


@pytest.mark.parametrize(
    "address",
    [
        "rediss://{at}?{ca}",
        "rediss://{at}?ssl_cert_reqs=CERT_REQUIRED&{ca}",
        "rediss://{at}?ssl_cert_reqs=required&{ca}",
        "rediss://{at}?ssl_cert_reqs=CERT_OPTIONAL&{ca}",
        "rediss://{at}?ssl_cert_reqs=optional&{ca}",
        "rediss://{at}?ssl_cert_reqs=CERT_NONE",
        "rediss://{at}?ssl_cert_reqs=none",
        "valkeys://{at}?ssl_cert_reqs=CERT_REQUIRED&{ca}",
        "rediss://{misnamed}?{ca}&ssl_check_hostname=False",
        "rediss://{misnamed}?{ca}&ssl_check_hostname=0",
        "rediss://{mutual}?{ca}&{client}",
    ],
)
def test_every_client_takes_every_spelling(valkey, address):
    url = read(address.format(**valkey))
    assert [client(url) for client in CLIENTS] == [True] * 3


@pytest.mark.parametrize(
    "address",
    [
        "rediss://{at}",
        "REDISS://{at}",
        "rediss://{at}?ssl_cert_reqs=",
        "rediss://{at}?ssl_cert_reqs=CERT_REQUIRED",
        "rediss://{at}?ssl_cert_reqs=Required",
        "rediss://{at}?ssl_cert_reqs=CERT_OPTIONAL",
        "rediss://{at}?ssl_cert_reqs=CERT_REQUIRED&{stranger}",
        "rediss://{misnamed}?ssl_cert_reqs=CERT_REQUIRED&{ca}",
    ],
)
def test_every_client_refuses_an_untrusted_server(valkey, address):
    url = read(address.format(**valkey))
    for client in CLIENTS:
        with pytest.raises(Exception, match="certificate verify failed"):
            client(url)


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("rediss://:hunter2@127.0.0.1:1?ssl_cert_reqs=yes", "ssl_cert_reqs is required, optional or none"),
        ("rediss://:hunter2@127.0.0.1:1?ssl_ca_cert=a", "'ssl_ca_cert', which nsdash does not support"),
        ("rediss://:hunter2@127.0.0.1:1?ssl_ca_certs=/nonexistent", "ssl_ca_certs='/nonexistent', which cannot"),
        ("redis://:hunter2@127.0.0.1:1?ssl_cert_reqs=required", "must start with rediss://"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_named(address, said):
    with pytest.raises(StartupError, match=said) as caught:
        read(address)
    assert "hunter2" not in str(caught.value)


def test_production_runs_on_it_and_a_live_update_arrives(valkey, cluster, services, tmp_path):
    def broker_check(**settings):
        checks = json.loads(app.run("doctor", "-o", "json", **settings).stdout)["items"]
        return next(check for check in checks if check["name"] == "broker")

    url = "rediss://{at}?ssl_cert_reqs=CERT_REQUIRED&{ca}".format(**valkey)
    with Production(tmp_path, cluster.kubeconfig, services, workers=1, REDIS_URL=url) as app:
        with app.start().socket() as updates:
            cluster.namespace("over-tls")
            seen = []
            while ("over-tls", "active") not in seen:
                seen = [(each["name"], each["phase"]) for each in json.loads(updates.recv(30)).get("namespaces", ())]
        with Redis.from_url(read(url)) as client:
            assert {"cmdstat_lpush", "cmdstat_brpop", "cmdstat_publish"} <= set(client.info("commandstats"))
        assert broker_check()["status"] == "ok"
        untrusted = broker_check(REDIS_URL="rediss://{at}?ssl_cert_reqs=CERT_REQUIRED&{stranger}".format(**valkey))
        assert not untrusted["ok"] and "certificate verify failed" in untrusted["message"]
