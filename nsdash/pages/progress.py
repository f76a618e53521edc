"""How far this browser's last resync of many namespaces has come. It is kept in the session."""

from datetime import UTC, datetime

from django.db.models import F
from django.http import HttpRequest

from controller.database import faults
from controller.models import Event, Phase
from nsdash.reading import Lens

KEY = "resync"
SHOWN_AFTER_DONE = 8


def start(request: HttpRequest, since: datetime, total: int) -> None:
    request.session[KEY] = {"since": since.timestamp(), "total": total}


def current(request: HttpRequest, lens: Lens) -> dict[str, int] | None:
    job = request.session.get(KEY)
    if not job or faults.memory.fault:  # A page fails if its session has changed and cannot be saved.
        return None
    if "done_at" in job:
        if lens.now.timestamp() - job["done_at"] > SHOWN_AFTER_DONE:
            del request.session[KEY]
            return None
        return {"done": job["total"], "total": job["total"]}
    since = datetime.fromtimestamp(job["since"], UTC)
    asked = Event.objects.filter(at__gte=since, reason="ResyncRequested", actor=lens.principal.name)
    waiting = lens.namespaces.filter(uid__in=asked.values("namespace"), observed_generation__lt=F("resync_generation"))
    left = waiting.exclude(phase=Phase.REMOVED).count()
    if not left:
        request.session[KEY] = job | {"done_at": lens.now.timestamp()}
    return {"done": max(0, job["total"] - left), "total": job["total"]}
