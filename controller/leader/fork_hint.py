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
    """The hint of the fork: the stock executor may not. Asked a few times, as RBAC takes a moment to apply."""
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
        self._asked_for: object = None
        self._asking: Future[bool] | None = None
        self._retry_at: float | None = None
        self._answer: bool | None = None
        self.failed = False

    @property
    def is_awaited(self) -> bool:
        """The mode may be about to change, and with it which namespaces must be held."""
        return self._asking is not None or (self.failed and self._answer is None)

    def answer(self, grants: object) -> bool | None:
        """The latest answer, or None before the first. It is asked again whenever `grants` differs."""
        if grants != self._asked_for:
            self._asked_for = grants
            self._ask()
        return self._answer

    def arrived(self) -> bool:
        """True once for each answer, and each failure to get one."""
        if self._retry_at and time.monotonic() > self._retry_at:
            self._ask()
        if not self._asking or not self._asking.done():
            return False
        asking, self._asking = self._asking, None
        try:
            self._answer, self.failed = asking.result(), False
        except (ApiError, TimeoutError) as error:
            if not self.failed:
                log.warning("Cannot tell whether Fission is the fork, and will keep asking: %s", error or "no answer")
            self._retry_at, self.failed = time.monotonic() + RETRY, True
        return True

    def _ask(self) -> None:
        if self._asking:
            self._asking.cancel()
        question = asyncio.wait_for(executor_watches_namespaces(self._client, self._config), TIMEOUT)
        self._asking, self._retry_at = asyncio.run_coroutine_threadsafe(question, self._loop), None
        self._asking.add_done_callback(lambda _: self._wake.set())
