"""Loads the snapshots of a batch of namespaces with a few queries."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

import orjson
from django.db.models import Count, Q

from controller.components import Snapshot
from controller.components.snapshot import Routes
from controller.config import Config
from controller.db import chunks
from controller.fission.install import Install
from controller.fission.routes.limits import MOST_ROUTES
from controller.kube.projection import Projection
from controller.lifecycle.records import managed_namespaces
from controller.models import Archive, Cluster, ClusterObject, ComponentStatus, Namespace, Route

Loaded = dict[str, dict[str, dict[str, Projection]]]


def load_objects(namespaces: Collection[str]) -> Loaded:
    objects: Loaded = {namespace: {} for namespace in namespaces}
    for chunk in chunks(namespaces):
        for data in ClusterObject.objects.filter(namespace__in=chunk).values_list("data", flat=True):
            each = orjson.loads(data)
            objects[each["namespace"]].setdefault(each["kind"], {})[each["name"]] = each
    return objects


def load_snapshots(records: Sequence[Namespace], cluster: Cluster, config: Config, now: datetime) -> list[Snapshot]:
    install, names = Install.from_stored(cluster.install), [record.name for record in records]
    objects = load_objects({"", *(home for name in names for home in install.homes(config, name))})
    referring = [
        each for name in names for kind in ("Function", "Package") for each in objects[name].get(kind, {}).values()
    ]
    foreign = {home for each in referring for name in each.get("foreign", ()) for home in install.homes(config, name)}
    objects |= load_objects(foreign - objects.keys())
    routes = _load_routes([name for name in names if "HTTPTrigger" in objects[name]])
    missing = (
        Archive.objects.filter(state="missing").values_list("id", flat=True) if cluster.archives_checked_at else ()
    )
    shared = Snapshot(
        "",
        "",
        config,
        now.timestamp(),
        objects,
        install=install,
        missing_archives=frozenset(missing),
        archives_problem=cluster.archives_problem,
    )
    return [
        replace(shared, name=r.name, uid=r.uid, gone=r.gone, peers=_peers(r.name, config), routes=routes[r.name])
        for r in records
    ]


def load_statuses(uids: Collection[str]) -> defaultdict[str, dict[str, ComponentStatus]]:
    statuses: defaultdict[str, dict[str, ComponentStatus]] = defaultdict(dict)
    if uids:
        for status in ComponentStatus.objects.filter(namespace__in=uids):
            statuses[status.namespace_id][status.component] = status
    return statuses


def _load_routes(names: list[str]) -> defaultdict[str, Routes]:
    """Counts, and a bounded number of rows, since a tenant may have any number of triggers."""
    routes: defaultdict[str, Routes] = defaultdict(Routes)
    if not names:
        return routes
    rows = Route.objects.filter(namespace__in=names)
    counts = rows.values_list("namespace").annotate(
        Count("pk"),
        in_table=Count("pk", filter=Q(live=True)),
        unchecked=Count("pk", filter=Q(checked=False)),
        problems=Count("pk", filter=~Q(problem="")),
    )
    for name, stored, live, unchecked, problems in counts:
        troubled = rows.filter(namespace=name).exclude(problem="").order_by("trigger")[:MOST_ROUTES] if problems else ()
        routes[name] = Routes(stored, live, unchecked, list(troubled))
    return routes


def _peers(name: str, config: Config) -> tuple[str, ...]:
    sharing = (config.homes(name) | config.tenants_of(name)) - {name}
    return tuple(peer for peer in managed_namespaces(config) if peer in sharing) if sharing else ()
