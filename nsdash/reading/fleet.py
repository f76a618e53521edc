"""The whole fleet in a few numbers."""

from django.db.models import Count, QuerySet

from controller.models import Health, Notice, Phase
from nsdash.reading.lens import Lens, Row, fields, pause_of

MOST_NOTICES = 50


def counts(lens: Lens) -> tuple[dict[str, int], dict[str, int]]:
    """Namespaces by phase, and those that are not removed by health."""
    phases, healths = dict.fromkeys(Phase.values, 0), dict.fromkeys(Health.values, 0)
    for phase, health, count in lens.namespaces.values_list("phase", "health").annotate(count=Count("*")).order_by():
        phases[phase] += count
        if phase != Phase.REMOVED:
            healths[lens.health(health)] += count
    return phases, healths


def controller(lens: Lens) -> Row:
    cluster = lens.cluster
    return {
        "stale": bool(lens.stale),
        "reason": lens.stale,
        "watcher_contact_at": cluster.watcher_contact_at,
        "reconciler_ran_at": cluster.reconciler_ran_at,
        "observe": cluster.observe,
        # An operator's reason may name any tenant.
        "pause": (pause := pause_of(cluster)) and (pause | {"reason": ""} if lens.principal.limited else pause),
    }


def notices(lens: Lens) -> QuerySet[Notice]:
    return lens.principal.visible(Notice.objects.order_by("-reason", "namespace"))


def summary(lens: Lens) -> Row:
    phases, healths = counts(lens)
    return {
        "phases": phases,
        "health": healths,
        "held": lens.namespaces.filter(phase=Phase.LEAVING).exclude(hold="").count() if phases[Phase.LEAVING] else 0,
        "controller": controller(lens),
        "fission": fields(lens.install, ("found", "mode", "version")),
        "notices": list(notices(lens).values("namespace", "reason", "message", "fix")[:MOST_NOTICES]),
    }
