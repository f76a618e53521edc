"""Chooses the proxy that kubectl would use, and connects through it.

The `kubernetes` package matches the entries of NO_PROXY. Its asyncio client cannot use a SOCKS proxy.
"""

import asyncio
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from python_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError, ProxyType
from python_socks.async_.asyncio import Proxy
from yarl import URL

from controller.kube.kubeconfig import Unusable

SOCKS_SCHEMES = ("socks5", "socks5h")
DEFAULT_SOCKS_PORT = 1080


class ProxyFailure(aiohttp.ClientError):
    """The proxy failed, and not the API server behind it. The message leaves out the proxy's user and password."""

    def __init__(self, proxy: URL, cause: str) -> None:
        super().__init__(f"the proxy {proxy.with_user(None)} failed: {cause}")


def choose(server: URL, proxy_url: str, variables: Mapping[str, str]) -> URL | None:
    """The kubeconfig's `proxy-url` always wins. Otherwise HTTPS_PROXY or HTTP_PROXY applies, unless NO_PROXY does."""
    if proxy_url:
        return _parse("`proxy-url`", proxy_url)
    name = f"{server.scheme}_proxy".upper()
    proxy = variables.get(name) or variables.get(name.lower())
    if not proxy or _bypasses_proxy(server, variables.get("NO_PROXY") or variables.get("no_proxy") or ""):
        return None
    return _parse(name, proxy if "://" in proxy else f"http://{proxy}")


@contextmanager
def http_proxy_errors(proxy: URL | None) -> Iterator[None]:
    """Raise ProxyFailure when an HTTP proxy fails. aiohttp's error for a refused CONNECT quotes the password."""
    try:
        yield
    except aiohttp.ClientHttpProxyError as error:
        assert proxy
        raise ProxyFailure(proxy, f"it answered {error.status}") from None
    except aiohttp.ClientProxyConnectionError:
        assert proxy
        raise ProxyFailure(proxy, "it accepts no connection") from None


def _parse(setting: str, text: str) -> URL:
    with suppress(ValueError):
        proxy = URL(text.strip())
        if proxy.host and proxy.scheme in ("http", "https", *SOCKS_SCHEMES):
            return proxy
    raise Unusable(f"{setting} is not an http://, https:// or socks5:// address")


def _bypasses_proxy(server: URL, no_proxy: str) -> bool:
    # Importing the package takes 0.2 s, which a start without a proxy need not pay.
    from kubernetes.client.rest import should_bypass_proxies

    host = server.raw_host or ""
    address = _ip_address(host)
    if host == "localhost" or (address and address.is_loopback):  # The package has no exception for loopback.
        return True
    # The package does not know the form `*.example.com`, and matches a port only if the URL spells it out.
    entries = [entry.strip() for entry in no_proxy.lower().replace("*.", ".").split(",")]
    url = f"//{server.host_subcomponent}:{server.port}"
    for entry in entries:
        name = entry.partition(":")[0]
        # Unlike kubectl, the package lets `.example.com` match example.com itself, and `2.3` match 10.1.2.3.
        is_false_match = name == f".{host}" or (address and host.endswith(f".{name.lstrip('.')}"))
        if not is_false_match and should_bypass_proxies(url, entry):
            return True
    return False


def _ip_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


class SocksConnector(aiohttp.BaseConnector):
    """aiohttp has no SOCKS support, and the aiohttp-socks package ignores a request's `server_hostname`."""

    def __init__(self, proxy: URL, tls: ssl.SSLContext) -> None:
        super().__init__(limit=0)
        self._proxy_url, self._tls = proxy, tls

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> ResponseHandler:
        url, host = self._proxy_url, req.url.raw_host or ""
        port = url.port or DEFAULT_SOCKS_PORT
        proxy = Proxy(ProxyType.SOCKS5, url.host or "", port, url.user, url.password, rdns=True)
        try:
            tunnel = await proxy.connect(host, req.port or 0, timeout.sock_connect)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError) as error:
            raise ProxyFailure(url, str(getattr(error, "strerror", None) or error)) from None
        tls: dict[str, Any] = {"ssl": self._tls, "server_hostname": req.server_hostname or host} if req.is_ssl() else {}
        async with asyncio.timeout(timeout.sock_connect):
            _, protocol = await self._loop.create_connection(self._factory, sock=tunnel, **tls)
        return protocol
