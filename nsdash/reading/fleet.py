"""The whole fleet in a few numbers."""

from django.db.models import Count, QuerySet

from controller.findings import Fix
from controller.models import Finding, Health, Namespace, Notice, Phase
from nsdash.reading import unchecked
from nsdash.reading.lens import Lens, Row, fields, fix_fields, pause_of

MOST_NOTICES, MOST_CAUSES, EXAMPLES = 50, 20, 3


def counts(lens: Lens) -> tuple[dict[str, int], dict[str, int]]:
    """Namespaces by phase, and those that are not removed by health."""
    phases, healths = dict.fromkeys(Phase.values, 0), dict.fromkeys(Health.values, 0)
    for phase, health, count in lens.namespaces.values_list("phase", "health").annotate(count=Count("*")).order_by():
        phases[phase] += count
        if phase != Phase.REMOVED:
            healths[lens.health(health)] += count
    return phases, healths


def controller(lens: Lens) -> Row:
    cluster, pause = lens.cluster, pause_of(lens.cluster)
    if pause and lens.principal.limited:
        pause["reason"] = ""  # An operator's reason may name any tenant.
    return {
        "stale": bool(lens.stale),
        "reason": lens.stale,
        "watcher_contact_at": cluster.watcher_contact_at,
        "reconciler_ran_at": cluster.reconciler_ran_at,
        "observe": cluster.observe,
        "pause": pause,
    }


def held(lens: Lens) -> QuerySet[Namespace]:
    return lens.namespaces.filter(phase=Phase.LEAVING).exclude(hold="")


def notices(lens: Lens) -> QuerySet[Notice]:
    return lens.principal.visible(Notice.objects.order_by("reason", "namespace"))


def notice(row: Notice) -> Row:
    return fields(row, ("namespace", "reason", "message")) | fix_fields(Fix.from_stored(row.fix, row.command))


def summary(lens: Lens) -> Row:
    phases, healths = counts(lens)
    return {
        "phases": phases,
        "health": healths,
        "held": held(lens).count() if phases[Phase.LEAVING] else 0,
        "controller": controller(lens),
        "fission": fields(lens.install, ("found", "mode", "version")),
        "notices": [notice(each) for each in notices(lens)[:MOST_NOTICES]],
        "unchecked": unchecked.kinds(lens),
    }


def causes(lens: Lens) -> list[Row]:
    """Findings grouped by reason, errors first, each with one example and a few of its namespaces."""
    firsts = lens.principal.visible(Finding.objects.filter(first=True))
    counts = firsts.values_list("reason", "severity").annotate(count=Count("namespace", distinct=True)).order_by()
    found = []
    for reason, severity, count in sorted(counts, key=lambda row: (row[1], -row[2], row[0]))[:MOST_CAUSES]:
        examples = list(
            firsts.filter(reason=reason, severity=severity).select_related("namespace").order_by("namespace")[:EXAMPLES]
        )
        if examples:
            names = sorted({example.namespace.name for example in examples})
            example = min(examples, key=lambda each: each.namespace.name)
            found.append(lens.finding(example) | {"count": count, "names": names, "more": count - len(names)})
    return found
