"""What nsdash would create, change and delete, worked out from the database alone."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q, QuerySet

from controller.components import Component, Snapshot, catalog
from controller.components.changes import Change, existing, key_of, needed, removable
from controller.config import TRACK_ONLY, Config
from controller.db import chunks
from controller.dispatch.snapshots import load_snapshots
from controller.models import Cluster, Finding, Namespace, Phase
from controller.models.states import WANTED
from controller.streams import OWNED


def plan(
    records: QuerySet[Namespace], cluster: Cluster, config: Config, now: datetime
) -> Iterator[tuple[Namespace, Change]]:
    components = catalog.load(config.components).values()
    blocked = Finding.objects.filter(reason="Drift", first=True).values("namespace")
    unsettled = records.filter(~Q(phase__in=(Phase.ACTIVE, Phase.REMOVED)) | Q(uid__in=blocked)).order_by("name")
    seen = set()
    for batch in chunks(unsettled, 200):
        for record, snapshot in zip(batch, load_snapshots(batch, cluster, config, now), strict=True):
            if record.phase == Phase.TERMINATING and not record.gone:
                continue
            for component in components:
                for change in (_attaching if record.phase in WANTED else _detaching)(component, snapshot):
                    if change not in seen:  # Tenants share the ClusterRoles.
                        seen.add(change)
                        yield record, change


def _attaching(component: Component, snapshot: Snapshot) -> Iterator[Change]:
    for manifest in component.objects(snapshot):
        if manifest["kind"] not in OWNED:
            yield Change("create", key_of(manifest), "unless it exists; this kind is not watched")
        elif change := needed(manifest, existing(snapshot, manifest)):
            yield change


def _detaching(component: Component, snapshot: Snapshot) -> Iterator[Change]:
    unshared = removable(component, snapshot)
    for manifest in component.leftovers(snapshot):
        key, found = key_of(manifest), existing(snapshot, manifest)
        if (not found and manifest["kind"] in OWNED) or (
            snapshot.gone and manifest["metadata"].get("namespace") == snapshot.name
        ):
            continue
        if snapshot.config.removal_strategy == TRACK_ONLY:
            yield Change("keep", key, "the strategy is track-only")
        elif found and not found.get("ours"):
            yield Change("keep", key, "nsdash did not create it")
        elif manifest not in unshared:
            yield Change("keep", key, "another managed namespace needs it")
        else:
            yield Change("delete", key, "" if found else "if nsdash created it")
