"""Sends each socket the hints that its principal may see. A browser then refetches its page."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

import orjson
from channels.consumer import get_handler_name
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest

from controller.database import signals
from nsdash.access import principal, revision
from nsdash.access.principal import Principal
from nsdash.live import questions
from nsdash.live.crowd import crowd
from nsdash.live.hub import hub
from nsdash.web.http import is_own_origin

log = logging.getLogger(__name__)

HEARTBEAT = 5
PULSE_SHARED_FOR = 1
WITHDRAWN, TRY_AGAIN = 4401, 1013


class Updates(AsyncWebsocketConsumer):
    channel_layer_alias = None  # The hub listens for it.

    def __init__(self) -> None:
        super().__init__()
        self._principal: Principal | None = None
        self.session_key = ""  # Once it has proved to be a session's.
        self._access = questions.AccessVersion()
        self._heard_at = self._looked_up_at = 0.0
        self._pending: dict[str, signals.Hint] = {}
        self._more = self._is_cut_off = False
        self._ready = asyncio.Event()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self._sender: asyncio.Task[None] | None = None
        try:
            await super().__call__(scope, receive, send)
        except Exception as error:  # The database or the channel layer is down; the browser retries.
            log.debug("Closing a socket: %s", error)
            with suppress(Exception):
                await self.close(TRY_AGAIN)
        finally:
            if self._sender:
                self._sender.cancel()
            hub.leave(self)

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Without Channels' hop to a thread for each message: these handlers do not query."""
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self._headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        # Browsers always name their origin, and send cookies whatever it is.
        origin = self._headers.get("origin")
        if origin is not None and not is_own_origin(origin, self._headers.get("host", "")):
            await self.close()
            return
        await self._authenticate()
        if self._principal is None:
            await self.close()
            return
        stale = await questions.ask(questions.is_stale, since=self._looked_up_at)
        await hub.join(self)
        await self.accept()
        if crowd.rendering_age():  # The page that it fetches now may have been rendered before it joined.
            self.changed(time.monotonic(), {}, more=True)
        self._sender = asyncio.create_task(self._send_forever(stale))

    def changed(self, at: float, hints: dict[str, signals.Hint], *, more: bool) -> None:
        """Merges and never waits, so a slow browser costs a bounded amount of memory and nobody's time."""
        self._pending |= hints
        self._more |= more or len(self._pending) > signals.MOST_NAMES
        if len(self._pending) > signals.MOST_NAMES:
            self._pending = dict(hints)
        self._heard_at = at
        self._ready.set()

    def cut_off(self) -> None:
        self._is_cut_off = True
        self._ready.set()

    async def _send_forever(self, stale: bool) -> None:
        clock = asyncio.get_running_loop().time
        try:
            while self._principal:
                await self._say({"type": "heartbeat", "stale": stale})
                until = clock() + HEARTBEAT
                while self._principal and await self._changed_before(until):
                    await self._send_changes()
                stale = await self._take_pulse()
            await self.close(WITHDRAWN)
        except Exception as error:
            log.debug("Closing a socket: %s", error)
            with suppress(Exception):
                await self.close(TRY_AGAIN)

    async def _changed_before(self, deadline: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await self._ready.wait()
        return self._ready.is_set() and asyncio.get_running_loop().time() < deadline

    async def _take_pulse(self) -> bool:
        """Returns whether the controller is stale. Tokens, sessions and teams' namespaces also change unannounced."""
        now = time.monotonic()
        pulse = await questions.ask(questions.pulse, since=now - PULSE_SHARED_FOR)
        is_unchanged = pulse.access == self._access and self.session_key in pulse.sessions
        has_teams = self._principal and self._principal.teams
        if not is_unchanged or has_teams or now - self._looked_up_at > revision.TRUSTED_FOR:
            await self._authenticate()
        return pulse.stale

    async def _send_changes(self) -> None:
        await asyncio.sleep(crowd.spread())  # Whatever arrives meanwhile goes with it.
        self._ready.clear()
        pending, more, heard_at = self._pending, self._more, self._heard_at
        self._pending, self._more = {}, False
        if self._is_cut_off:
            raise ConnectionError("The channel layer is down")
        await asyncio.sleep(crowd.rendering_age())
        # Access is checked as it was after the last of these changes, so one that was withdrawn hears of none.
        before, access_then = self._principal, await questions.ask(questions.access_version, since=heard_at)
        if access_then != self._access or await self._owners_changed(frozenset(pending), heard_at):
            await self._authenticate()
        if who := self._principal:
            more |= who != before  # Its page may show what it can no longer see.
            visible = (hint for hint in pending.values() if who.sees(uid=hint.uid)) if who.limited else pending.values()
            seen = [{"name": name, "phase": phase} for uid, name, phase in visible if uid]
            if seen or more or "" in pending:
                await self._say({"type": "changed", "namespaces": seen, "all": more or "" in pending})

    async def _say(self, message: dict[str, Any]) -> None:
        await self.send(orjson.dumps(message).decode())

    async def _owners_changed(self, uids: frozenset[str], heard_at: float) -> bool:
        """Whether its teams have gained or lost one of these namespaces."""
        who = self._principal
        if not who or not who.teams:
            return False
        owners = await questions.ask(questions.owners_of, uids, since=heard_at)
        return any((owner in who.teams) != (uid in who.uids) for uid, owner in owners)

    @database_sync_to_async
    def _authenticate(self) -> None:
        """Look the principal up afresh."""
        self._looked_up_at, self._access = time.monotonic(), questions.access_version()
        if self._headers.get("authorization", "").lower().startswith("bearer"):
            self._principal = principal.of_authorization(self._headers["authorization"])
        else:
            request = HttpRequest()
            request.session = SessionStore(self.scope["cookies"].get(settings.SESSION_COOKIE_NAME))
            self._principal = principal.of_user(get_user(request))
            self.session_key = request.session.session_key or ""
