"""Fetches /metrics and logs from Fission's own pods. Only pods in Fission's namespace are ever asked."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing

import aiohttp
from yarl import URL

from controller.basics.text import one_line
from controller.config import Config, TrafficSource
from controller.fission.services import ServiceName
from controller.fission.traffic.counters import used_lines
from controller.fission.traffic.executor_log import LoggedError, ObjectKey, last_errors
from controller.fission.workloads import FissionPod
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError

TIMEOUT_SECONDS = 10
MOST_METRICS_BYTES = 256 * 2**20  # Each function takes about 3 kB for each of its paths, methods and statuses.
LONGEST_LINE = 2**16
LOG_LINES, MOST_LOG_BYTES = 1000, 2 * 2**20
_WITH_METRICS = (ServiceName.ROUTER, ServiceName.EXECUTOR)


class Unreadable(Exception):
    """The message continues "nsdash cannot read the metrics of pod NAME: …"."""


def with_metrics(pods: Iterable[FissionPod]) -> list[FissionPod]:
    return [pod for pod in pods if pod.service in _WITH_METRICS and pod.address]


async def read_all_metrics(
    client: KubeClient, config: Config, pods: Iterable[FissionPod]
) -> dict[str, list[bytes] | str]:
    """Each pod's lines, or else why they could not be read, by the pod's UID."""

    async def read_one(pod: FissionPod) -> tuple[str, list[bytes] | str]:
        try:
            return pod.uid, await read_metrics(client, config, pod)
        except Unreadable as error:
            return pod.uid, str(error)

    return dict(await asyncio.gather(*map(read_one, pods)))


async def read_executor_errors(client: KubeClient, pods: Iterable[FissionPod]) -> dict[ObjectKey, LoggedError]:
    errors = {}
    for pod in pods:
        if pod.service == ServiceName.EXECUTOR:
            errors.update(await asyncio.to_thread(last_errors, await _read_log(client, pod)))
    return errors


async def read_metrics(client: KubeClient, config: Config, pod: FissionPod) -> list[bytes]:
    """The lines that nsdash uses. The whole answer can be tens of megabytes, so it is never held at once."""
    chunks = _direct(pod) if config.traffic == TrafficSource.DIRECT else _proxied(client, pod)
    lines: list[bytes] = []
    size, partial_line, has_types = 0, b"", False
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), aclosing(chunks):
            async for chunk in chunks:
                size += len(chunk)
                whole_lines, _, partial_line = (partial_line + chunk).rpartition(b"\n")
                if size > MOST_METRICS_BYTES or len(partial_line) > LONGEST_LINE:
                    raise Unreadable("its answer is too large")
                lines += used_lines(whole_lines)
                has_types = has_types or b"# TYPE " in whole_lines
    except TimeoutError:
        raise Unreadable(f"it did not answer within {TIMEOUT_SECONDS} s") from None
    lines += used_lines(partial_line)
    if not lines and not has_types and size:
        raise Unreadable("its answer is not in Prometheus's text format")
    return lines


async def _read_log(client: KubeClient, pod: FissionPod) -> bytes:
    """The end of the pod's log. It is empty if nsdash may not read it."""
    query = f"tailLines={LOG_LINES}&limitBytes={MOST_LOG_BYTES}&container={pod.container}"
    try:
        return b"".join([chunk async for chunk in client.stream(f"{_path(pod)}/log?{query}", TIMEOUT_SECONDS)])
    except ApiError:
        return b""


async def _direct(pod: FissionPod) -> AsyncGenerator[bytes, None]:
    url = URL.build(scheme="http", host=pod.address, port=pod.metrics_port, path="/metrics")
    try:
        async with aiohttp.ClientSession() as session, session.get(url, allow_redirects=False) as response:
            if response.status != 200:
                raise Unreadable(f"it answered {response.status}")
            async for chunk in response.content.iter_any():
                yield chunk
    except aiohttp.ClientConnectorError:
        raise Unreadable(f"the connection to its port {pod.metrics_port} failed") from None
    except (aiohttp.ClientError, OSError) as error:
        raise Unreadable(f"its answer broke off with {type(error).__name__}") from None


async def _proxied(client: KubeClient, pod: FissionPod) -> AsyncGenerator[bytes, None]:
    try:
        async for chunk in client.stream(f"{_path(pod)}:{pod.metrics_port}/proxy/metrics", TIMEOUT_SECONDS):
            yield chunk
    except ApiError as error:
        if error.status == 403:
            raise Unreadable(f"nsdash may not get pods/proxy in {pod.namespace}") from None
        raise Unreadable(one_line(error)[:200].rstrip(".")) from None


def _path(pod: FissionPod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
