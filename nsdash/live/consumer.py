"""The WebSocket at /ws/updates. It names the namespaces that changed, and the browser then fetches its page again.

The socket's principal is looked up again before every message. So a token that was revoked, or a session that has
ended, hears of no later change.
"""

import asyncio
import json
import logging
import random
from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest
from django.utils import timezone

from controller.database import signals
from controller.models import Cluster
from nsdash.access import principal
from nsdash.access.http import is_own_origin
from nsdash.access.principal import Principal
from nsdash.live.hub import hub
from nsdash.reading import staleness

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
CLOSE_ACCESS_WITHDRAWN, CLOSE_TRY_AGAIN = 4401, 1013
MAX_SOCKETS_WITHOUT_JITTER = 8
JITTER_SECONDS_PER_SOCKET, MAX_JITTER_SECONDS = 0.025, 5.0


def jitter_seconds(open_sockets: int) -> float:
    """A random delay for a message, so that many open pages do not all fetch themselves at the same moment."""
    if open_sockets <= MAX_SOCKETS_WITHOUT_JITTER:
        return 0
    return random.uniform(0, min(open_sockets * JITTER_SECONDS_PER_SOCKET, MAX_JITTER_SECONDS))


class UpdatesConsumer(AsyncWebsocketConsumer):
    channel_layer_alias = None  # The hub holds one subscription for all sockets.

    def __init__(self) -> None:
        super().__init__()
        self._principal: Principal | None = None
        self._sender: asyncio.Task[None] | None = None
        self._pending: dict[str, signals.Hint] = {}  # By UID. The empty UID stands for all of nsdash.
        self._refresh_all = False  # `_pending` does not name everything that changed.
        self._layer_is_down = False
        self._has_news = asyncio.Event()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        except Exception as error:
            await self._close_after(error)
        finally:
            if self._sender:
                self._sender.cancel()
            hub.leave(self)

    async def connect(self) -> None:
        self._headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        # A browser sends its cookies whichever site opens the socket, but it always names that site.
        origin = self._headers.get("origin")
        if origin is not None and not is_own_origin(origin, self._headers.get("host", "")):
            await self.close()
            return
        self._principal = await self._look_up_principal()
        if self._principal is None:
            await self.close()
            return
        stale = await _is_stale()
        await hub.join(self)
        await self.accept()
        self._sender = asyncio.create_task(self._send_forever(stale))

    def changed(self, hints: dict[str, signals.Hint], *, more: bool) -> None:
        """Merge new hints into the unsent ones. It never waits, so a slow browser delays no other."""
        self._pending |= hints
        self._refresh_all |= more
        if len(self._pending) > signals.MOST_NAMES:  # This bounds the memory that a slow browser takes.
            self._pending, self._refresh_all = dict(hints), True
        self._has_news.set()

    def layer_failed(self) -> None:
        self._layer_is_down = True
        self._has_news.set()

    async def _send_forever(self, stale: bool) -> None:
        try:
            while self._principal:
                await self._send_json({"type": "heartbeat", "stale": stale})
                next_heartbeat = asyncio.get_running_loop().time() + HEARTBEAT_SECONDS
                while self._principal and await self._wait_for_news(next_heartbeat):
                    await self._send_changes()
                # Tokens and sessions also expire, which nothing announces.
                if self._principal and await self._access_has_changed():
                    self.changed({}, more=True)
                stale = await _is_stale()
            await self.close(CLOSE_ACCESS_WITHDRAWN)
        except Exception as error:
            await self._close_after(error)

    async def _wait_for_news(self, deadline: float) -> bool:
        """True if there is something to send before the deadline."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await self._has_news.wait()
        return self._has_news.is_set() and asyncio.get_running_loop().time() < deadline

    async def _send_changes(self) -> None:
        await asyncio.sleep(jitter_seconds(len(hub.listeners)))
        if self._layer_is_down:
            raise ConnectionError("The channel layer is down.")
        # The hints are taken before access is checked, so the check is newer than every change that is sent.
        self._has_news.clear()
        pending, refresh_all = self._pending, self._refresh_all or "" in self._pending
        self._pending, self._refresh_all = {}, False
        refresh_all |= await self._access_has_changed()
        if who := self._principal:
            visible = [
                {"name": name, "phase": phase} for uid, name, phase in pending.values() if uid and who.sees(uid=uid)
            ]
            if visible or refresh_all:
                await self._send_json({"type": "changed", "namespaces": visible, "all": refresh_all})

    async def _access_has_changed(self) -> bool:
        """Look the principal up again. If it differs, the open page may show what its reader may no longer see."""
        before, self._principal = self._principal, await self._look_up_principal()
        return self._principal != before

    @database_sync_to_async
    def _look_up_principal(self) -> Principal | None:
        if self._headers.get("authorization", "").lower().startswith("bearer"):
            return principal.of_authorization(self._headers["authorization"])
        request = HttpRequest()
        request.session = SessionStore(self.scope["cookies"].get(settings.SESSION_COOKIE_NAME))
        return principal.of_user(get_user(request))

    async def _send_json(self, message: dict[str, object]) -> None:
        await self.send(json.dumps(message, separators=(",", ":")))

    async def _close_after(self, error: Exception) -> None:
        """The database or the channel layer is down. The browser will connect again."""
        log.debug("Closing a WebSocket after an error: %s", error)
        with suppress(Exception):
            await self.close(CLOSE_TRY_AGAIN)


@database_sync_to_async
def _is_stale() -> bool:
    return bool(staleness.reason(Cluster.load(), timezone.now()))
