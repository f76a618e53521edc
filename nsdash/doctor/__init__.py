"""Checks everything that nsdash depends on, and gives a fix for each failure. It changes nothing."""

import asyncio

from controller.config import Config
from nsdash.doctor import cluster, local, notifications
from nsdash.doctor.check import Check


def examine(config: Config, *, test_notification: bool = False) -> list[Check]:
    database, stored = local.database()
    registered, components = local.components(config)

    async def collect() -> list[Check]:
        return [check async for check in cluster.examine(config, components, stored)]

    checks = [*asyncio.run(collect()), database, local.broker(), registered, *local.single_sign_on()]
    return [*checks, *notifications.examine(config, stored, send=test_notification)]
