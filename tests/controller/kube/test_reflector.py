"""The list-and-watch loop, against the real API server behind a proxy that breaks things."""

import asyncio
import threading
from contextlib import contextmanager
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from controller.kube import client
from controller.kube import reflector as watch
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError, ConnectionFailed
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reflector import ListEvent, Reflector
from tests.support.cluster import in_parallel
from tests.support.proxy import Proxy
from tests.support.waiting import until


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster) as running:
        yield running


@pytest.fixture
def space(cluster, request):
    name = request.node.name.replace("_", "-")[5:45].strip("-")
    cluster.namespace(name, labelled=False)
    return name


class ConfigMap(KubeObject):
    kind = Kind("v1", "ConfigMap", "configmaps", optional=False)


class Observer:
    def __init__(self):
        self.names, self.lists = set(), 0

    def __call__(self, event):
        if isinstance(event, ListEvent):
            self.names, self.lists = {name for _, name in event.objects}, self.lists + 1
        else:
            (self.names.add if event.data else self.names.discard)(event.name)


@contextmanager
def watching(kubeconfig, namespace):
    seen, stop = Observer(), threading.Event()

    async def main():
        async with KubeClient(str(kubeconfig)) as kube:
            seen.watch = Reflector(kube, ConfigMap, seen, namespace)
            task = asyncio.create_task(seen.watch.run())
            await asyncio.to_thread(stop.wait)
            task.cancel()

    thread = threading.Thread(target=asyncio.run, args=[main()])
    thread.start()
    try:
        until(lambda: hasattr(seen, "watch"))
        yield seen
    finally:
        stop.set()
        thread.join()


def test_rule_11_a_list_that_fails_on_its_second_page_delivers_nothing(cluster, proxy, space, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 3)
    in_parallel(lambda number: cluster.make("ConfigMap", f"c{number}", space), range(8))
    proxy.fault = lambda _, path: 500 if "continue=" in path else None
    with watching(proxy.kubeconfig, space) as seen:
        until(lambda: proxy.faults_served() >= 2)
        assert seen.lists == 0 and "injected 500" in seen.watch.problem
        proxy.fault = lambda _, path: "half" if "continue=" in path else None
        until(lambda: "half" in [fault for *_, fault in proxy.seen])
        assert seen.lists == 0
        proxy.fault = lambda *_: None
        until(lambda: len(seen.names) == 8 and not seen.watch.problem)


def test_it_resumes_from_bookmarks_without_listing_again(cluster, proxy, space, monkeypatch):
    monkeypatch.setattr(watch, "WATCH_SECONDS", (4, 4))
    with watching(proxy.kubeconfig, space) as seen:
        until(lambda: proxy.open_watches)
        elsewhere = int(cluster.make("ConfigMap", "moves-the-version", "default")["metadata"]["resourceVersion"])
        until(lambda: int(parse_qs(urlsplit(proxy.seen[-1][2]).query)["resourceVersion"][0]) >= elsewhere)
        assert (seen.lists, seen.names) == (1, set())


def test_a_silent_link_is_abandoned(cluster, proxy, space, monkeypatch):
    monkeypatch.setattr(watch, "WATCH_SECONDS", (2, 2))
    monkeypatch.setattr(client, "WATCH_GRACE_SECONDS", 1)
    with watching(proxy.kubeconfig, space) as seen:
        until(lambda: proxy.open_watches)
        proxy.silence_watches()
        cluster.make("ConfigMap", "unheard", space)
        until(lambda: seen.names == {"unheard"})
        assert seen.lists == 1


def test_it_waits_as_long_as_retry_after_says(proxy, space):
    proxy.fault = lambda *_: 429 if len(proxy.seen) < 3 else None
    with watching(proxy.kubeconfig, space) as seen:
        until(lambda: seen.lists)
    assert all(later[0] - earlier[0] >= 0.99 for earlier, later in pairwise(proxy.seen[:4]))


def test_it_backs_off_from_a_server_that_keeps_refusing(proxy, space):
    proxy.fault = lambda *_: 403
    with watching(proxy.kubeconfig, space) as seen:
        until(lambda: len(proxy.seen) >= 6)
        assert seen.watch.forbidden
    assert proxy.seen[5][0] - proxy.seen[4][0] >= 0.8


def test_a_rotated_token_is_read_again(cluster, space, tmp_path):
    token = tmp_path / "token"
    token.write_text("expired")
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"][0]["user"] = {"tokenFile": str(token)}
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    with watching(tmp_path / "config", space) as seen:
        until(lambda: "Unauthorized" in seen.watch.problem)
        token.write_text(f"{cluster.token}\n")
        until(lambda: seen.lists)


def test_410_after_a_restart_and_a_compaction_leads_to_a_new_list(cluster, proxy, space):
    cluster.make("ConfigMap", "old", space)
    with watching(proxy.kubeconfig, space) as seen:
        until(lambda: proxy.open_watches)
        proxy.fault = lambda *_: 503
        proxy.cut_watches()
        cluster.delete("ConfigMap", "old", space)
        cluster.make("ConfigMap", "new", space)
        cluster.compact()
        cluster.apiserver.stop()
        cluster.start_apiserver()
        proxy.fault = lambda *_: None
        until(lambda: seen.names == {"new"})
        assert seen.lists == 2


@pytest.mark.parametrize(
    ("error", "lists"), [(ApiError(0, "", "timed out"), 1), (ConnectionFailed(0, "", "refused"), 2)]
)
def test_only_a_refused_connection_leads_to_a_new_list_since_the_server_may_come_back_restored(error, lists):
    class FirstWatchFails:
        def __init__(self):
            self.errors, self.watching = [error], asyncio.Event()

        async def pages(self, *_, **__):
            yield {"items": [], "metadata": {"resourceVersion": "7"}}

        async def watch(self, *_, **__):
            if self.errors:
                raise self.errors.pop()
            yield None
            self.watching.set()
            await asyncio.Event().wait()

    async def main():
        kube, seen = FirstWatchFails(), Observer()
        task = asyncio.create_task(Reflector(kube, ConfigMap, seen).run())
        await asyncio.wait_for(kube.watching.wait(), 45)
        task.cancel()
        return seen.lists

    assert asyncio.run(main()) == lists
