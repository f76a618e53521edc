"""The silences that a principal may see: those of its namespaces, and those of all."""

from django.db.models import Q, QuerySet

from controller import models
from controller.lifecycle import silences
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.common import Silence

MAX_SHOWN = 50


def visible(queries: ScopedQueries) -> QuerySet[models.Silence]:
    current = silences.current(queries.now).select_related("namespace").order_by("until", "pk")
    return queries.principal.visible(current) | current.filter(namespace=None) if queries.principal.limited else current


def may_end(queries: ScopedQueries) -> QuerySet[models.Silence]:
    """A limited principal cannot end a silence of all namespaces."""
    return queries.principal.visible(silences.current(queries.now))


def first(queries: ScopedQueries) -> list[Silence]:
    return [show(queries, each) for each in visible(queries)[:MAX_SHOWN]]


def of_tenant(queries: ScopedQueries, record: models.Namespace) -> list[Silence]:
    covering = visible(queries).filter(Q(namespace=record.uid) | Q(namespace=None))
    return [show(queries, each) for each in covering[:MAX_SHOWN]]


def show(queries: ScopedQueries, row: models.Silence) -> Silence:
    is_hidden = row.namespace is None and queries.principal.limited  # An operator's reason may name any tenant.
    return Silence(
        id=row.pk,
        namespace=row.namespace.name if row.namespace else None,
        finding=row.finding,
        by=row.by,
        reason="" if is_hidden else row.reason,
        until=row.until,
    )
