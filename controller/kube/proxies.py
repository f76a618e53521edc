"""Chooses the proxy that kubectl would, and connects through it."""

import asyncio
import ssl
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from python_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError, ProxyType
from python_socks.async_.asyncio import Proxy
from yarl import URL

from controller.kube.kubeconfig import Unusable

SOCKS = ("socks5", "socks5h")
SOCKS_PORT = 1080


def choose(server: URL, proxy_url: str, variables: Mapping[str, str]) -> URL | None:
    """The kubeconfig's `proxy-url` always applies. The variables apply neither to loopback nor to NO_PROXY."""
    if proxy_url:
        return _parse("`proxy-url`", proxy_url)
    name = f"{server.scheme}_proxy".upper()
    proxy = variables.get(name) or variables.get(name.lower())
    if not proxy or _is_exempt(server, variables.get("NO_PROXY") or variables.get("no_proxy") or ""):
        return None
    return _parse(name, proxy if "://" in proxy else f"http://{proxy}")


def _parse(name: str, text: str) -> URL:
    with suppress(ValueError):
        proxy = URL(text.strip())
        if proxy.host and proxy.scheme in ("http", "https", *SOCKS):
            return proxy
    raise Unusable(f"{name} is not an http://, https:// or socks5:// address")


def _is_exempt(server: URL, no_proxy: str) -> bool:
    host = server.raw_host or ""
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    return any(_covers(entry.strip(), host, server.port) for entry in no_proxy.lower().split(","))


def _covers(entry: str, host: str, port: int | None) -> bool:
    """An entry is `*`, a network, or an address or a domain with an optional port. Names are never resolved."""
    if entry == "*":
        return True
    address = _address(host)
    with suppress(ValueError):
        network = ip_network(entry, strict=False)
        return address is not None and address in network
    name, colon, wanted_port = entry.rpartition(":")
    if not colon:
        name = entry
    elif wanted_port != str(port):
        return False
    if address:
        return address == _address(name.strip("[]"))
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return bool(name) and (host == name or host.endswith(f".{name}"))


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


class SocksConnector(aiohttp.BaseConnector):
    """aiohttp has no SOCKS, and aiohttp-socks ignores the server name that a request asks TLS to check."""

    def __init__(self, proxy: URL, tls: ssl.SSLContext) -> None:
        super().__init__(limit=0)
        self._socks, self._tls = proxy, tls

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> ResponseHandler:
        socks, host = self._socks, req.url.raw_host or ""
        proxy = Proxy(ProxyType.SOCKS5, socks.host or "", socks.port or SOCKS_PORT, socks.user, socks.password, True)
        try:
            tunnel = await proxy.connect(host, req.port or 0, timeout.sock_connect)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError) as error:
            raise _failure(req, socks, str(getattr(error, "strerror", None) or error)) from None
        tls: dict[str, Any] = {"ssl": self._tls, "server_hostname": req.server_hostname or host} if req.is_ssl() else {}
        async with asyncio.timeout(timeout.sock_connect):
            _, protocol = await self._loop.create_connection(self._factory, sock=tunnel, **tls)
        return protocol


def behind_http_proxy(proxy: URL, headers: list[tuple[str, str]]) -> aiohttp.ClientMiddlewareType:
    """Keeps each side's secrets from the other.

    aiohttp copies a session's own headers into the CONNECT request, which would hand the cluster's token to the proxy,
    so they are added to each request instead. Its error for a refused CONNECT quotes the proxy's password.
    """

    async def send(request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        request.headers.extend(headers)
        try:
            return await handler(request)
        except aiohttp.ClientHttpProxyError as error:
            raise _failure(request, proxy, f"it answered {error.status}") from None
        except aiohttp.ClientProxyConnectionError:
            raise _failure(request, proxy, "it accepts no connection") from None

    return send


def _failure(request: aiohttp.ClientRequest, proxy: URL, cause: str) -> aiohttp.ClientProxyConnectionError:
    said = f"the proxy {proxy.with_user(None)} failed: {cause}"
    return aiohttp.ClientProxyConnectionError(request.connection_key, OSError(0, said))
