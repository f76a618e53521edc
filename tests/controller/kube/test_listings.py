import asyncio

import orjson
import pytest

from controller.kube import listings
from controller.kube.errors import ApiError
from controller.kube.listings import FEW, Listings, Wave

WAVE = Wave("/api/v1/resourcequotas", "tenant", "nsdash.io/profile=p", "first edit")


def quota(namespace):
    return {"metadata": {"namespace": namespace, "name": "tenant"}}


class Server:
    """Each page is the namespaces in it, an error to raise, or an event to wait for."""

    def __init__(self, *pages):
        self.queries, self._pages = [], pages
        self.listings = Listings(self._list)

    async def _list(self, path, query):
        self.queries.append(query)
        for page in self._pages:
            if isinstance(page, Exception):
                raise page
            if isinstance(page, asyncio.Event):
                await page.wait()
            else:
                yield {"items": [quota(namespace) for namespace in page]}

    async def after_a_few(self, namespaces, wave=WAVE):
        assert [await self.listings.take(wave, "a") for _ in range(FEW)] == [None] * FEW
        return await asyncio.gather(*(self.listings.take(wave, namespace) for namespace in namespaces))


def test_a_few_reads_cause_no_list():
    server = Server("abc")
    asyncio.run(server.after_a_few(""))
    assert server.queries == []


def test_many_share_one_list_which_gives_each_object_once():
    server = Server("ab", "c")
    assert asyncio.run(server.after_a_few("cazc")) == [quota("c"), quota("a"), None, None]
    assert len(server.queries) == 1


def test_another_change_is_listed_anew():
    async def main():
        return [await server.after_a_few("b", WAVE._replace(change=change)) for change in "12"]

    server = Server("ab")
    assert asyncio.run(main()) == [[quota("b")]] * 2 and len(server.queries) == 2


def test_a_name_stays_one_value_in_the_selector_and_no_other_is_given_out():
    server = Server("a")
    assert asyncio.run(server.after_a_few("a", WAVE._replace(name=r"a,b=c\d"))) == [None]
    assert server.queries[0]["fieldSelector"] == r"metadata.name=a\,b\=c\\d"


@pytest.mark.parametrize("second_page", [ApiError(403, "Forbidden", "no"), asyncio.Event()], ids=["fails", "hangs"])
def test_a_list_that_does_not_finish_leaves_the_rest_to_reads_and_is_not_repeated(second_page):
    async def main():
        return [*await server.after_a_few("ab"), await server.listings.take(WAVE, "c")]

    server = Server("a", second_page, "bc")
    assert asyncio.run(main()) == [quota("a"), None, None] and len(server.queries) == 1


def test_all_lists_share_one_bound_and_an_unused_one_gives_its_room_back(monkeypatch):
    async def main():
        assert await server.after_a_few("c") == [None]
        assert await server.after_a_few("a", WAVE._replace(change="while it is full")) == [None]
        assert len(server.queries) == 1
        loop = asyncio.get_running_loop()
        monkeypatch.setattr(loop, "time", lambda before=loop.time: before() + listings.KEPT_FOR)
        await asyncio.sleep(0.001)  # Timers fire in order, so this ends after those that drop the lists.
        assert await server.after_a_few("abc") == [quota("a"), quota("b"), None]

    monkeypatch.setattr(listings, "MOST_BYTES", len(orjson.dumps(quota("a"))))
    server = Server("aa", "b", "c")
    asyncio.run(main())
