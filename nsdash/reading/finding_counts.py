"""Counts of open findings, for the metrics. The number of series is bounded, whatever tenants and components do."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from django.db.models import Count

from controller.models import StoredFinding
from nsdash.reading.scope import ScopedQueries

MAX_SERIES, MAX_CAUSES = 2000, 200


@dataclass
class FindingCounts:
    by_tenant: dict[tuple[str, ...], int] = field(default_factory=dict)  # By tenant, owner, reason and severity.
    tenants: dict[tuple[str, ...], int] = field(default_factory=dict)  # By reason and severity.
    left_out: int = 0  # Of `by_tenant`.


def finding_counts(queries: ScopedQueries) -> FindingCounts:
    """Errors are counted first, and then the rarest causes.

    So a fleet-wide problem does not push out a single tenant's.
    """
    rows = queries.principal.visible(StoredFinding.objects.all()).order_by()
    causes: defaultdict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    grouped = rows.values_list("namespace__name", "namespace__owner", "reason", "severity").annotate(Count("pk"))
    for tenant, owner, reason, severity, count in grouped:
        causes[reason, severity][tenant, owner] += count

    found = FindingCounts()
    for cause in sorted(causes, key=lambda each: (each[1], len(causes[each]), each[0])):
        if len(found.tenants) < MAX_CAUSES:
            found.tenants[cause] = len(causes[cause])
        kept = sorted(causes[cause].items())[: MAX_SERIES - len(found.by_tenant)]
        found.by_tenant |= {(*tenant, *cause): count for tenant, count in kept}
        found.left_out += len(causes[cause]) - len(kept)
    return found
