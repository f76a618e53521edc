import asyncio
import json

import pytest

from controller.database import signals
from nsdash.access.tokens import create_token
from nsdash.live.consumer import UpdatesConsumer


@pytest.mark.django_db(transaction=True)
def test_one_slow_browser_neither_holds_others_up_nor_grows_without_bound(layer):
    scope = {"type": "websocket", "headers": [(b"authorization", f"Bearer {create_token('t', 'viewer')}".encode())]}

    unstalled = asyncio.Event()

    async def connect(stalls):
        incoming, sent, consumer = asyncio.Queue(), asyncio.Queue(), UpdatesConsumer()

        async def send(message):
            await sent.put(message)
            if stalls and message["type"] == "websocket.send":
                await unstalled.wait()  # As the server does while the socket's buffer is full.

        incoming.put_nowait({"type": "websocket.connect"})
        sent.task = asyncio.create_task(consumer(scope, incoming.get, send))
        assert [(await sent.get())["type"] for _ in range(2)] == ["websocket.accept", "websocket.send"]
        return sent

    async def main():
        slow, quick = await connect(stalls=True), await connect(stalls=False)
        for number in range(200):
            changes = [(f"{number}-{each}", f"n{number}", "active") for each in range(50)]
            await layer.group_send(signals.GROUP, {"type": "changed", "changes": changes, "more": False, "id": number})
            while f'"n{number}"' not in (text := (await quick.get())["text"]):
                assert json.loads(text)["type"] == "heartbeat"
        unstalled.set()
        while (backlog := json.loads((await slow.get())["text"]))["type"] == "heartbeat":
            pass
        assert len(backlog["namespaces"]) <= signals.MOST_NAMES and backlog["all"]
        assert len(layer.groups[signals.GROUP]) == 1

    asyncio.run(asyncio.wait_for(main(), 60))
