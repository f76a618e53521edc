"""Sends JSON requests to the API server, with limits on their number, their duration and their retries."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import aiohttp
import orjson

from controller.basics import counters
from controller.basics.text import one_line
from controller.findings import FailureReason, WaitReason
from controller.kube.content import mask_request_values
from controller.kube.credentials import Connection
from controller.kube.deadline import deadline_paused
from controller.kube.discovery import Discovery
from controller.kube.errors import ApiError, ConnectionFailed
from controller.kube.paths import Manifest
from controller.kube.proxies import ProxyFailure
from controller.kube.refresh import CredentialRefresher
from controller.kube.reviews import SelfAccessCache
from controller.kube.throttle import MAX_RETRY_AFTER_SECONDS, Throttle

CONNECT_TIMEOUT_SECONDS = 5
REQUEST_TIMEOUT_SECONDS = 20
WATCH_GRACE_SECONDS = 5  # How long past `timeoutSeconds` the client waits for the server to end a watch.
PAGE_SIZE = 500
RETRIES_AFTER_429 = 3

# ValueError is what parsing a truncated JSON response raises.
_TRANSPORT_ERRORS = (aiohttp.ClientError, OSError, ValueError)
_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
_METADATA_ONLY_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class _Request:
    method: str
    path: str
    body: Manifest | None = None
    accept: str = ""
    timeout: float = REQUEST_TIMEOUT_SECONDS
    is_watch: bool = False
    is_relayed: bool = False  # A pod or a kubelet answers it, so a 429 says nothing about the API server.

    @property
    def verb(self) -> str:
        return "WATCH" if self.is_watch else self.method


class KubeClient:
    """Use it on one event loop. Other threads may read its properties. A failed request raises ApiError."""

    def __init__(self, kubeconfig: str, context: str = "", concurrency: int = 32) -> None:
        self._credentials = CredentialRefresher(kubeconfig, context)
        self._throttle = Throttle()
        self._concurrency = concurrency
        self._semaphore = asyncio.Semaphore(concurrency)
        self._pending = 0  # Requests that are in flight or waiting for the semaphore. Watches do not count.
        self.discovery = Discovery(self)
        self.rights = SelfAccessCache(self)

    async def __aenter__(self) -> "KubeClient":
        await self.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def connect(self) -> Connection:
        """Load the credentials if that has not been done, without sending a request. Raises StartupError."""
        return await self._credentials.connect()

    async def close(self) -> None:
        await self._credentials.close()

    @property
    def context(self) -> str:
        """The name of the kubeconfig's context. It is empty in a pod."""
        return self._credentials.context

    @property
    def server(self) -> str:
        """The API server's URL. It is empty before `connect`."""
        connection = self._credentials.current
        return connection.server if connection else ""

    @property
    def is_queueing(self) -> bool:
        """True if some requests are waiting because the limit on concurrency has been reached."""
        return self._pending > self._concurrency

    @property
    def is_congested(self) -> bool:
        """True if callers should start no new work, because its requests would only wait in this client."""
        return self._pending > 4 * self._concurrency or self._throttle.is_paused

    @property
    def seconds_throttled(self) -> float:
        """Seconds for which the server has answered every request of some verb with 429."""
        return self._throttle.seconds_throttled

    async def request(self, method: str, path: str, body: Manifest | None = None, *, accept: str = "") -> Manifest:
        """Send one request and return the parsed response. The body of a PATCH is a JSON merge patch."""
        self._pending += 1
        try:
            with deadline_paused():
                async with self._semaphore:
                    return await self._fetch_json(_Request(method, path, body, accept))
        finally:
            self._pending -= 1

    async def find(self, path: str) -> Manifest | None:
        """GET an object, or return None if the server answers 404."""
        try:
            return await self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(
        self, path: str, query: Mapping[str, str], *, names_only: bool = False
    ) -> AsyncGenerator[Manifest, None]:
        """List a collection, and yield each page. With `names_only`, the items have only their metadata."""
        accept = _METADATA_ONLY_LIST if names_only else ""
        page_query = {**query, "limit": str(PAGE_SIZE)}
        while True:
            page = await self.request("GET", f"{path}?{urlencode(page_query)}", accept=accept)
            if "items" not in page or "metadata" not in page:
                raise ApiError(0, WaitReason.API_UNREACHABLE, f"The response to GET {path} is not a Kubernetes list")
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            page_query["continue"] = token

    async def watch(
        self, path: str, query: Mapping[str, str], seconds: int, *, names_only: bool = False
    ) -> AsyncGenerator[Manifest | None, None]:
        """Send one watch request that lasts `seconds`. Yields None once the server has accepted it, then each event.

        The server sends nothing while no object changes, so silence does not show that the connection is dead. The
        client gives up only when the server fails to end the watch on time.
        """
        query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        accept = _METADATA_ONLY if names_only else ""
        request = _Request(
            "GET", f"{path}?{urlencode(query)}", accept=accept, timeout=seconds + WATCH_GRACE_SECONDS, is_watch=True
        )
        try:
            async with await self._send_with_retries(request) as response:
                yield None
                partial_line = b""
                async for chunk in response.content.iter_any():
                    *lines, partial_line = (partial_line + chunk).split(b"\n")
                    for line in filter(None, lines):
                        yield orjson.loads(line)
        except _TRANSPORT_ERRORS as error:
            raise self._unreachable_error(error) from None

    async def stream(self, path: str, timeout: float) -> AsyncGenerator[bytes, None]:
        """GET something that is not JSON, such as a pod's log, and yield its body in pieces."""
        try:
            async with await self._send_with_retries(
                _Request("GET", path, timeout=timeout, is_relayed=True)
            ) as response:
                async for chunk in response.content.iter_any():
                    yield chunk
        except _TRANSPORT_ERRORS as error:
            raise self._unreachable_error(error) from None

    async def _fetch_json(self, request: _Request) -> Manifest:
        try:
            async with await self._send_with_retries(request) as response:
                parsed: Manifest = orjson.loads(await response.read())
        except _TRANSPORT_ERRORS as error:
            counters.add("api_requests", request.method, "0")
            raise self._unreachable_error(error) from None
        return parsed

    async def _send_with_retries(self, request: _Request) -> aiohttp.ClientResponse:
        """The only place where a request is repeated. Each retry uses up a count, so the loop ends at any timing."""
        retries_after_401 = 1
        retries_after_429 = 0 if request.is_watch or request.is_relayed else RETRIES_AFTER_429  # Their callers retry.
        while True:
            await self._throttle.wait()
            connection = await self._credentials.unexpired()
            try:
                return await self._send_once(connection, request)
            except ApiError as error:
                if error.status == 429 and retries_after_429:
                    retries_after_429 -= 1
                elif error.status == 401 and retries_after_401 and await self._credentials.refresh(connection):
                    retries_after_401 -= 1
                else:
                    raise

    async def _send_once(self, connection: Connection, request: _Request) -> aiohttp.ClientResponse:
        content_type = "application/merge-patch+json" if request.method == "PATCH" else "application/json"
        headers = {"Content-Type": content_type}
        if request.accept:
            headers["Accept"] = request.accept
        response = await connection.send(
            request.method,
            request.path,
            body=None if request.body is None else orjson.dumps(request.body),
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=request.timeout, sock_connect=CONNECT_TIMEOUT_SECONDS),
        )
        counters.add("api_requests", request.method, str(response.status))
        if response.status != 429:
            self._throttle.record_other_response(request.verb)
        if response.status < 300:
            return response
        async with response:
            error = _status_error(request, response, await response.read())
        if error.status == 429 and not request.is_relayed:
            self._throttle.record_429(request.verb, error.retry_after)
        raise error

    def _unreachable_error(self, error: Exception) -> ApiError:
        if isinstance(error, ProxyFailure):
            return ConnectionFailed(0, WaitReason.API_UNREACHABLE, f"Cannot reach {self.server}: {error}")
        if isinstance(error, aiohttp.ClientConnectorError) and not isinstance(error, aiohttp.ClientSSLError):
            return ConnectionFailed(0, WaitReason.API_UNREACHABLE, f"Cannot reach {self.server}: the connection failed")
        cause = "no answer in time" if isinstance(error, TimeoutError) else one_line(error)
        return ApiError(0, WaitReason.API_UNREACHABLE, f"Cannot reach {self.server}: {cause or type(error).__name__}")


def _status_error(request: _Request, response: aiohttp.ClientResponse, body: bytes) -> ApiError:
    """The error for a failed response. Its body is a Kubernetes Status, unless a proxy or load balancer wrote it."""
    try:
        status = dict(orjson.loads(body))
    except (ValueError, TypeError):
        status = {}
    retry_after = response.headers.get("Retry-After", "")
    message = str(status.get("message") or f"The API server answered {response.status} {response.reason}")
    return ApiError(
        response.status,
        str(status.get("reason") or FailureReason.API_ERROR),
        mask_request_values(request.body, request.path, message) if request.body else message,
        min(int(retry_after), MAX_RETRY_AFTER_SECONDS) if retry_after.isdecimal() else 0,
    )
