"""Keeps many open pages from slowing the controller, which may share their process.

A page fetches itself again after each hint, up to four times a second. A few pages may do so. In a crowd, two things
change together. Pages of one address share a rendering for `SHARED_FOR` seconds, if they may see the same. And a hint
waits at least that long, so that no rendering which a page then gets is from before the change. It also waits a random
part of a time that grows with the crowd, so that the pages do not all come at once.
"""

import random
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token

from nsdash.access.principal import Principal
from nsdash.live.hub import hub

FEW = 8
SHARED_FOR = 1.0
SPREAD_FOR_EACH, LONGEST_SPREAD = 0.025, 5.0
ASKS_WITHIN = 12  # Even a quiet page refreshes every 10 s. A program's socket does not, and so is not counted.
MOST_PAGES = int(LONGEST_SPREAD / SPREAD_FOR_EACH)
_TOKEN = re.compile(rb'name="csrfmiddlewaretoken" value="\w+')

Page = Callable[..., HttpResponse]


@dataclass
class _Rendering:
    began: float
    lock: threading.Lock = field(default_factory=threading.Lock)
    status: int = 0
    between_tokens: list[bytes] = field(default_factory=list)


class Crowd:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asked_at: deque[float] = deque(maxlen=MOST_PAGES)
        self._renderings: dict[object, _Rendering] = {}
        self._shared_until = 0.0

    def size(self) -> int:
        """About how many pages are open."""
        with self._lock:
            while self._asked_at and time.monotonic() - self._asked_at[0] > ASKS_WITHIN:
                self._asked_at.popleft()
            return min(len(self._asked_at), len(hub.listeners))

    def spread(self) -> float:
        """Seconds for one page to wait, so that they do not all come at once."""
        size = self.size()
        return random.uniform(0, size * SPREAD_FOR_EACH) if size > FEW else 0

    def rendering_age(self) -> float:
        """How old a rendering that a page gets may be. The crowd may have only just thinned."""
        return SHARED_FOR if self.size() > FEW or time.monotonic() < self._shared_until else 0

    def refresh(self, key: object, render: Callable[[], HttpResponse], request: HttpRequest) -> HttpResponse:
        now = time.monotonic()
        with self._lock:
            self._asked_at.append(now)
            self._renderings = {key: each for key, each in self._renderings.items() if now - each.began < SHARED_FOR}
        if self.size() <= FEW:
            return render()
        with self._lock:
            shared = self._renderings.setdefault(key, _Rendering(now))
            self._shared_until = now + SHARED_FOR
        with shared.lock:
            if not shared.status:
                response = render()
                shared.status, shared.between_tokens = response.status_code, _TOKEN.split(response.content)
                return response
        own_token = f'name="csrfmiddlewaretoken" value="{get_token(request)}'.encode()
        return HttpResponse(own_token.join(shared.between_tokens), status=shared.status)


crowd = Crowd()


def shared_in_a_crowd(view: Page) -> Page:
    """For a page whose live part depends only on its address, and on what its principal may see and do."""

    @wraps(view)
    def page(request: HttpRequest, principal: Principal, **arguments: Any) -> HttpResponse:
        if not getattr(request, "htmx", False):
            return view(request, principal, **arguments)
        key = (request.get_full_path(), replace(principal, name=""))
        return crowd.refresh(key, lambda: view(request, principal, **arguments), request)

    return page
