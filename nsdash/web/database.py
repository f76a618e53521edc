"""What a request is told when the database fails it."""

from django.db import InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse

from controller.database import faults
from nsdash.web.http import Handler, refusal

NO_ANSWER = "The database does not answer."


def unavailable(error: Exception) -> HttpResponse | None:
    """A 503 with the cause, or None for an error that is not the database's own."""
    if fault := faults.tracker.note(error):
        return refusal(503, str(fault), Retry_After="2")
    if isinstance(error, OperationalError | InterfaceError):
        return refusal(503, NO_ANSWER, Retry_After="2")
    return None


class NameTheFault:
    def __init__(self, handle: Handler) -> None:
        self._handle = handle

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self._handle(request)
        # A session that began read-only, or on a standby, stays so after writes are allowed again.
        if faults.tracker.fault is faults.READ_ONLY:
            connection.close()
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return unavailable(error)
