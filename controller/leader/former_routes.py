"""Remembers the URLs that triggers gave up, so that `explain` can say who had one."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import NamedTuple

from controller.basics.digests import digest
from controller.database.db import upsert
from controller.findings import Reason
from controller.kube.kinds import KubeObject
from controller.models import FormerRoute, Namespace, Route

MOST_FORMER_ROUTES = 200  # For each tenant.
# A sound trigger has no route once its target has gone, or once Fission no longer serves its namespace.
_NO_FAULT_OF_ITS_OWN = ("", Reason.FUNCTION_NOT_FOUND, Reason.VERSION_NOT_FOUND)


class GivenUp(NamedTuple):
    trigger: KubeObject  # As it was before.
    deleted: bool
    manager: str


def keep(name: str, namespace: KubeObject | None, given_up: Sequence[GivenUp], now: datetime) -> None:
    """Call this before the routes are stored anew. `namespace` is the one that has this name now, if any has."""
    records = list(Namespace.objects.filter(name=name).order_by("gone", "-first_seen")[:2])
    if not records:
        return
    by_name = {each.trigger.name: each for each in given_up[-MOST_FORMER_ROUTES:]}
    rows = []
    for route in Route.objects.filter(namespace=name, trigger__in=by_name):
        trigger, deleted, manager = by_name[route.trigger]
        if _was_meant_to_answer(route) and (owner := _owner(trigger, namespace, records)):
            key = digest([route.trigger, route.host, route.path, route.prefix, route.methods])
            row = asdict(route.as_row())
            rows.append(
                FormerRoute(
                    namespace=owner, key=key, bucket=route.bucket, row=row, at=now, deleted=deleted, manager=manager
                )
            )
    upsert(rows, "namespace", "key")
    for uid in {row.namespace_id for row in rows}:
        oldest = FormerRoute.objects.filter(namespace=uid).order_by("-at", "-pk").values("pk")[MOST_FORMER_ROUTES:]
        FormerRoute.objects.filter(pk__in=oldest).delete()


def predates(seen: KubeObject, namespace: KubeObject) -> bool:
    """True if the object is older than the namespace, and so was in an earlier namespace of that name."""
    return 0 < seen.created < namespace.created


def _was_meant_to_answer(route: Route) -> bool:
    if route.live:
        return route.partial or not route.winner_trigger  # A fully shadowed route had no requests to give up.
    return route.problem in _NO_FAULT_OF_ITS_OWN


def _owner(trigger: KubeObject, namespace: KubeObject | None, records: list[Namespace]) -> Namespace | None:
    """The record of the namespace that the trigger was in. The watch may report the end of that namespace first."""
    if namespace and not predates(trigger, namespace):
        return next((each for each in records if each.uid == namespace.uid), None)
    earlier = next((each for each in records if not namespace or each.uid != namespace.uid), None)
    if earlier and earlier.gone and trigger.created > earlier.phase_since.timestamp():
        return None  # It may have been in a later namespace of that name, which was no tenant.
    return earlier
