"""Loads the snapshots of a batch of namespaces with a few queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

import msgspec
from django.db.models import Count, F, Q, Window
from django.db.models.functions import RowNumber

from controller.config import Config, TrafficSource
from controller.contract.ownership import Ownership
from controller.contract.snapshot import Snapshot
from controller.contract.writes import Address
from controller.database.db import chunks
from controller.fission.control_plane import ControlPlane
from controller.fission.install import Install
from controller.fission.objects import HTTPTrigger
from controller.fission.related_objects import RouterHTTPRoute, RouterIngress
from controller.fission.routes.limits import MOST_ROUTES
from controller.fission.routes.rows import RouteRow, Routes
from controller.fission.traffic.executor_log import LoggedError
from controller.fission.traffic.window import Symptom
from controller.fission.view import Objects
from controller.kube.kinds import Availability, KubeObject, decode
from controller.lifecycle import owned
from controller.lifecycle.records import managed_among
from controller.models import (
    Archive,
    Cluster,
    ClusterObject,
    ExecutorError,
    FunctionTraffic,
    Namespace,
    ProfileTemplate,
    Route,
)
from controller.models.cache import ROUTE_FIELDS, ArchiveState
from controller.models.states import MANAGED, OBSERVED_SERVED

_Owned = dict[str, dict[Address, Ownership]]  # By component.
_Symptoms = defaultdict[str, dict[str, Symptom]]  # By the tenant's name, and then by function.
_Successes = defaultdict[str, dict[str, float]]  # By the tenant's name, and then by function.


def load_snapshots(records: Sequence[Namespace], cluster: Cluster, config: Config, now: datetime) -> list[Snapshot]:
    install, names = Install.from_stored(cluster.install), {record.name for record in records}

    def homes(tenants: Collection[str]) -> set[str]:
        return {home for name in tenants for home in install.homes(config, name)}

    objects = Objects()
    referred = _load_objects(objects, {"", *homes(names)})
    _load_objects(objects, {home for home in homes(referred) if not objects.covers(home)})
    _load_ingresses(objects, names, config)
    control_plane = ControlPlane.from_stored(cluster.control_plane)
    routes = _load_routes([name for name in names if objects.stored(HTTPTrigger.kind.name, name)])
    kinds, missing_archives = _availability(cluster), _missing_archives(cluster)
    # Load this after the profiles, so that no record is older than the profile that a round applies.
    ownership = _load_ownership([record.uid for record in records if record.uid])
    templates = _load_templates(ownership.values())
    symptoms, succeeded_at = _load_traffic(names, config)
    executor_errors = _load_executor_errors(names, config)
    return [
        Snapshot(
            record.name,
            record.uid,
            config,
            now.timestamp(),
            objects,
            install=install,
            kinds=kinds,
            routes=routes[record.name],
            missing_archives=missing_archives,
            archives_problem=cluster.archives_problem,
            control_plane=control_plane,
            symptoms=symptoms[record.name],
            succeeded_at=succeeded_at[record.name],
            executor_errors=executor_errors[record.name],
            gone=record.gone,
            observing=config.observe or record.is_only_observed,
            only_served=record.wanted_by == OBSERVED_SERVED,
            peers=_peers(record.name, config),
            owned=ownership[record.uid],
            templates=templates,
        )
        for record in records
    ]


def _load_objects(objects: Objects, namespaces: Collection[str]) -> set[str]:
    """Load these namespaces' objects, and return the other namespaces that those objects refer to."""
    referred = set()
    for namespace in namespaces:
        objects.cover(namespace)
    rows = ClusterObject.objects.filter(namespace__in=namespaces).values_list("namespace", "kind", "name", "data")
    for namespace, kind, name, data in rows:
        objects.add(namespace, kind, name, data)
        referred.update(decode(KubeObject, data).foreign)
    return referred


def _load_ingresses(objects: Objects, names: Collection[str], config: Config) -> None:
    """Load only the Ingresses and HTTPRoutes that these tenants' triggers ask for. All are in Fission's namespace."""
    stored = (data for name in names for data in objects.stored(HTTPTrigger.kind.name, name).values())
    triggers = (decode(HTTPTrigger, data) for data in stored)
    kinds = (RouterIngress.kind.name, RouterHTTPRoute.kind.name)
    for chunk in chunks({trigger.name for trigger in triggers if trigger.ingress or trigger.http_route}):
        rows = ClusterObject.objects.filter(namespace=config.fission_namespace, kind__in=kinds)
        for row in rows.filter(name__in=chunk):
            objects.add(row.namespace, row.kind, row.name, row.data)


