"""Gives a person in a browser a page for every error. Programs, and the pages' own scripts, keep getting JSON."""

import json
from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import DatabaseError, Error, InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from controller.database import faults, schema
from nsdash.access.http import error_response
from nsdash.web import Handler
from nsdash.web.security import POLICY

NO_ANSWER = "The database does not answer."
_TITLES = {
    400: "nsdash cannot read that request",
    403: "That is not allowed",
    404: "There is no such page",
    405: "This address cannot be opened that way",
    429: "Too many requests",
    500: "Something went wrong in nsdash",
    503: "nsdash cannot answer just now",
}


def wants_a_page(path: str, accept: str) -> bool:
    return "text/html" in accept and not path.startswith("/api/")


def page(status: int, detail: str) -> str:
    """The HTML of an error page. Rendering it makes no query, since the database may be what failed."""
    title = _TITLES.get(status, HTTPStatus(status).phrase)
    context = {"status": status, "title": title, "detail": detail, "home": f"{settings.PUBLIC_URL.path}/"}
    return render_to_string("error.html", context)


def database_error_response(error: Exception) -> HttpResponse | None:
    """A 503 with the cause, or None for an error that is not the database's own."""
    if fault := faults.tracker.note(error) or _newer_schema_behind(error):
        return error_response(503, str(fault), Retry_After="2")
    if isinstance(error, OperationalError | InterfaceError):
        return error_response(503, NO_ANSWER, Retry_After="2")
    return None


def _newer_schema_behind(error: Exception) -> faults.Fault | None:
    """A query for a column that a newer release has changed fails before any write can notice the newer schema."""
    is_away = isinstance(error, OperationalError) and connection.vendor == "postgresql"  # Asking again would only wait.
    if isinstance(error, DatabaseError) and not is_away:
        try:
            schema.require_known()
        except Error as found:
            return faults.tracker.note(found)
    return None


class ErrorMiddleware:
    """Answers a failure of the database with a 503, and shows a browser every error as a page."""

    def __init__(self, get_response: Handler) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self._get_response(request)
        # A connection that began read-only, or on a standby, stays so after writes are allowed again.
        if faults.tracker.fault is faults.READ_ONLY:
            connection.close()
        is_error = response.status_code >= 400 and not response.streaming
        if is_error and wants_a_page(request.path_info, request.headers.get("Accept", "")):
            _turn_into_page(response)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return database_error_response(error)


def _turn_into_page(response: HttpResponse) -> None:
    """Replace a JSON or empty body with the error page. A body that is a page already stays."""
    is_json = response.get("Content-Type") == "application/json"
    if is_json or not response.content:
        detail = json.loads(response.content).get("detail", "") if is_json else ""
        response.content = page(response.status_code, detail)
        response["Content-Type"] = "text/html; charset=utf-8"
        response["Content-Length"] = len(response.content)
        response.headers.setdefault("Content-Security-Policy", POLICY)


# urls.py names these as Django's error handlers, so that Django's own errors have the same form as nsdash's.


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return error_response(400, "nsdash does not answer to this host name. Add it to NSDASH_ALLOWED_HOSTS.")
    return error_response(400, "The request is malformed, or its session ended meanwhile. Nothing was done.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(403, str(exception) or "Your role does not allow this. Nothing was done.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(404, "Nothing has this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return error_response(500, "The server's log has the cause.")
