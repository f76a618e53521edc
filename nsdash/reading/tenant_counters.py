"""Each tenant's requests as Prometheus counters.

They are today's totals, so they start again at midnight UTC, which Prometheus takes for a restart. A sum over all days
would not do: it would fall whenever the oldest day expired, and Prometheus would take the rest for new requests.
"""

from typing import NamedTuple

from django.db.models import FilteredRelation, Q
from django.db.models.functions import Coalesce

from controller.models import Phase
from controller.traffic.totals import day_of
from nsdash.reading.finding_counts import MAX_SERIES
from nsdash.reading.scope import ScopedQueries


class TenantCounters(NamedTuple):
    tenant: str
    owner: str
    requests: int
    failed: int
    refused: int
    cold_starts: int


def of_busiest(queries: ScopedQueries) -> list[TenantCounters]:
    """A tenant with no request counts 0. While traffic cannot be read there are none, so that a chart has a gap."""
    if queries.traffic_problem:
        return []
    tenants = queries.namespaces.exclude(phase=Phase.REMOVED).filter(gone=False)
    today = FilteredRelation("traffic", condition=Q(traffic__day=day_of(queries.now)))
    counts = {f"{name}_today": Coalesce(f"today__{name}", 0) for name in TenantCounters._fields[2:]}
    rows = tenants.annotate(today=today).annotate(**counts).order_by("-requests_today", "name")
    return [TenantCounters(*row) for row in rows.values_list("name", "owner", *counts)[:MAX_SERIES]]
