"""The gateway's limits, with a pretend Django and pretend clients."""

import asyncio
import json
import threading

import pytest
from django.http import HttpResponse, StreamingHttpResponse

from nsdash.web import gateway
from nsdash.web.gateway import CHUNK_BYTES, Gateway


class Site:
    def __init__(self):
        self.asked, self.pieces = [], 0
        self.export_ended, self.unblock = threading.Event(), threading.Event()
        self.blocking = {"/busy"}

    def __call__(self, environ, start_response):
        path = environ["PATH_INFO"]
        self.asked.append(path)
        if path in self.blocking:
            assert self.unblock.wait(30)
        if path == "/export":
            response = StreamingHttpResponse(self._export())
        else:
            response = HttpResponse(bytes(10 * CHUNK_BYTES) if path == "/large" else environ["wsgi.input"].read())
        response.close = self.export_ended.set if response.streaming else lambda: None
        start_response("200 OK", list(response.items()))
        return response

    def _export(self):
        for _ in range(1000):
            self.pieces += 1
            yield bytes(CHUNK_BYTES)


class Client:
    """Like the server's `send`, a stalled one blocks until the client leaves."""

    def __init__(self, app, path, *, method="GET", length=0, body=b"", stalls=False):
        self.status, self.body, self.finished = None, b"", False
        self.stalled, self._left, self._stalls = asyncio.Event(), asyncio.Event(), stalls
        self._unsent = [{"type": "http.request", "body": body, "more_body": len(body) < length}]
        scope = {"type": "http", "method": method, "path": path, "query_string": b"", "http_version": "1.1"}
        scope["headers"] = [(b"content-length", str(length).encode())]
        self._task = asyncio.create_task(app(scope, self._receive, self._send))

    async def done(self):
        await asyncio.wait_for(self._task, 30)
        return self

    async def leave(self):
        self._left.set()
        return await self.done()

    async def _receive(self):
        if self._unsent:
            return self._unsent.pop()
        await self._left.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message):
        if "status" in message:
            self.status = message["status"]
        elif self._stalls:
            self.stalled.set()
            await self._left.wait()
        else:
            self.body += message["body"]
            self.finished = not message["more_body"]


@pytest.fixture
def site():
    pretend = Site()
    yield pretend
    pretend.unblock.set()


def test_probes_answer_while_every_page_thread_is_busy_and_a_page_that_waits_too_long_is_refused(site, monkeypatch):
    async def scenario():
        app = Gateway(site)
        busy = [Client(app, "/busy") for _ in range(gateway.PAGE_THREADS)]
        for path in ("/healthz", "/readyz"):
            assert (await Client(app, path).done()).status == 200
        monkeypatch.setattr(gateway, "QUEUE_SECONDS", 0.01)
        assert (await Client(app, "/late").done()).status == 503
        site.unblock.set()
        assert {(await client.done()).status for client in busy} == {200}
        assert "/late" not in site.asked

    asyncio.run(scenario())


def test_a_hung_database_fails_readiness_and_not_liveness(site, monkeypatch):
    async def scenario():
        app = Gateway(site)
        ready = await Client(app, "/readyz").done()
        assert (ready.status, json.loads(ready.body)["problem"]) == (503, "The database does not answer.")
        assert (await Client(app, "/healthz").done()).status == 200

    site.blocking.add("/readyz")
    monkeypatch.setattr(gateway, "READY_SECONDS", 0.01)
    asyncio.run(scenario())


def test_a_cancelled_export_stops_and_one_that_is_only_asked_about_never_starts(site):
    async def scenario():
        app = Gateway(site)
        assert (await Client(app, "/export", method="HEAD").done()).finished and site.pieces == 0
        client = Client(app, "/export", stalls=True)
        await client.stalled.wait()
        await client.leave()

    asyncio.run(scenario())
    assert site.export_ended.wait(30) and site.pieces <= 2


@pytest.mark.parametrize("path", ["/export", "/large"])
def test_a_reader_that_stalls_is_dropped(site, monkeypatch, path):
    async def scenario():
        assert not (await Client(Gateway(site), path, stalls=True).done()).finished

    monkeypatch.setattr(gateway, "STALL_SECONDS", 0.01)
    asyncio.run(scenario())


@pytest.mark.parametrize(("path", "limit"), [("/export", "MAX_EXPORTS"), ("/large", "MAX_HELD_BYTES")])
def test_past_the_limit_a_download_is_refused_until_another_ends(site, monkeypatch, path, limit):
    async def scenario():
        app = Gateway(site)
        first = Client(app, path, stalls=True)
        await first.stalled.wait()
        refused = await Client(app, path).done()
        assert refused.status == 503 and "Try again" in json.loads(refused.body)["detail"]
        assert (await Client(app, "/small").done()).status == 200
        await first.leave()
        assert (await Client(app, path, method="HEAD" if path == "/export" else "GET").done()).status == 200

    monkeypatch.setattr(gateway, limit, 1)
    asyncio.run(scenario())


def test_only_a_whole_body_reaches_django(site, monkeypatch):
    async def scenario():
        app = Gateway(site)
        unfinished = Client(app, "/cut-off", method="POST", length=2 * CHUNK_BYTES)
        assert (await Client(app, "/one-too-many", method="POST", length=2 * CHUNK_BYTES).done()).status == 503
        assert (await Client(app, "/whole", method="POST", length=2, body=b"{}").done()).body == b"{}"
        await unfinished.leave()
        monkeypatch.setattr(gateway, "BODY_SECONDS", 0.01)
        assert (await Client(app, "/slow", method="POST", length=2, body=b"{").done()).status == 408

    monkeypatch.setattr(gateway, "MAX_HELD_BYTES", 1)
    asyncio.run(scenario())
    assert site.asked == ["/whole"]
