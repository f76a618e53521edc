"""Components that misbehave while a namespace's `behave` label tells them to."""

import asyncio
import threading

from controller.components import Component, Failure


class Moody(Component):
    name = "moody"

    async def attach(self, context):
        behave = context.snapshot.labels.get("behave")
        if behave == "hang":
            await asyncio.Event().wait()
        if behave == "fail":
            raise Failure("Grumpy", "It was told to fail.", fix="Cheer it up.")
        if behave == "crash":
            raise KeyError("boom")

    async def detach(self, context):
        if context.snapshot.labels.get("behave") == "cling":
            raise Failure("Clinging", "It was told not to let go.")


class Blocking(Component):
    name = "blocking"

    def attach(self, context):
        if context.snapshot.labels.get("behave") == "block":
            threading.Event().wait()

    def detach(self, context):
        pass
