"""The whole fleet in a few numbers."""

from collections import defaultdict

from django.db.models import Count, QuerySet

from controller.findings import Fix
from controller.fission.control_plane import ServiceState
from controller.fission.names import ServiceName
from controller.lifecycle import holds
from controller.models import Health, Namespace, Notice, Phase, StoredFinding
from controller.models.records import depending_on
from nsdash.reading import notifications, unchecked
from nsdash.reading.lens import Lens, fields, pause_of
from nsdash.reading.namespaces import hold_row
from nsdash.rows import Row, fix_fields

MOST_NOTICES, MOST_CAUSES, EXAMPLES = 50, 20, 3


def counts(lens: Lens) -> tuple[dict[str, int], dict[str, int]]:
    """Namespaces by phase, and those that are not removed by health."""
    phases, healths = dict.fromkeys(Phase.values, 0), dict.fromkeys(Health.values, 0)
    groups = lens.with_health(lens.namespaces).values_list("phase", "shown_health").annotate(count=Count("*"))
    for phase, health, count in groups.order_by():
        phases[phase] += count
        if phase != Phase.REMOVED:
            healths[health] += count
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
        "other_writer": _other_writer(lens),
        "pause": pause,
    }


def _other_writer(lens: Lens) -> str:
    """A team need not learn the other's host and address."""
    writer = lens.cluster.other_writer
    return "another install" if writer and lens.principal.limited else writer


def services(lens: Lens) -> list[Row]:
    """Fission's own."""
    plane = lens.control_plane
    return [
        {
            "name": name,
            "state": ServiceState.UNKNOWN if lens.stale else state,
            "problem": lens.finding(plane.outage(name)) if plane.is_down(name) else None,
        }
        for name in ServiceName
        if (state := plane.state(name))
    ]


def held(lens: Lens) -> QuerySet[Namespace]:
    return lens.namespaces.filter(holds.ANY)


def holds_by_reason(among: QuerySet[Namespace]) -> list[Row]:
    """Each with one example of its message, and a command that cancels those removals."""
    groups: defaultdict[str, dict[Namespace, holds.Hold]] = defaultdict(dict)
    for record in among.filter(holds.ANY).order_by("name"):
        for hold in holds.of(record):
            groups[hold.reason][record] = hold
    found = []
    for by_record in groups.values():
        records = list(by_record)
        names = [record.name for record in records]
        counts = {"count": len(names), "names": names[:EXAMPLES], "more": max(0, len(names) - EXAMPLES)}
        differs = len(set(by_record.values())) > 1
        found.append(hold_row(by_record[records[0]], records) | counts | {"example": names[0] if differs else ""})
    return found


def notices(lens: Lens) -> QuerySet[Notice]:
    return lens.principal.visible(Notice.objects.order_by("reason", "namespace"))


def notice(row: Notice) -> Row:
    return fields(row, ("namespace", "reason", "message")) | fix_fields(Fix.from_stored(row.fix, row.command))


def summary(lens: Lens) -> Row:
    phases, healths = counts(lens)
    return {
        "cluster": lens.cluster_name,
        "phases": phases,
        "health": healths,
        "held": held(lens).count(),
        "controller": controller(lens),
        "fission": fields(lens.install, ("found", "mode", "version")),
        "fission_services": services(lens),
        "notices": [notice(each) for each in notices(lens)[:MOST_NOTICES]],
        "unchecked": unchecked.everywhere(lens),
        "notifications": notifications.receivers(lens),
    }


def causes(lens: Lens) -> list[Row]:
    """Findings grouped by reason, errors first, each with one example and a few of its namespaces."""
    firsts = lens.principal.visible(StoredFinding.objects.filter(first=True))
    counts = firsts.values_list("reason", "severity").annotate(count=Count("namespace", distinct=True)).order_by()
    found = _outages(lens)
    for reason, severity, count in sorted(counts, key=lambda row: (row[1], -row[2], row[0]))[:MOST_CAUSES]:
        examples = list(
            firsts.filter(reason=reason, severity=severity).select_related("namespace").order_by("namespace")[:EXAMPLES]
        )
        if examples:
            names = sorted({example.namespace.name for example in examples})
            example = min(examples, key=lambda each: each.namespace.name)
            found.append(lens.finding(example) | {"count": count, "names": names, "more": count - len(names)})
    return found


def _outages(lens: Lens) -> list[Row]:
    """One cause for each service that is down, even if no tenant depends on it."""
    found = []
    for service in lens.control_plane.down:
        hit = lens.namespaces.filter(depending_on([service]))
        count, names = hit.count(), list(hit.order_by("name").values_list("name", flat=True)[:EXAMPLES])
        tenants = {"count": count, "names": names, "more": count - len(names)}
        found.append(lens.finding(lens.control_plane.outage(service)) | tenants | {"service": service})
    return found
