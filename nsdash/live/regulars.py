"""Spares the pages of a crowd from looking up their account with every refresh, which cost more than the answer.

The rule is the one that their sockets follow: what a session may do stays the same until the revision of access
advances. So each refresh reads only that number and its session, in one query. A session that has ended, or an account
that nsdash has changed, is noticed by the very next request. Nothing that acts is ever admitted this way.
"""

import time
from typing import NamedTuple

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from nsdash.access import guard, revision
from nsdash.access.models import Revision
from nsdash.access.principal import Principal
from nsdash.live.crowd import FEW, crowd
from nsdash.web.http import Handler

MOST_SESSIONS = 2000
_STANDING = (
    f"SELECT session_data, (SELECT max(number) FROM {Revision._meta.db_table}) "
    f"FROM {Session._meta.db_table} WHERE session_key = %s AND expire_date > %s"
)

Standing = tuple[str, int | None]  # What the session holds, and the revision.


class _Known(NamedTuple):
    standing: Standing
    principal: Principal
    at: float


_known: dict[str, _Known] = {}


def recognise(handle: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if (
            _is_a_refresh_in_a_crowd(request)
            and (key := request.COOKIES.get(settings.SESSION_COOKIE_NAME, "")).isalnum()
        ):
            try:
                _find_principal(request, key)
            except Error:
                _known.clear()  # The usual lookup follows, and names the fault.
        return handle(request)

    return middleware


def _is_a_refresh_in_a_crowd(request: HttpRequest) -> bool:
    is_a_refresh = request.method == "GET" and "HX-Request" in request.headers and not guard.has_token(request)
    return is_a_refresh and crowd.size() > FEW


def _find_principal(request: HttpRequest, key: str) -> None:
    standing, now = _standing_of(key), time.monotonic()
    known = _known.get(key)
    if known and known.standing == standing and now - known.at < revision.TRUSTED_FOR:
        guard.remember(request, known.principal)
        return
    # The standing was read first, so a change during this lookup makes the next request look again.
    principal = guard.principal_of(request)
    if len(_known) >= MOST_SESSIONS:
        _known.clear()
    if standing and principal and not principal.limited:  # A limited one's namespaces come and go unannounced.
        _known[key] = _Known(standing, principal, now)


def _standing_of(key: str) -> Standing | None:
    with connection.cursor() as cursor:
        cursor.execute(_STANDING, [key, connection.ops.adapt_datetimefield_value(timezone.now())])
        standing: Standing | None = cursor.fetchone()
    return standing
