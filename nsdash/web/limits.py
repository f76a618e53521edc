"""Quick refusals for requests that are too large or too many."""

import math
import threading
import time

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse

from nsdash.access.authentication import principal_of
from nsdash.access.http import error_response
from nsdash.web import Handler
from nsdash.web.errors import database_error_response

MAX_URL_LENGTH = 8192
BURST_SECONDS = 20
MAX_CALLERS = 10_000


def refuse_oversized(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        query, length = request.META.get("QUERY_STRING", ""), request.META.get("CONTENT_LENGTH") or "0"
        if len(request.path) + len(query) > MAX_URL_LENGTH:
            return error_response(414, f"The address is longer than {MAX_URL_LENGTH} characters.")
        if "Transfer-Encoding" in request.headers:  # Django would read it as an empty body.
            return error_response(411, "Send the body with a Content-Length.")
        if not length.isdecimal() or int(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return error_response(413, f"The body is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE} bytes.")
        if "\x00" in request.path or "%00" in query:
            return error_response(400, "The address contains a NUL character.")
        return get_response(request)

    return middleware


class Buckets:
    """A token bucket for each caller, within one process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._full_at: dict[str, float] = {}

    def wait(self, caller: str, rate: int, now: float) -> float:
        """Take a token and return 0, or return the seconds until there is one."""
        with self._lock:
            full_at = max(self._full_at.pop(caller, now), now)
            wait = full_at + 1 / rate - now - BURST_SECONDS
            self._full_at[caller] = full_at if wait > 1e-9 else full_at + 1 / rate
            if len(self._full_at) > MAX_CALLERS:
                del self._full_at[next(iter(self._full_at))]
            return wait if wait > 1e-9 else 0


def limit_rate(get_response: Handler) -> Handler:
    buckets = Buckets()

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            principal = principal_of(request)
        except Error as error:
            if response := database_error_response(error):
                return response
            raise
        caller = principal.name if principal else f"at {request.META.get('REMOTE_ADDR')}"
        if settings.RATE_LIMIT and (wait := buckets.wait(caller, settings.RATE_LIMIT, time.monotonic())):
            return error_response(
                429, f"More than {settings.RATE_LIMIT} requests a second.", Retry_After=str(math.ceil(wait))
            )
        return get_response(request)

    return middleware
