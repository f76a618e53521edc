"""The summary of all tenants, for the overview and for /summary."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Count, QuerySet

from controller.findings import Fix
from controller.fission.control_plane import ServiceState
from controller.fission.services import ServiceName
from controller.lifecycle import holds
from controller.models import Health, Namespace, Notice, Phase, StoredFinding
from controller.models.records import depending_on
from nsdash.reading import notifications, silences, unchecked
from nsdash.reading.namespaces import show_hold
from nsdash.reading.scope import ScopedQueries, pause_of
from nsdash.schemas import fleet as schemas
from nsdash.schemas.findings import ShownFinding, fix_fields
from nsdash.schemas.namespaces import Hold

MAX_NOTICES, MAX_CAUSES, EXAMPLES = 50, 20, 3


@dataclass(frozen=True)
class NamespaceGroup:
    count: int
    names: list[str]  # The first few.

    @property
    def more(self) -> int:
        return self.count - len(self.names)


@dataclass(frozen=True)
class HoldGroup(NamespaceGroup):
    """The namespaces that are held for one reason."""

    hold: Hold  # Its message is that of the first namespace, and its fix covers them all.
    messages_differ: bool


@dataclass(frozen=True)
class Cause(NamespaceGroup):
    """The namespaces that have findings of one reason and severity, or that one outage affects."""

    finding: ShownFinding  # One example.
    service: str = ""  # The service of Fission that is down, if this is an outage.


def counts(queries: ScopedQueries) -> tuple[dict[str, int], dict[str, int]]:
    """Namespaces by phase, and those that are not removed by health."""
    phases, healths = dict.fromkeys(Phase.values, 0), dict.fromkeys(Health.values, 0)
    groups = queries.namespaces.values_list("phase", "shown_health").annotate(count=Count("*"))
    for phase, health, count in groups.order_by():
        phases[phase] += count
        if phase != Phase.REMOVED:
            healths[health] += count
    return phases, healths


def controller(queries: ScopedQueries) -> schemas.Controller:
    cluster, pause = queries.cluster, pause_of(queries.cluster)
    if pause and queries.principal.limited:
        pause.reason = ""  # An operator's reason may name any tenant.
    return schemas.Controller(
        stale=queries.is_stale,
        reason=queries.stale_reason,
        watcher_contact_at=cluster.watcher_contact_at,
        reconciler_ran_at=cluster.reconciler_ran_at,
        observe=cluster.observe,
        other_writer=_other_writer(queries),
        pause=pause,
    )


def _other_writer(queries: ScopedQueries) -> str:
    """The other nsdash that holds the Lease. A limited caller is not told its host and address."""
    writer = queries.cluster.other_writer
    return "another install" if writer and queries.principal.limited else writer


def services(queries: ScopedQueries) -> list[schemas.Service]:
    """The state of each of Fission's own services that is installed."""
    plane = queries.control_plane
    return [
        schemas.Service(
            name=name,
            state=ServiceState.UNKNOWN if queries.is_stale else state,
            problem=queries.show_finding(plane.outage(name)) if plane.is_down(name) else None,
        )
        for name in ServiceName
        if (state := plane.state(name))
    ]


def held(queries: ScopedQueries) -> QuerySet[Namespace]:
    return queries.namespaces.filter(holds.ANY)


def holds_by_reason(among: QuerySet[Namespace]) -> list[HoldGroup]:
    """The held namespaces among these, grouped by the reason of the hold."""
    groups: defaultdict[str, dict[Namespace, holds.Hold]] = defaultdict(dict)
    for record in among.filter(holds.ANY).order_by("name"):
        for hold in holds.of(record):
            groups[hold.reason][record] = hold
    found = []
    for by_record in groups.values():
        records = list(by_record)
        names = [record.name for record in records[:EXAMPLES]]
        messages_differ = len(set(by_record.values())) > 1
        found.append(HoldGroup(len(records), names, show_hold(by_record[records[0]], records), messages_differ))
    return found


def notices(queries: ScopedQueries) -> QuerySet[Notice]:
    return queries.principal.visible(Notice.objects.order_by("reason", "namespace"))


def notice(stored: Notice) -> schemas.Notice:
    fix = Fix.from_stored(stored.fix, stored.command)
    return schemas.Notice(namespace=stored.namespace, reason=stored.reason, message=stored.message, **fix_fields(fix))


def summary(queries: ScopedQueries) -> schemas.Summary:
    phases, healths = counts(queries)
    install = queries.install
    return schemas.Summary(
        cluster=queries.cluster_name,
        phases=phases,
        health=healths,
        held=held(queries).count(),
        silences=silences.first(queries),
        scope=queries.principal.scope,
        controller=controller(queries),
        fission=schemas.Fission(found=install.found, mode=install.mode, version=install.version),
        fission_services=services(queries),
        notices=[notice(each) for each in notices(queries)[:MAX_NOTICES]],
        unchecked=unchecked.everywhere(queries),
        notifications=notifications.receivers(queries),
    )


def causes(queries: ScopedQueries) -> list[Cause]:
    """Findings grouped by reason, errors first, each with one example and a few of its namespaces."""
    firsts = queries.principal.visible(StoredFinding.objects.filter(first_of_cause=True))
    counts = firsts.values_list("reason", "severity").annotate(count=Count("namespace", distinct=True)).order_by()
    found = _outages(queries)
    for reason, severity, count in sorted(counts, key=lambda row: (row[1], -row[2], row[0]))[:MAX_CAUSES]:
        examples = list(
            firsts.filter(reason=reason, severity=severity).select_related("namespace").order_by("namespace")[:EXAMPLES]
        )
        if examples:
            names = sorted({example.namespace.name for example in examples})
            example = min(examples, key=lambda each: each.namespace.name)
            found.append(Cause(count, names, queries.show_finding(example)))
    return found


def _outages(queries: ScopedQueries) -> list[Cause]:
    """One cause for each service that is down, even if no tenant depends on it."""
    found = []
    for service in queries.control_plane.down:
        hit = queries.namespaces.filter(depending_on([service]))
        count, names = hit.count(), list(hit.order_by("name").values_list("name", flat=True)[:EXAMPLES])
        found.append(Cause(count, names, queries.show_finding(queries.control_plane.outage(service)), service))
    return found
