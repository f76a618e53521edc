"""Keeps a client's connection supplied with valid credentials, as tokens expire and are rotated.

The `kubernetes` package does not do this for us: it never reads a kubeconfig's `tokenFile` again, does not renew a
plugin's client certificate, and does not react to a 401.
"""

import asyncio
import time

from controller.basics.errors import StartupError
from controller.findings import FailureReason
from controller.kube import credentials
from controller.kube.credentials import Connection
from controller.kube.errors import ApiError

REFRESH_BEFORE_EXPIRY_SECONDS = 30
MIN_SECONDS_BETWEEN_LOADS = 1  # So that a burst of 401s runs an exec plugin once.
CLOSE_REPLACED_AFTER_SECONDS = 60  # Requests and watches on a replaced connection have ended by then.


class CredentialRefresher:
    """Holds the current `Connection`, and replaces it with a new one to refresh it. Use it on one event loop."""

    def __init__(self, kubeconfig: str, context: str) -> None:
        self.context = context
        self.current: Connection | None = None
        self._kubeconfig = kubeconfig
        self._lock = asyncio.Lock()
        self._loaded_at = 0.0
        self._last_failure = ""
        self._replaced_at: dict[Connection, float] = {}

    async def connect(self) -> Connection:
        """The current connection, which the first call loads. Raises StartupError if that fails."""
        if self.current is None:
            async with self._lock:
                if self.current is None:
                    self.current = await self._load()
                    # Pin the context, so that `kubectl config use-context` cannot redirect a running nsdash.
                    self.context = self.current.context
        return self.current

    async def unexpired(self) -> Connection:
        """The current connection, refreshed first if its credentials are about to expire."""
        connection = await self.connect()
        if connection.expires and connection.expires < time.time() + REFRESH_BEFORE_EXPIRY_SECONDS:
            await self.refresh(connection)
        return await self.connect()

    async def refresh(self, stale: Connection) -> bool:
        """Load the credentials again, unless another caller just has. True if `stale` has been replaced.

        Raises ApiError if the latest load failed, so every caller reports the cause, whichever of them ran the load.
        """
        async with self._lock:
            if self.current is stale and time.monotonic() - self._loaded_at >= MIN_SECONDS_BETWEEN_LOADS:
                try:
                    await self._replace(stale)
                    self._last_failure = ""
                except StartupError as error:
                    self._last_failure = str(error)
        if self.current is stale and self._last_failure:
            raise ApiError(401, FailureReason.UNAUTHORIZED, self._last_failure)
        return self.current is not stale

    async def close(self) -> None:
        for connection in (*self._replaced_at, self.current):
            if connection:
                await connection.close()

    async def _load(self) -> Connection:
        try:
            return await credentials.load(self._kubeconfig, self.context)
        finally:
            self._loaded_at = time.monotonic()

    async def _replace(self, stale: Connection) -> None:
        fresh = await self._load()
        if fresh.server != stale.server:
            await fresh.close()
            raise StartupError(f"The kubeconfig now names the server {fresh.server}. Restart nsdash to use it.")
        self.current = fresh
        now = time.monotonic()
        self._replaced_at[stale] = now
        for connection, replaced_at in list(self._replaced_at.items()):
            if now - replaced_at > CLOSE_REPLACED_AFTER_SECONDS:
                del self._replaced_at[connection]
                await connection.close()
