"""Raw JSON requests to the API server, bounded in number and time."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

import aiohttp
import orjson
from yarl import URL

from controller.basics import counters
from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.findings import FailureReason, WaitReason
from controller.kube import credentials
from controller.kube.content import without_content_of
from controller.kube.deadline import clock_stopped
from controller.kube.discovery import Discovery
from controller.kube.errors import ApiError, ServerDown
from controller.kube.reviews import OwnRights

Json = dict[str, Any]

REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=20, sock_connect=5)
PAGE_SIZE = 500
WATCH_SLACK = 5
THROTTLE_RETRIES = 3
LONGEST_RETRY_AFTER = 60
_BROKEN_LINK = (aiohttp.ClientError, OSError, ValueError)  # ValueError: a reply cut in half.
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"


class _Request(NamedTuple):
    method: str
    path: str
    body: Json | None
    accept: str


class KubeClient:
    """Belongs to one event loop."""

    def __init__(self, kubeconfig: str, context: str = "", concurrency: int = 32) -> None:
        self._kubeconfig, self._context, self._concurrency = kubeconfig, context, concurrency
        self._credentials: credentials.Credentials | None = None
        self._loading = asyncio.Lock()
        self._loaded_at = 0.0
        self._load_failure = ""
        self._retired: dict[credentials.Credentials, float] = {}
        self._slots = asyncio.Semaphore(concurrency)
        self._requests = 0
        self._quiet_until = 0.0
        self._throttled_since: float | None = None
        self.discovery = Discovery(self.find)
        self.rights = OwnRights(self)

    async def __aenter__(self) -> "KubeClient":
        await self.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def connect(self) -> credentials.Credentials:
        """Load the credentials if need be, without sending anything. Raises StartupError."""
        if self._credentials is None:
            await self._reload(None)
        assert self._credentials
        return self._credentials

    @property
    def context(self) -> str:
        """Empty in a pod."""
        return self._context

    async def close(self) -> None:
        for each in (*self._retired, self._credentials):
            if each:
                await each.session.close()

    @property
    def server(self) -> str:
        return self._credentials.server if self._credentials else ""

    @property
    def is_queueing(self) -> bool:
        """Requests are waiting for their turn."""
        return self._requests > self._concurrency

    @property
    def congested(self) -> bool:
        """More work now would only wait here, with its deadline running."""
        return self._requests > 4 * self._concurrency or time.monotonic() < self._quiet_until

    @property
    def throttled_for(self) -> float:
        """Seconds for which requests have got nothing but 429. It lapses if none has been tried for a while."""
        now = time.monotonic()
        lapsed = now > self._quiet_until + LONGEST_RETRY_AFTER
        return 0 if self._throttled_since is None or lapsed else now - self._throttled_since

    async def request(self, method: str, path: str, body: Json | None = None, *, accept: str = "") -> Json:
        self._requests += 1
        try:
            with clock_stopped():
                async with self._slots:
                    return await self._outlast_throttling(_Request(method, path, body, accept))
        finally:
            self._requests -= 1

    async def find(self, path: str) -> Json | None:
        try:
            return await self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(
        self, path: str, query: Mapping[str, str], *, names_only: bool = False
    ) -> AsyncGenerator[Json, None]:
        accept = _METADATA.format("List") if names_only else ""
        page_query = {**query, "limit": str(PAGE_SIZE)}
        while True:
            page = await self.request("GET", f"{path}?{urlencode(page_query)}", accept=accept)
            if "items" not in page or "metadata" not in page:
                raise ApiError(0, WaitReason.API_UNREACHABLE, f"The answer to a list of {path} is not a list")
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            page_query["continue"] = token

    async def watch(
        self, path: str, query: Mapping[str, str], seconds: int, *, names_only: bool = False
    ) -> AsyncGenerator[Json | None, None]:
        """One watch request. Yields None once it is open, and then each event.

        A quiet watch sends nothing, so only a server that fails to end it on time proves a dead link.
        """
        query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        request = _Request("GET", f"{path}?{urlencode(query)}", None, _METADATA.format("") if names_only else "")
        timeout = aiohttp.ClientTimeout(total=seconds + WATCH_SLACK, sock_connect=5)
        try:
            async with await self._send(request, timeout) as response:
                yield None
                unfinished = b""
                async for chunk in response.content.iter_any():
                    *lines, unfinished = (unfinished + chunk).split(b"\n")
                    for line in filter(None, lines):
                        yield orjson.loads(line)
        except _BROKEN_LINK as error:
            raise self._unreachable(error) from None

    async def _outlast_throttling(self, request: _Request) -> Json:
        for _ in range(THROTTLE_RETRIES):
            try:
                return await self._exchange(request)
            except ApiError as error:
                if error.status != 429:
                    raise
        return await self._exchange(request)

    async def _exchange(self, request: _Request) -> Json:
        try:
            async with await self._send(request, REQUEST_TIMEOUT) as response:
                answer: Json = orjson.loads(await response.read())
                self._throttled_since = None
                return answer
        except _BROKEN_LINK as error:
            counters.add("api_requests", request.method, "0")
            raise self._unreachable(error) from None

    async def _send(self, request: _Request, timeout: aiohttp.ClientTimeout) -> aiohttp.ClientResponse:
        method, path, body, accept = request
        headers = {"Accept": accept} if accept else {}
        if method == "PATCH":
            headers["Content-Type"] = "application/merge-patch+json"
        while (wait := self._quiet_until - time.monotonic()) > 0:  # noqa: ASYNC110 (the time can move)
            await asyncio.sleep(wait)
        used = await self.connect()
        if used.expires and used.expires < time.time() + 30 and await self._renew(used):
            used = await self.connect()
        response = await used.session.request(
            method,
            URL(used.server + path, encoded=True),
            data=None if body is None else orjson.dumps(body),
            headers=headers or None,
            timeout=timeout,
            server_hostname=used.server_name,
            allow_redirects=False,
        )
        counters.add("api_requests", method, str(response.status))
        if response.status < 300:
            return response
        async with response:
            error = _refusal(request, response, await response.read())
        if error.status == 401 and await self._renew(used):
            return await self._send(request, timeout)
        if error.status == 429:
            if not self.throttled_for:
                self._throttled_since = time.monotonic()
            self._quiet_until = max(self._quiet_until, time.monotonic() + (error.retry_after or 1))
        raise error

    async def _renew(self, used: credentials.Credentials) -> bool:
        """Read rotated credentials. False if there is nothing newer to try."""
        try:
            await self._reload(used)
        except StartupError as error:
            self._load_failure = str(error)
        if self._credentials is not used:
            self._load_failure = ""
        elif self._load_failure:  # Callers that did not run the plugin themselves name the cause too.
            raise ApiError(401, FailureReason.UNAUTHORIZED, self._load_failure)
        return self._credentials is not used

    async def _reload(self, used: credentials.Credentials | None) -> None:
        async with self._loading:
            now = time.monotonic()
            if self._credentials is not used or (used and now - self._loaded_at < 1):
                return
            try:
                fresh = await credentials.load(self._kubeconfig, self._context)
            finally:
                self._loaded_at = time.monotonic()
            if used and fresh.server != used.server:
                await fresh.session.close()
                raise StartupError(f"The kubeconfig now names {fresh.server}; restart nsdash to act on it.")
            # Pinned, so that `kubectl config use-context` cannot move a running nsdash.
            self._credentials, self._context = fresh, fresh.context
            if used:
                self._retired[used] = now  # Its requests and watches may finish first.
            for old in [old for old, since in self._retired.items() if now - since > 60]:
                del self._retired[old]
                await old.session.close()

    def _unreachable(self, error: Exception) -> ApiError:
        cause = "no answer in time" if isinstance(error, TimeoutError) else one_line(error)
        if isinstance(error, aiohttp.ClientProxyConnectionError):
            return ServerDown(0, WaitReason.API_UNREACHABLE, f"Cannot reach {self.server}: {error.strerror}")
        if isinstance(error, aiohttp.ClientConnectorError) and not isinstance(error, aiohttp.ClientSSLError):
            return ServerDown(0, WaitReason.API_UNREACHABLE, f"Cannot reach {self.server}: the connection failed")
        return ApiError(0, WaitReason.API_UNREACHABLE, f"Cannot reach {self.server}: {cause or type(error).__name__}")


def _refusal(request: _Request, response: aiohttp.ClientResponse, body: bytes) -> ApiError:
    try:
        status = dict(orjson.loads(body))
    except (ValueError, TypeError):
        status = {}
    wait = response.headers.get("Retry-After", "")
    message = str(status.get("message") or f"The API server answered {response.status} {response.reason}")
    return ApiError(
        response.status,
        str(status.get("reason") or FailureReason.API_ERROR),
        without_content_of(request.body, request.path, message) if request.body else message,
        min(int(wait), LONGEST_RETRY_AFTER) if wait.isdecimal() else 0,
    )