def _load_routes(names: list[str]) -> defaultdict[str, Routes]:
    """Load each tenant's route counts and a limited number of rows, since a tenant may have any number of triggers."""
    routes: defaultdict[str, Routes] = defaultdict(Routes)
    if not names:
        return routes
    rows = Route.objects.filter(namespace__in=names)
    row_number = Window(RowNumber(), partition_by=F("namespace"), order_by="trigger")
    troubled = rows.exclude(problem="").annotate(row_number=row_number).filter(row_number__lte=MOST_ROUTES)
    with_problems = defaultdict(list)
    for values in troubled.order_by("trigger").values_list(*ROUTE_FIELDS):
        row = RouteRow(*values)
        with_problems[row.namespace].append(row)
    counts = rows.values_list("namespace").annotate(
        Count("pk"), in_table=Count("pk", filter=Q(live=True)), unchecked=Count("pk", filter=Q(checked=False))
    )
    for name, stored, live, unchecked in counts:
        routes[name] = Routes(stored, live, unchecked, with_problems[name])
    return routes


def _load_traffic(names: Collection[str], config: Config) -> tuple[_Symptoms, _Successes]:
    """With traffic turned off, nothing would ever end a stored symptom, so none is used."""
    symptoms: _Symptoms = defaultdict(dict)
    successes: _Successes = defaultdict(dict)
    rows = FunctionTraffic.objects.filter(namespace__name__in=names, namespace__phase__in=MANAGED)
    for tenant, name, symptom, succeeded_at in rows.values_list(
        "namespace__name", "name", "symptom", "last_success_at"
    ):
        if symptom and config.traffic != TrafficSource.OFF:
            symptoms[tenant][name] = msgspec.json.decode(symptom, type=Symptom)
        if succeeded_at:
            successes[tenant][name] = succeeded_at.timestamp()
    return symptoms, successes


def _load_executor_errors(names: Collection[str], config: Config) -> defaultdict[str, dict[str, LoggedError]]:
    errors: defaultdict[str, dict[str, LoggedError]] = defaultdict(dict)
    if config.traffic != TrafficSource.OFF:
        rows = ExecutorError.objects.filter(namespace__name__in=names, namespace__phase__in=MANAGED)
        for tenant, title, error, at in rows.values_list("namespace__name", "object", "error", "logged_at"):
            errors[tenant][title] = LoggedError(error, at.timestamp())
    return errors


def _availability(before: Cluster) -> dict[str, Availability]:
    """Read the kinds' availability again after the objects, since the leader may have dropped a kind in between."""
    kinds = before.availability
    if after := Cluster.objects.only("kinds").first():
        kinds |= {name: state for name, state in after.availability.items() if state == Availability.UNREADABLE}
    return kinds


def _load_ownership(uids: list[str]) -> defaultdict[str, _Owned]:
    by_tenant: defaultdict[str, _Owned] = defaultdict(dict)
    for uid, rows in owned.load(uids).items():
        for row in rows:
            by_tenant[uid].setdefault(row.component, {})[row.address] = row.as_ownership()
    return by_tenant


def _load_templates(tenants: Iterable[_Owned]) -> dict[str, str]:
    """Load the stored templates of objects that are being removed or are held, which no profile may have any more."""
    objects = (each for tenant in tenants for named in tenant.values() for each in named.values())
    keys = {each.template for each in objects if each.removal or each.held_template}
    return dict(ProfileTemplate.objects.filter(key__in=keys).values_list("key", "data"))


def _missing_archives(cluster: Cluster) -> frozenset[str]:
    if not cluster.archives_checked_at:
        return frozenset()
    return frozenset(Archive.objects.filter(state=ArchiveState.MISSING).values_list("id", flat=True))


def _peers(name: str, config: Config) -> tuple[str, ...]:
    """Return the managed namespaces that may need the same objects, as happens when Fission remaps `default`."""
    sharing = (config.homes(name) | config.tenants_of(name)) - {name}
    return managed_among(sharing) if sharing else ()
