"""How the client retries and reports failed requests, against a stub server on loopback."""

import asyncio
from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from controller.kube.client import KubeClient
from controller.kube.errors import ApiError, ConnectionFailed
from controller.sandbox.processes import free_port
from tests.support.kubeconfigs import write

# Longer than the second for which the client keeps credentials that it has just loaded.
SLOW_ANSWER_SECONDS = 1.1


@pytest.fixture
def token_file(tmp_path):
    path = tmp_path / "token"
    path.write_text("old")
    return path


@asynccontextmanager
async def client_of(handler, token_file):
    async with RawTestServer(handler, host="127.0.0.1") as server:
        cluster = {"server": f"http://127.0.0.1:{server.port}"}
        kubeconfig = write(token_file.with_name("config"), cluster, {"tokenFile": str(token_file)})
        async with KubeClient(str(kubeconfig)) as client, asyncio.timeout(10):
            yield client


async def get(client):
    return await client.request("GET", "/version")


async def watch(client):
    async with aclosing(client.watch("/api/v1/namespaces", {}, 30)) as events:
        await anext(events)


@pytest.mark.parametrize("send", [get, watch])
@pytest.mark.parametrize("token_changes", [False, True])
def test_a_slow_401_is_retried_once_and_then_reported(token_file, send, token_changes):
    received = []

    async def refuse(request):
        received.append(request.path)
        if token_changes:
            token_file.write_text(f"token-{len(received)}")
        await asyncio.sleep(SLOW_ANSWER_SECONDS)
        return web.json_response({"reason": "Unauthorized"}, status=401)

    async def main():
        async with client_of(refuse, token_file) as client:
            with pytest.raises(ApiError) as refused:
                await send(client)
        return refused.value.status

    assert asyncio.run(main()) == 401
    assert len(received) == 2


def test_the_retry_after_a_401_carries_the_rotated_token(token_file):
    received = []

    async def accept_only_the_new_token(request):
        received.append(request.headers["Authorization"])
        if received[-1] == "Bearer new":
            return web.json_response({"major": "1"})
        token_file.write_text("new")
        await asyncio.sleep(SLOW_ANSWER_SECONDS)
        return web.json_response({}, status=401)

    async def main():
        async with client_of(accept_only_the_new_token, token_file) as client:
            return await get(client)

    assert asyncio.run(main()) == {"major": "1"}
    assert received == ["Bearer old", "Bearer new"]


def test_a_server_that_alternates_401_and_429_gets_a_limited_number_of_requests(token_file):
    answered = []

    async def alternate(request):
        answered.append(401 if len(answered) % 2 else 429)
        return web.json_response({}, status=answered[-1])

    async def main():
        async with client_of(alternate, token_file) as client:
            with pytest.raises(ApiError):
                await get(client)

    asyncio.run(main())
    assert answered == [429, 401, 429, 401]


def test_a_429_is_retried_three_times_and_then_reported(token_file):
    received = []

    async def throttle(request):
        received.append(request.path)
        return web.json_response({}, status=429)

    async def main():
        async with client_of(throttle, token_file) as client:
            with pytest.raises(ApiError) as refused:
                await get(client)
            return refused.value.status, client.seconds_throttled

    status, seconds_throttled = asyncio.run(main())
    assert (status, len(received)) == (429, 4)
    assert seconds_throttled >= 3


def test_throttling_of_one_verb_lasts_until_a_request_of_that_verb_gets_through(token_file):
    throttled = {"POST"}

    async def throttle_some(request):
        return web.json_response({}, status=429 if request.method in throttled else 200)

    async def main():
        async with client_of(throttle_some, token_file) as client:
            with pytest.raises(ApiError):
                await client.request("POST", "/work", {})
            await client.request("PUT", "/lease", {})
            assert client.seconds_throttled >= 3
            throttled.clear()
            await client.request("POST", "/work", {})
            assert client.seconds_throttled == 0

    asyncio.run(main())


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_is_named_without_its_password(tmp_path, scheme):
    address = f"127.0.0.1:{free_port()}"
    cluster = {"server": f"https://127.0.0.1:{free_port()}", "proxy-url": f"{scheme}://me:hunter2@{address}"}

    async def main():
        async with KubeClient(str(write(tmp_path / "config", cluster, {"token": "any"}))) as client:
            await get(client)

    with pytest.raises(ConnectionFailed, match=f"the proxy {scheme}://{address} failed") as failure:
        asyncio.run(main())
    assert "hunter2" not in str(failure.value)
