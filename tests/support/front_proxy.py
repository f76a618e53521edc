"""A reverse proxy that serves nsdash under a path, as an ingress would, with its own name for it as the Host."""

import asyncio
import threading

from aiohttp import ClientSession, DummyCookieJar, web
from yarl import URL

HOP_BY_HOP = ("host", "connection", "upgrade", "transfer-encoding", "content-length", "content-encoding")


class FrontProxy:
    """`strips` says whether it takes the path off before it passes a request on."""

    def __init__(self, port, path, upstream):
        self._port, self._path, self._upstream, self.strips = port, path, upstream, False
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _start(self):
        self._client = ClientSession(cookie_jar=DummyCookieJar())
        application = web.Application()
        application.router.add_route("*", self._path + "{rest:.*}", self._forward)
        self._runner = web.AppRunner(application, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()

    async def _stop(self):
        await self._runner.cleanup()
        await self._client.close()

    async def _forward(self, request):
        url = URL(self._upstream + request.raw_path.removeprefix(self._path if self.strips else ""), encoded=True)
        if request.headers.get("Upgrade"):
            headers = {name: request.headers[name] for name in ("Cookie", "Origin") if name in request.headers}
            async with self._client.ws_connect(url, headers=headers) as upstream:
                browser = web.WebSocketResponse()
                await browser.prepare(request)
                async for message in upstream:
                    await browser.send_str(message.data)
            return browser
        options = {"headers": _kept(request.headers), "data": await request.read() or None, "allow_redirects": False}
        async with self._client.request(request.method, url, **options) as answer:
            return web.Response(status=answer.status, headers=_kept(answer.headers), body=await answer.read())


def _kept(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in HOP_BY_HOP]
