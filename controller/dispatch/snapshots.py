"""Loads the snapshots of a batch of namespaces with a few queries."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

import orjson

from controller.components import Snapshot
from controller.config import Config
from controller.db import chunks
from controller.kube.projection import Projection
from controller.lifecycle.records import managed_namespaces
from controller.models import Cluster, ClusterObject, ComponentStatus, Namespace

Loaded = dict[str, dict[str, dict[str, Projection]]]


def load_objects(namespaces: Collection[str]) -> Loaded:
    objects: Loaded = {namespace: {} for namespace in namespaces}
    for chunk in chunks(namespaces):
        for data in ClusterObject.objects.filter(namespace__in=chunk).values_list("data", flat=True):
            each = orjson.loads(data)
            objects[each["namespace"]].setdefault(each["kind"], {})[each["name"]] = each
    return objects


def load_snapshots(records: Sequence[Namespace], cluster: Cluster, config: Config, now: datetime) -> list[Snapshot]:
    objects = load_objects({"", *(home for record in records for home in config.homes(record.name))})
    return [
        Snapshot(
            record.name,
            record.uid,
            config,
            now.timestamp(),
            objects,
            record.gone,
            _peers(record.name, config),
        )
        for record in records
    ]


def load_statuses(uids: Collection[str]) -> defaultdict[str, dict[str, ComponentStatus]]:
    statuses: defaultdict[str, dict[str, ComponentStatus]] = defaultdict(dict)
    if uids:
        for status in ComponentStatus.objects.filter(namespace__in=uids):
            statuses[status.namespace_id][status.component] = status
    return statuses


def _peers(name: str, config: Config) -> tuple[str, ...]:
    sharing = (config.homes(name) | config.tenants_of(name)) - {name}
    return tuple(peer for peer in managed_namespaces(config) if peer in sharing) if sharing else ()
