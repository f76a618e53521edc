"""What nsdash has not checked, in the whole cluster or in one tenant."""

from collections.abc import Iterable

from django.conf import settings

from controller.basics.text import short_list
from controller.components import catalog
from controller.findings import Fix
from controller.fission.control_plane import ServiceState, from_bits
from controller.fission.kinds import UnknownDefinition
from controller.fission.related_objects import RouterPolicy
from controller.fission.services import ServiceName
from controller.kube.kinds import Availability
from controller.kube.objects import Owned
from controller.models import ComponentStatus, Namespace
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.findings import Unchecked, fix_fields

_FIX = Fix(
    "Apply the RBAC of this version, with `helm upgrade` or `nsdash manifests`. To list the missing rights",
    "nsdash doctor",
)


def everywhere(queries: ScopedQueries) -> list[Unchecked]:
    return [*_fission(queries, ServiceName), *_kinds(queries)]


def of_tenant(queries: ScopedQueries, record: Namespace, statuses: Iterable[ComponentStatus]) -> list[Unchecked]:
    rows = {row.what: row for row in (*_fission(queries, from_bits(record.depends_on)), *_kinds(queries))}
    for status in statuses:
        for each in status.unchecked or ():
            rows.setdefault(each["what"], _row(each["what"], each["message"], Fix(each["advice"], each["command"])))
    return list(rows.values())


def _fission(queries: ScopedQueries, services: Iterable[ServiceName]) -> list[Unchecked]:
    rows, services = [], list(services)
    if ServiceName.ROUTER in services and queries.control_plane.services and queries.cluster.traffic_problem:
        rows.append(_row("Traffic", queries.cluster.traffic_problem, Fix("Find the cause", "nsdash doctor")))
    unknown = (*queries.install.unchecked(), *queries.control_plane.unknown_services())
    rows += [_row(each.what, each.message, Fix.of(each.fix)) for each in unknown]
    if silent := [name for name in services if queries.control_plane.state(name) == ServiceState.UNKNOWN]:
        message = f"Kubernetes has written no status on the Deployment of {short_list(silent)}."
        fix = Fix(command=f"kubectl get deployments -n {queries.control_plane.namespace}")
        rows.append(_row("Fission's services", message, fix))
    return rows


def _kinds(queries: ScopedQueries) -> list[Unchecked]:
    """The kinds of object that nsdash cannot watch."""
    unreadable = {name for name, state in queries.cluster.availability.items() if state == Availability.UNREADABLE}
    if not unreadable:
        return []
    readers: dict[str, dict[str, None]] = {}  # By the kind of the API, which may be declared twice.
    for component in catalog.load(settings.CONTROLLER.components).values():
        for declared in component.reads:
            if declared.kind.name in unreadable:
                readers.setdefault(declared.kind.api_kind, {})[component.name] = None
    rows = [
        _row(kind, f"nsdash cannot watch {kind} objects, so {short_list(names)} cannot check them.", _FIX)
        for kind, names in sorted(readers.items())
    ]
    for kind in (RouterPolicy.kind, UnknownDefinition.kind):  # The leader reads these, and no component.
        if kind.name in unreadable:
            rows.append(_row(kind.api_kind, f"nsdash cannot watch {kind.api_kind} objects.", _FIX))
    for name in sorted(filter(Owned.is_alias, unreadable)):
        own = name.rpartition("/")[2]
        message = f"nsdash cannot watch its own {own} objects, so it repairs them only when a component next runs."
        rows.append(_row(own, message, Fix("This prints the rule that is missing", "nsdash doctor")))
    return rows


def _row(what: str, message: str, fix: Fix) -> Unchecked:
    return Unchecked(what=what, message=message, **fix_fields(fix))
