"""What every socket of a process must ask the database. One asks, and the others take its answer."""

import asyncio
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from channels.db import database_sync_to_async
from django.contrib.sessions.models import Session
from django.utils import timezone

from controller.database.db import chunks
from controller.models import Cluster, Namespace
from nsdash.access import revision
from nsdash.access.models import restored_at
from nsdash.live.hub import hub
from nsdash.reading import staleness

T = TypeVar("T")


class _Asked(NamedTuple):
    at: float
    arguments: tuple[object, ...]
    answer: asyncio.Future[Any]


_last: dict[Callable[..., Any], _Asked] = {}


async def ask(query: Callable[..., T], *arguments: object, since: float) -> T:
    """The answer of a query that began no earlier than `since`, on the monotonic clock."""
    asked = _last.get(query)
    if not asked or asked.at < since or asked.arguments != arguments or asked.answer.cancelled():
        answering = asyncio.ensure_future(database_sync_to_async(query)(*arguments))
        asked = _last[query] = _Asked(time.monotonic(), arguments, answering)
    answer: T = await asyncio.shield(asked.answer)
    return answer


class AccessVersion(NamedTuple):
    """While it stays the same, nothing in nsdash has changed anybody's access."""

    revision: int = 0
    restored_at: datetime | None = None  # The controller sets it, and cannot advance the revision.


def access_version() -> AccessVersion:
    return AccessVersion(revision.current(), restored_at())


class Pulse(NamedTuple):
    """What a heartbeat needs."""

    stale: bool
    access: AccessVersion
    sessions: set[str]  # Those of the open sockets that have not ended.


def pulse() -> Pulse:
    unexpired = Session.objects.filter(expire_date__gt=timezone.now()).values_list("pk", flat=True)
    keys = {listener.session_key for listener in hub.listeners.copy()} - {""}
    sessions = {key for chunk in chunks(keys) for key in unexpired.filter(pk__in=chunk)}
    return Pulse(is_stale(), access_version(), sessions)


def is_stale() -> bool:
    return bool(staleness.reason(Cluster.load(), timezone.now()))


def owners_of(uids: frozenset[str]) -> list[tuple[str, str]]:
    return list(Namespace.objects.filter(uid__in=uids).values_list("uid", "owner"))
