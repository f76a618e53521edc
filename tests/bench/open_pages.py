"""A burst of 500 with no page open, and with 200. Each page does what static/nsdash/live.js does, but draws nothing."""

import asyncio
import threading
import time
from contextlib import contextmanager, suppress

import aiohttp
import orjson
import uvloop

from tests.bench.stage import Product, all_at_once, label_one, p95, stage
from tests.support.product import Nsdash

LEAST_GAP, SAFETY_REFRESH = 0.25, 10


def open_pages():
    took = {}
    for count in (0, 200):
        with stage(500) as cluster, Product(Nsdash(cluster.folder / "nsdash", cluster.kubeconfig)) as product:
            label_one(cluster, product)
            # Two fifths each on the overview and the list, and the rest on tenants of the burst.
            paths = [
                ("/", "/namespaces/")[n % 2] if n % 5 else f"/namespaces/{cluster.names[n]}/" for n in range(count)
            ]
            with pages(product.app, paths) as refreshes:
                began = time.perf_counter()
                took[count] = all_at_once(cluster, product)
                ended = time.perf_counter()
                time.sleep(8 if count else 0)
    during = [seconds for _, started, seconds in refreshes if began < started < ended]
    caught_up = {}
    for page, started, seconds in refreshes:
        if started > ended:
            caught_up.setdefault(page, started + seconds - ended)
    yield {
        "pages: 500 at once with none open, s": took[0],
        "pages: with 200 open, s": took[200],
        "pages: the ratio": took[200] / took[0],
        "pages: a refresh during the burst, p95 ms": 1000 * p95(during),
        "pages: from its end to the next refresh, p95 s": p95(caught_up.values()),
    }


@contextmanager
def pages(app, paths):
    """Yields a list that gets each refresh's page, start and duration."""
    cookies, refreshes, stop = app.sign_in().cookies.get_dict(), [], threading.Event()

    async def main():
        connector = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(app.url, cookies=cookies, connector=connector) as session:
            tasks = [asyncio.create_task(page(session, *each, refreshes)) for each in enumerate(paths)]
            await asyncio.to_thread(stop.wait)
            failed = [task.exception() for task in tasks if task.done()]
            for task in tasks:
                task.cancel()
            refreshes.extend(failed)  # So that a page which died spoils the figures loudly.

    thread = threading.Thread(target=uvloop.run, args=[main()])
    thread.start()
    try:
        time.sleep(SAFETY_REFRESH + 1 if paths else 0)
        yield refreshes
    finally:
        stop.set()
        thread.join()


async def page(session, number, path, refreshes):
    await asyncio.sleep(number * SAFETY_REFRESH / 200)  # People do not open them in the same instant.
    wanted, only = asyncio.Event(), None

    async def listen(socket):
        async for frame in socket:
            said = orjson.loads(frame.data)
            if said["type"] == "changed" and (said["all"] or not only or f'"{only}"' in frame.data):
                wanted.set()

    with suppress(asyncio.CancelledError):
        async with session.ws_connect("/ws/updates") as socket, asyncio.TaskGroup() as group:
            group.create_task(listen(socket))
            while True:
                wanted.clear()
                started = time.perf_counter()
                async with session.get(path, headers={"HX-Request": "true"}) as response:
                    assert response.status in (200, 404), response.status
                    only = path.split("/")[2] if b"data-namespace" in await response.read() else None
                seconds = time.perf_counter() - started
                refreshes.append((number, started, seconds))
                await asyncio.sleep(max(LEAST_GAP, seconds))
                with suppress(TimeoutError):
                    await asyncio.wait_for(wanted.wait(), started + SAFETY_REFRESH - time.perf_counter())
