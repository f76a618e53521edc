"""Pages and the API run on a bounded pool of threads; only the WebSocket is asynchronous.

Django's own ASGI handler would start a thread and a database connection for every request.
"""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "nsdash.settings")
_django: Any = get_wsgi_application()

from nsdash.live.consumer import UpdatesConsumer  # noqa: E402 (it needs the models)
from nsdash.web.gateway import Gateway  # noqa: E402


async def _refuse(scope: object, receive: object, send: Callable[[dict[str, str]], Awaitable[None]]) -> None:
    await send({"type": "websocket.close"})


_sockets: list[Any] = [re_path(r"^ws/updates/?$", UpdatesConsumer.as_asgi()), re_path("", _refuse)]  # type: ignore[arg-type]
_by_protocol = ProtocolTypeRouter({"http": Gateway(_django), "websocket": CookieMiddleware(URLRouter(_sockets))})


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    """Everything answers both under the public path and at the root, so a proxy may strip that path or not."""
    await _by_protocol(scope | {"path": settings.PUBLIC_URL.without_path(scope.get("path", ""))}, receive, send)
