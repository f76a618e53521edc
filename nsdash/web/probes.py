"""/healthz and /readyz. They come before every other check, since a kubelet sends the pod's address as the host."""

from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

from controller.database import faults
from controller.models import Cluster
from nsdash.reading import staleness
from nsdash.web import Handler
from nsdash.web.errors import NO_ANSWER

WorkerCheck = Callable[[], str]  # Returns why the worker is stuck, or "".
WORKER_CHECK = "nsdash.worker_check"  # The key of the ASGI scope that has one, if this process runs a worker.


def answer_probes(get_response: Handler) -> Handler:
    probes = {"/healthz": alive, "/readyz": _ready}

    def middleware(request: HttpRequest) -> HttpResponse:
        probe = probes.get(request.path_info)
        if probe is None:
            return get_response(request)
        return probe(request.META.get("asgi.scope", {}).get(WORKER_CHECK))

    return middleware


def alive(worker_check: WorkerCheck | None) -> HttpResponse:
    """The liveness probe, which never queries the database.

    A restart would not cure the database, and would end the reads that still work.
    """
    return _answer(worker_check() if worker_check and not faults.tracker.fault else "")


def _ready(worker_check: WorkerCheck | None) -> HttpResponse:
    """The readiness probe. A stale dashboard is still ready, because an outage is when people need it."""
    try:
        cluster = Cluster.load()
    except Error as error:
        return _answer(str(faults.tracker.note(error) or NO_ANSWER))
    stale = bool(staleness.reason(cluster, timezone.now()))
    starting = worker_check and not cluster.synced and not cluster.problem and not faults.tracker.fault
    return _answer("The watcher is starting." if starting else "", stale=stale)


def _answer(problem: str, **more: object) -> HttpResponse:
    if fault := faults.tracker.fault:
        more["database"] = str(fault)
    return JsonResponse({"ok": not problem, "problem": problem, **more}, status=503 if problem else 200)
