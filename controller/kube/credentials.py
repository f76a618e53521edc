"""Finds the cluster and its credentials, from a kubeconfig or from inside a pod, and opens a session with them."""

import os
import ssl
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from yarl import URL

from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.kube import proxies
from controller.kube.identity import Headers, Identity, establish
from controller.kube.kubeconfig import Choice, Cluster, Unusable, User, choose, content


@dataclass(frozen=True)
class Credentials:
    server: str
    context: str  # Empty inside a pod.
    session: aiohttp.ClientSession  # Every request through it carries the identity, impersonation included.
    server_name: str | None  # For TLS, where it differs from the address.
    expires: float | None = None
    namespace: str = ""  # The context's.


async def load(kubeconfig: str, context: str) -> Credentials:
    """Read the credentials afresh. Raises StartupError, and never falls back to a lesser or another identity."""
    in_pod = not kubeconfig and not context and "KUBERNETES_SERVICE_HOST" in os.environ
    paths = kubeconfig or os.path.join("~", ".kube", "config")
    source = "The pod's service account" if in_pod else f"The kubeconfig {paths}"
    try:
        return await _open(_service_account() if in_pod else choose(_files(paths), context))
    except (Unusable, OSError) as error:
        raise StartupError(f"{source} cannot be used: {one_line(error).rstrip('.')}.") from None
    except (ValueError, TypeError) as error:  # Its message may quote a secret.
        raise StartupError(f"{source} cannot be used: it holds a malformed value ({type(error).__name__}).") from None


def _files(paths: str) -> list[Path]:
    files = [Path(os.path.expanduser(path)) for path in paths.split(os.pathsep) if path]
    files = [file for file in files if file.exists()]
    if not files:
        raise StartupError(f"No kubeconfig at {paths}. Pass --kubeconfig, or try `nsdash demo`.")
    return files


def _service_account() -> Choice:
    # Imported here, since only a pod needs them and they are a tenth of a start.
    from kubernetes.aio.client.configuration import Configuration
    from kubernetes.aio.config import ConfigException, incluster_config

    found = Configuration()
    try:
        incluster_config.load_incluster_config(found, try_refresh_token=False)
    except ConfigException as error:
        raise Unusable(one_line(error)) from None
    cluster = Cluster.model_validate({"server": found.host, "certificate-authority": found.ssl_ca_cert})
    return Choice("", cluster, User.model_validate({"tokenFile": incluster_config.SERVICE_TOKEN_FILENAME}))


async def _open(choice: Choice) -> Credentials:
    cluster = choice.cluster
    server = _server(cluster)
    proxy = proxies.choose(server, cluster.proxy_url, os.environ)
    authority = content("certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data)
    tls = _trust(cluster, authority)
    identity = await establish(choice.user, cluster, authority)
    if identity.certificate:
        _present(tls, identity)
    headers = {"User-Agent": "nsdash", "Content-Type": "application/json"}
    if cluster.disable_compression:
        headers["Accept-Encoding"] = "identity"
    session = _session(tls, proxy, headers, identity.headers)
    return Credentials(
        cluster.server.rstrip("/"),
        choice.context,
        session,
        cluster.tls_server_name or None,
        identity.expires,
        choice.namespace,
    )


def _server(cluster: Cluster) -> URL:
    with suppress(ValueError):
        server = URL(cluster.server)
        if server.user or server.password:
            raise Unusable("its `server` holds a user name or password; put credentials under `user`")
        if server.scheme in ("http", "https") and server.host:
            return server
    raise Unusable("its cluster has no http(s) server address")


def _trust(cluster: Cluster, authority: bytes) -> ssl.SSLContext:
    if authority and cluster.insecure_skip_tls_verify:
        raise Unusable("it has both `certificate-authority` and `insecure-skip-tls-verify`; keep one")
    try:
        # With an authority, the system's own are not trusted. Comments in a bundle need not be ASCII.
        tls = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") if authority else None)
    except ssl.SSLError:
        raise Unusable("`certificate-authority` holds no PEM certificate") from None
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Cluster CAs often lack what Python 3.13 asks.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The authority may be an intermediate one.
    if cluster.insecure_skip_tls_verify:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls


def _present(tls: ssl.SSLContext, identity: Identity) -> None:
    # `ssl` reads a key only from a file. Without a password, it would prompt for one.
    with tempfile.NamedTemporaryFile() as file:
        file.write(identity.certificate)
        file.flush()
        try:
            tls.load_cert_chain(file.name, password="")
        except ssl.SSLError:
            source = identity.certificate_source
            raise Unusable(f"{source} is not a PEM certificate with its own, unencrypted key") from None


def _session(
    tls: ssl.SSLContext, proxy: URL | None, headers: dict[str, str], identity: Headers
) -> aiohttp.ClientSession:
    """Connections have no limit here: the client bounds requests, and not watches."""
    jar = aiohttp.DummyCookieJar()
    if proxy and proxy.scheme not in proxies.SOCKS:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=0),
            headers=headers,
            proxy=proxy,
            middlewares=[proxies.behind_http_proxy(proxy, identity)],
            cookie_jar=jar,
        )
    connector = proxies.SocksConnector(proxy, tls) if proxy else aiohttp.TCPConnector(ssl=tls, limit=0)
    return aiohttp.ClientSession(connector=connector, headers=[*headers.items(), *identity], cookie_jar=jar)
