"""The live routes that may share requests with some paths."""

from controller.database.db import chunks
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import OverlapFilter
from controller.models import Route


def live(paths: OverlapFilter) -> list[RouteRow]:
    """They come from every tenant, so the caller must show only what its principal may see of them.

    That includes routes past their tenant's limits, which cannot be compared but still take requests.
    """
    routes = Route.objects.filter(live=True)
    near = [key for key, path in routes.values_list("pk", "path").iterator(2000) if path in paths]
    return [route.as_row() for chunk in chunks(near) for route in routes.filter(pk__in=chunk)]
