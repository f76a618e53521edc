"""The web server."""

import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from django.conf import settings

from nsdash.asgi import application
from nsdash.serve.listening import Listeners, address_of, host_name, listen
from nsdash.startup import process, schema
from nsdash.web import gateway, probes

MAX_SOCKET_MESSAGE_LENGTH = 1024  # Browsers have nothing to say on it.


def serve(
    host: str,
    listeners: Listeners,
    *,
    worker_check: probes.WorkerCheck | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> None:
    """Serve until a signal arrives, or until `should_stop` returns True.

    `worker_check` is for a worker in the same process, so that the probes cover that worker too.
    """

    async def with_worker_check(scope: dict[str, Any], receive: Any, send: Any) -> None:
        await application(scope | {probes.WORKER_CHECK: worker_check}, receive, send)

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or should_stop()

    settings.ALLOWED_HOSTS.append(host_name(host))
    config = uvicorn.Config(
        with_worker_check,
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_max_size=MAX_SOCKET_MESSAGE_LENGTH,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
    )
    for listener in listeners:
        _limit_slow_readers(listener, unsent=2 * gateway.CHUNK_BYTES, seconds=gateway.STALL_SECONDS)
    Server(config).run(listeners)


def run(host: str, port: int) -> None:
    process.require_production("web")
    with listen(host, port) as listeners:
        schema.require_migrated()
        process.announce(f"Dashboard:  {address_of(host, listeners)}")
        process.announce_first_account()
        serve(host, listeners)


def _limit_slow_readers(listener: socket.socket, *, unsent: int, seconds: int) -> None:
    """Set two TCP options, where the system has them. Connections inherit both from the listener.

    Without TCP_NOTSENT_LOWAT, megabytes of an export are produced for a client that reads none. Without
    TCP_USER_TIMEOUT, a connection that the server has given up on stays open for as long as its last bytes are unread.
    """
    for name, value in (("TCP_NOTSENT_LOWAT", unsent), ("TCP_USER_TIMEOUT", seconds * 1000)):
        with suppress(AttributeError, OSError):
            listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
