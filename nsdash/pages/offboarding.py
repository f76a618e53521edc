"""The parts of a tenant's page that are about its offboarding."""

from controller.contract.writes import Action
from controller.models import Namespace, Phase
from controller.models.states import MANAGED
from nsdash.reading import ScopedQueries, ending_routes, offboarding

COMPARISON_SECONDS = 1
ROUTES_SHOWN = 20  # Routes that have or may have an heir are all shown, however many there are.


def context(queries: ScopedQueries, record: Namespace) -> dict[str, object]:
    """For namespaces/offboarding.html."""
    view = queries.view_of(record.name) if record.phase in MANAGED else None
    if view is None:
        return {"offboarding": None}
    preview = offboarding.of(queries, record, view, COMPARISON_SECONDS, ROUTES_SHOWN)
    return {
        "offboarding": preview,
        "routes_left_out": preview.routes_total - len(preview.routes),
        "going": [change for change in preview.changes if change.action != Action.KEEP],
        "staying": [change for change in preview.changes if change.action == Action.KEEP],
    }


def leaving_context(queries: ScopedQueries, record: Namespace) -> dict[str, object]:
    """For namespaces/state.html. It makes no query unless the tenant is leaving."""
    if record.phase != Phase.LEAVING:
        return {}
    return {"released": record.released, "ending": ending_routes.of(queries, record, COMPARISON_SECONDS)}
