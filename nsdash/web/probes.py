"""/healthz and /readyz. They come before every other check, since a kubelet sends the pod's address as the host."""

from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

from controller import db_faults
from controller.models import Cluster
from nsdash.reading import staleness
from nsdash.web.database import NO_ANSWER
from nsdash.web.http import Handler

# Set when this process also runs the worker. It returns why the worker is stuck, or "".
worker_check: Callable[[], str] | None = None


def answer_probes(handle: Handler) -> Handler:
    probes = {"/healthz": _alive, "/readyz": _ready}

    def middleware(request: HttpRequest) -> HttpResponse:
        probe = probes.get(request.path)
        return probe() if probe else handle(request)

    return middleware


def _alive() -> HttpResponse:
    """It never asks the database. A restart cures no fault of that, and would end the reads that still work."""
    return _answer(worker_check() if worker_check and not db_faults.memory.fault else "")


def _ready() -> HttpResponse:
    """A stale dashboard is still ready: an outage is when people need it."""
    try:
        cluster = Cluster.load()
    except Error as error:
        return _answer(str(db_faults.memory.note(error) or NO_ANSWER))
    stale = bool(staleness.reason(cluster, timezone.now()))
    starting = worker_check and not cluster.synced and not cluster.problem and not db_faults.memory.fault
    return _answer("The watcher is starting." if starting else "", stale=stale)


def _answer(problem: str, **more: object) -> HttpResponse:
    if fault := db_faults.memory.fault:
        more["database"] = str(fault)
    return JsonResponse({"ok": not problem, "problem": problem, **more}, status=503 if problem else 200)
