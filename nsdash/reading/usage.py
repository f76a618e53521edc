"""How much each tenant has and uses: its functions, its requests and its quota. Lists are sorted by these."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, FloatField, JSONField, OuterRef, Subquery
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, Coalesce

from controller.kube.objects import QuotaUse
from controller.models import ClusterObject, FunctionStatus, Namespace, TenantSeries
from controller.models.traffic import RecentRequests
from nsdash.reading.scope import ScopedQueries
from nsdash.reading.series import Bucket, Span, Timeline


class Requests(NamedTuple):
    """Of a tenant or a function, in the last 24 hours."""

    requests: int
    failed: int
    last_request_at: datetime | None
    by_hour: list[Bucket]


class Usage(NamedTuple):
    functions: int
    quota: float | None  # The share that is used of whatever is fullest. None with no quota.
    traffic: Requests | None  # None if no traffic was read in all that time.


def function_count() -> Coalesce:
    own = FunctionStatus.objects.filter(namespace=OuterRef("uid")).order_by().values("namespace")
    return Coalesce(Subquery(own.annotate(count=Count("name", distinct=True)).values("count")), 0)


def fullest_quota() -> Subquery:
    own = ClusterObject.objects.filter(namespace=OuterRef("name"), kind=QuotaUse.kind.name)
    share = Cast(KeyTextTransform("fullest", Cast("data", JSONField())), FloatField())
    return Subquery(own.annotate(share=share).filter(share__isnull=False).order_by("-share").values("share")[:1])


def of_tenants(queries: ScopedQueries, records: Sequence[Namespace]) -> dict[str, Usage]:
    """By UID."""
    uids, timeline = [record.uid for record in records], Timeline(queries)
    counted = Namespace.objects.filter(uid__in=uids).annotate(count=function_count(), share=fullest_quota())
    stored = TenantSeries.objects.in_bulk(uids)
    return {
        uid: Usage(count, None if gone else share, requests_of(timeline, stored.get(uid), first_seen))
        for uid, gone, first_seen, count, share in counted.values_list("uid", "gone", "first_seen", "count", "share")
    }


def requests_of(timeline: Timeline, row: RecentRequests | None, since: datetime) -> Requests | None:
    """`row` is None if there has been no request."""
    by_hour = timeline.of([row] if row else [], Span.DAY, since)
    counts = [each.counts for each in by_hour if each.counts]
    if not counts:
        return None
    last_request_at = row.last_request_at if row else None
    return Requests(
        sum(each.requests for each in counts), sum(each.failed for each in counts), last_request_at, by_hour
    )
