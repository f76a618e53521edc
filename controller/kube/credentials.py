"""Finds the cluster and its credentials, in a kubeconfig or inside a pod, and builds a connection from them.

Inside a pod, the `kubernetes` package finds them. Its kubeconfig loader is not used, because it can end up as another
user or on another cluster than kubectl does. `kubeconfig.py`, `identity.py`, `plugins.py` and `proxies.py` each name
the gaps that they fill, and tests/controller/kube/test_kubernetes_package_gaps.py fails when the package closes one.
"""

import os
import ssl
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
from yarl import URL

from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.kube import proxies
from controller.kube.identity import Headers, UserCredentials, load_user_credentials
from controller.kube.kubeconfig import Cluster, ResolvedContext, Unusable, User, read_file_or_data, resolve_context


@dataclass(frozen=True, eq=False)
class Connection:
    """An HTTP session with one API server, as one user. Refreshing the credentials makes a new `Connection`."""

    server: str
    context: str  # The name of the kubeconfig's context. It is empty in a pod.
    namespace: str  # The context's default namespace, if it has one.
    expires: float | None  # When the credentials expire, in seconds since 1970.
    _session: aiohttp.ClientSession
    _auth_headers: Headers = field(repr=False)
    _tls_server_name: str | None
    _proxy: URL | None = field(repr=False)

    async def send(
        self, method: str, path: str, *, body: bytes | None, headers: dict[str, str], timeout: aiohttp.ClientTimeout
    ) -> aiohttp.ClientResponse:
        """Send one request with the user's credentials and impersonation headers."""
        with proxies.http_proxy_errors(self._proxy):
            return await self._session.request(
                method,
                URL(self.server + path, encoded=True),
                data=body,
                # Not on the session: aiohttp copies a session's headers into CONNECT, where a proxy can read them.
                headers=[*headers.items(), *self._auth_headers],
                timeout=timeout,
                server_hostname=self._tls_server_name,
                allow_redirects=False,
            )

    async def close(self) -> None:
        await self._session.close()


async def load(kubeconfig: str, context: str) -> Connection:
    """Read the credentials. If they are unusable, raises StartupError and does not fall back to any other user."""
    in_pod = not kubeconfig and not context and "KUBERNETES_SERVICE_HOST" in os.environ
    paths = kubeconfig or os.path.join("~", ".kube", "config")
    source = "The pod's service account" if in_pod else f"The kubeconfig {paths}"
    try:
        return await _connect(_in_cluster_context() if in_pod else resolve_context(_existing_files(paths), context))
    except (Unusable, OSError) as error:
        raise StartupError(f"{source} cannot be used: {one_line(error).rstrip('.')}.") from None
    except (ValueError, TypeError) as error:  # The message of such an error may quote a secret, so it is left out.
        raise StartupError(f"{source} cannot be used: it holds a malformed value ({type(error).__name__}).") from None


def _existing_files(paths: str) -> list[Path]:
    files = [Path(os.path.expanduser(path)) for path in paths.split(os.pathsep) if path]
    files = [file for file in files if file.exists()]
    if not files:
        raise StartupError(f"No kubeconfig at {paths}. Pass --kubeconfig, or try `nsdash demo`.")
    return files


def _in_cluster_context() -> ResolvedContext:
    # Importing the package takes 0.2 s, which a start outside a pod need not pay.
    from kubernetes.aio.client.configuration import Configuration
    from kubernetes.aio.config import ConfigException, incluster_config

    configuration = Configuration()
    try:
        incluster_config.load_incluster_config(configuration, try_refresh_token=False)
    except ConfigException as error:
        raise Unusable(one_line(error)) from None
    cluster = Cluster.model_validate({"server": configuration.host, "certificate-authority": configuration.ssl_ca_cert})
    # As a `tokenFile`, the pod's token is refreshed in the same way as any other.
    return ResolvedContext("", cluster, User.model_validate({"tokenFile": incluster_config.SERVICE_TOKEN_FILENAME}))


async def _connect(context: ResolvedContext) -> Connection:
    cluster = context.cluster
    proxy = proxies.choose(_server_url(cluster), cluster.proxy_url, os.environ)
    ca = read_file_or_data("certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data)
    tls = _tls_context(cluster, ca)
    user = await load_user_credentials(context.user, cluster, ca)
    if user.certificate:
        _load_client_certificate(tls, user)
    return Connection(
        server=cluster.server.rstrip("/"),
        context=context.name,
        namespace=context.namespace,
        expires=user.expires,
        _session=_new_session(cluster, tls, proxy),
        _auth_headers=user.headers,
        _tls_server_name=cluster.tls_server_name or None,
        _proxy=proxy,
    )


def _server_url(cluster: Cluster) -> URL:
    with suppress(ValueError):
        server = URL(cluster.server)
        if server.user or server.password:
            raise Unusable("its `server` holds a user name or password; put credentials under `user`")
        if server.scheme in ("http", "https") and server.host:
            return server
    raise Unusable("its cluster has no http(s) address in `server`")


def _tls_context(cluster: Cluster, ca: bytes) -> ssl.SSLContext:
    if ca and cluster.insecure_skip_tls_verify:
        raise Unusable("it has both `certificate-authority` and `insecure-skip-tls-verify`; keep one")
    try:
        # Given a CA, Python leaves out the system's CAs. It accepts only ASCII, which a bundle's comments need not be.
        tls = ssl.create_default_context(cadata=ca.decode("ascii", "ignore") if ca else None)
    except ssl.SSLError:
        raise Unusable("`certificate-authority` holds no PEM certificate") from None
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Cluster CAs often lack the extensions that Python 3.13 requires.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The CA may be an intermediate one.
    if cluster.insecure_skip_tls_verify:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls


def _load_client_certificate(tls: ssl.SSLContext, user: UserCredentials) -> None:
    # `ssl` reads a key only from a file. This one is deleted at once; the package leaves its copy until the process
    # exits, and for good if the process is killed.
    with tempfile.NamedTemporaryFile() as file:
        file.write(user.certificate)
        file.flush()
        try:
            tls.load_cert_chain(file.name, password="")  # With no password, an encrypted key would prompt for one.
        except ssl.SSLError:
            source = user.certificate_source
            raise Unusable(f"{source} is not a PEM certificate with its own, unencrypted key") from None


def _new_session(cluster: Cluster, tls: ssl.SSLContext, proxy: URL | None) -> aiohttp.ClientSession:
    """The pool has no limit, because `KubeClient` limits requests and each watch needs a connection of its own."""
    headers = {"User-Agent": "nsdash"}
    if cluster.disable_compression:
        headers["Accept-Encoding"] = "identity"
    connector: aiohttp.BaseConnector
    if proxy and proxy.scheme in proxies.SOCKS_SCHEMES:
        connector, http_proxy = proxies.SocksConnector(proxy, tls), None
    else:
        connector, http_proxy = aiohttp.TCPConnector(ssl=tls, limit=0), proxy
    return aiohttp.ClientSession(
        connector=connector, proxy=http_proxy, headers=headers, cookie_jar=aiohttp.DummyCookieJar()
    )
