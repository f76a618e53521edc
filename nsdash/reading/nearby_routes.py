"""The routes of other namespaces that may share requests with one namespace's own."""

from controller.database.db import chunks
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import OverlapFilter
from controller.models import Route


def of(namespace: str, paths: OverlapFilter) -> list[RouteRow]:
    """The routes come from every tenant, so the caller must show only what its principal may see of them."""
    others = Route.objects.filter(live=True, checked=True).exclude(namespace=namespace)
    near = [key for key, path in others.values_list("pk", "path").iterator(2000) if path in paths]
    return [route.as_row() for chunk in chunks(near) for route in others.filter(pk__in=chunk)]
