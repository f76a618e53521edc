"""Asks whether Fission is the fork, on the event loop, so that the leader's thread never waits for the network."""

import asyncio
import logging
import threading
import time
from concurrent.futures import Future
from typing import TYPE_CHECKING

from controller.config import Config
from controller.kube.errors import ApiError
from controller.kube.reviews import Access, is_allowed

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

log = logging.getLogger(__name__)

TIMEOUT, RETRY = 5, 5
PAUSES = (0, 0.1, 0.4)


async def executor_watches_namespaces(client: "KubeClient", config: Config) -> bool:
    """True if the executor may list and watch namespaces, which only the fork's may.

    The access reviews are tried a few times, since RBAC takes a moment to apply.
    """
    accesses = [Access(config.fission_namespace, "fission-executor", verb, "namespaces") for verb in ("list", "watch")]
    try:
        for pause in PAUSES:
            await asyncio.sleep(pause)
            if all([await is_allowed(client, access) for access in accesses]):
                return True
    except ApiError as error:
        if error.status != 403:
            raise
    return False


class ForkHint:
    def __init__(
        self, client: "KubeClient", config: Config, loop: asyncio.AbstractEventLoop, wake: threading.Event
    ) -> None:
        self._client, self._config, self._loop, self._wake = client, config, loop, wake
        self._checked_grants: object = None
        self._request: Future[bool] | None = None
        self._retry_at: float | None = None
        self._result: bool | None = None
        self.failed = False

    @property
    def is_pending(self) -> bool:
        """True while the check has no result. Fission's mode may be about to change, and with it the holds."""
        return self._request is not None or (self.failed and self._result is None)

    def answer(self, grants: object) -> bool | None:
        """Return the latest result, or None before the first. A change in `grants` starts a new check."""
        if grants != self._checked_grants:
            self._checked_grants = grants
            self._ask()
        return self._result

    def poll(self) -> bool:
        """Collect a finished check, or retry a failed one. Returns True once for each result and each failure."""
        if self._retry_at and time.monotonic() > self._retry_at:
            self._ask()
        if not self._request or not self._request.done():
            return False
        request, self._request = self._request, None
        try:
            self._result, self.failed = request.result(), False
        except (ApiError, TimeoutError) as error:
            if not self.failed:
                log.warning("Cannot tell whether Fission is the fork, and will keep asking: %s", error or "no answer")
            self._retry_at, self.failed = time.monotonic() + RETRY, True
        return True

    def _ask(self) -> None:
        if self._request:
            self._request.cancel()
        check = asyncio.wait_for(executor_watches_namespaces(self._client, self._config), TIMEOUT)
        self._request, self._retry_at = asyncio.run_coroutine_threadsafe(check, self._loop), None
        self._request.add_done_callback(lambda _: self._wake.set())
