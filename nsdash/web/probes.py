"""/healthz and /readyz. They come before every other check, since a kubelet sends the pod's address as the host."""

from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

from controller.models import Cluster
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
    return _answer(worker_check() if worker_check else "")


def _ready() -> HttpResponse:
    """A stale dashboard is still ready: an outage is when people need it."""
    try:
        cluster = Cluster.load()
    except Error:
        return _answer("The database does not answer.")
    starting = worker_check and not cluster.synced and not cluster.problem
    return _answer("The watcher is starting." if starting else "", stale=bool(cluster.staleness(timezone.now())))


def _answer(problem: str, **more: object) -> HttpResponse:
    return JsonResponse({"ok": not problem, "problem": problem, **more}, status=503 if problem else 200)
